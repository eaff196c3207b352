"""Has one live forecast got worse? Sums by origin are set against their own past."""
