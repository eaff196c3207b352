"""Join tables whose roles are known into one `Forecasts`, and check it."""
