"""Speed and calibration benchmarks. See docs/benchmarks.md and docs/calibration.md."""
