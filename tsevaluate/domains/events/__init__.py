"""Probabilities of events, and the decisions made from them."""
