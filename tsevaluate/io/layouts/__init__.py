"""From typed columns to `RoleTable`s: which column plays which role, in each layout that users have."""
