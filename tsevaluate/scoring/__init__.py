"""Metrics, naive baselines, and the reduction of rows to sums."""
