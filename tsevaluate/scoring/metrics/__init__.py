"""The metrics that ship, a file for each kind of forecast."""
