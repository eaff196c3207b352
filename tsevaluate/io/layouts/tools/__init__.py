"""Other tools' layouts, each reshaped to a row for each time."""
