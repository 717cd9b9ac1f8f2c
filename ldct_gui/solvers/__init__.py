"""Iterative estimates that need no training."""
