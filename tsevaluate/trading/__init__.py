"""From forecasts to positions, costs and performance."""
