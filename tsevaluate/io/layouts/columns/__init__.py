"""Which column is which, with a module for each role.

Names suggest a role, and values confirm it. Values are judged on an `excerpt`, with the tests in `likeness`.
"""
