"""The task transfer function, from the edge of a rod (Richard et al., Med. Phys. 39, 2012)."""

from dataclasses import dataclass

import numpy as np

from ldct_gui.metrics.roi import Position, Roi

RELIABLE_CNR = 15.0
"""Below this contrast-to-noise ratio of the averaged slices, noise distorts the curve."""

_BIN_PIXELS = 0.1


@dataclass(frozen=True, eq=False)
class Transfer:
    frequencies_per_mm: np.ndarray
    values: np.ndarray
    contrast_hu: float
    cnr: float

    def frequency_at(self, level: float) -> float | None:
        """Where the curve first falls to `level`; None if it never does."""
        below = np.flatnonzero(self.values < level)
        if not below.size:
            return None
        pair = [below[0], below[0] - 1]
        return float(np.interp(level, self.values[pair], self.frequencies_per_mm[pair]))


def rod_centre(image: np.ndarray, guess: Position, radius: float) -> Position:
    """The centroid of the rod near `guess`. Lengths are in pixels."""
    centre = guess
    for _ in range(4):
        x, y, values = _near(image, centre, 1.8 * radius)
        distances = np.hypot(x - centre[0], y - centre[1]) / radius
        contrast = values - np.median(values[distances > 1.4])
        rod = np.median(contrast[distances < 0.6])
        weights = np.clip(contrast / (rod or np.inf) - 0.25, 0, 0.5) * (distances < 1.4)
        if not weights.any():
            return guess
        centre = float(np.average(x, weights=weights)), float(np.average(y, weights=weights))
    return centre


def task_transfer(
    image: np.ndarray, centre: Position, radius_mm: float, pixel_mm: float
) -> Transfer:
    """The TTF of a rod in the mean of its slices, up to 1.5 times the Nyquist frequency.

    Pixels sorted by their distance from the centre sample the edge finely. Its derivative is
    tapered from half a radius each side of the edge, and transformed.
    """
    x, y, values = _near(image, centre, 1.9 * radius_mm / pixel_mm)
    distances = np.hypot(x - centre[0], y - centre[1]) * pixel_mm
    bin_mm = _BIN_PIXELS * pixel_mm
    _, bins, counts = np.unique(distances // bin_mm, return_inverse=True, return_counts=True)
    radii = np.arange(0, 1.9 * radius_mm, bin_mm)
    bin_radii, bin_values = (np.bincount(bins, each) / counts for each in (distances, values))
    edge = np.interp(radii, bin_radii, bin_values)
    taper = np.clip((np.abs(radii[1:] / radius_mm - 1) - 0.5) / 0.4, 0, 1)
    spread = np.diff(edge) * np.cos(np.pi / 2 * taper) ** 2
    frequencies = np.linspace(0, 0.75 / pixel_mm, 151)
    response = np.abs(np.exp(-2j * np.pi * np.outer(frequencies, radii[1:])) @ spread)
    outside = values[distances > 1.5 * radius_mm]
    contrast = float(values[distances < 0.5 * radius_mm].mean() - outside.mean())
    cnr = abs(contrast) / max(float(outside.std()), 1e-3)
    return Transfer(frequencies, response / (response[0] or 1), contrast, cnr)


def _near(image: np.ndarray, centre: Position, radius: float) -> tuple[np.ndarray, ...]:
    rows, columns = np.nonzero(Roi.circle(centre, radius).mask(image.shape))
    return columns + 0.5, rows + 0.5, image[rows, columns].astype(float)
