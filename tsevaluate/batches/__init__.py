"""Many datasets and forecast versions in one run."""
