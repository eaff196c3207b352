"""False-alarm rates and power on simulated data. Run a topic with `python -m benchmarks.calibration.TOPIC`."""
