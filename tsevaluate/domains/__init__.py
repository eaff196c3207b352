"""What each kind of forecast brings to the gate."""
