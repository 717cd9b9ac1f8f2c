"""Choosing series, and describing raw data."""
