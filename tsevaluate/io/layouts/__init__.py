"""From typed columns to `Sheet`s: which column plays which role, in each layout that users have."""
