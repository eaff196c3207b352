"""Trading signals, and strategies' returns."""
