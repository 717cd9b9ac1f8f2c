"""Showing slices and measuring on them."""
