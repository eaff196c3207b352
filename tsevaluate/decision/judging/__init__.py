"""The gate: checks on each candidate, the verdict, and the advice."""
