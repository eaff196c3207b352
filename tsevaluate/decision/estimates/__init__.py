"""From rows to sums by origin, and from those to estimates with intervals."""
