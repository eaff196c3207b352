"""The validated table, its calendar and its history."""
