"""Draws a decision's record. Computes nothing."""
