"""Scores and image-quality measurements."""
