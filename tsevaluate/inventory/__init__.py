"""Orders, the stock that they lead to, and its cost."""
