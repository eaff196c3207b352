"""From bytes and frames to typed columns. Nothing here knows what a forecast is."""
