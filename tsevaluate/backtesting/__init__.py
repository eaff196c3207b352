"""Rolling-origin splits, and the runner that fills them with forecasts."""
