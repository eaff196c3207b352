"""From a table of typed columns to a `RoleTable`: which column plays which role.

Start at `steps`, which calls the rest in order. Each step fills in a `RoleAssignment`.

1. `roles` applies what the user said, and the usual `names`.
2. `tools` recognises other tools' layouts, and reshapes them to a row for each time. `samples` summarises draws.
3. `columns` finds the remaining roles from names and values, and asks where two readings fit.
4. `conversion` reads each column as its role requires.
"""
