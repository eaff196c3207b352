"""The record of a decision, and how its numbers are worded."""
