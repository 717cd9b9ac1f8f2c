"""Iterations towards the data and towards a prior."""
