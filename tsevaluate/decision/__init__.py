"""The policy, the gate that applies it, and the record of what it found."""
