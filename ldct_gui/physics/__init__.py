"""Projectors, filtered back-projection, rebinning and the noise model."""
