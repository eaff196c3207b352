"""From files and frames to one validated table, and files written whole."""
