"""Forecasting models that are fitted to many series at once: Theta and its relatives, ETS and ARIMA."""
