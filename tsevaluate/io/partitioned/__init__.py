"""Read a source that is too large for memory, as parts of whole series."""
