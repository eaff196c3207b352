"""From files and frames to one validated table."""
