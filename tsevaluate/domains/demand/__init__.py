"""Point and quantile forecasts of quantities."""
