"""Measuring methods on phantoms."""
