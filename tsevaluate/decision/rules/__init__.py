"""The policy: its keys, how it is read and locked, and the rows that it chooses."""
