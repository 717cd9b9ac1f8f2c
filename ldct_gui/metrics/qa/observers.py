"""Model observers: how well a faint disc can be told from noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ldct_gui.metrics.qa.noise import NoiseSpectrum
from ldct_gui.metrics.qa.resolution import Transfer

CHANNELS, SPLITS = 5, 10


def detectability(
    transfer: Transfer, spectrum: NoiseSpectrum, diameter_mm: float, contrast_hu: float
) -> float | None:
    """d' of a non-prewhitening observer without an eye filter; None where there is no noise.

    With W the disc's spectrum, d'² = (∬ W² TTF²)² / ∬ W² TTF² NPS, up to the Nyquist frequency.
    """
    frequencies = np.linspace(1e-6, 0.5 / spectrum.pixel_mm, 1000)
    task = (
        contrast_hu * diameter_mm / 2 * special.j1(np.pi * diameter_mm * frequencies) / frequencies
    )
    seen = task * np.interp(frequencies, transfer.frequencies_per_mm, transfer.values)
    signal = seen**2 * 2 * np.pi * frequencies
    # Detrending empties the zero-frequency bin, so the first ring stands in for it.
    rings, power = spectrum.radial()
    noise = np.trapezoid(signal * np.interp(frequencies, rings[1:], power[1:]), frequencies)
    return float(np.trapezoid(signal, frequencies) / math.sqrt(noise)) if noise else None


@dataclass(frozen=True)
class Detection:
    d_prime: float
    auc: float
    standard_error: float
    """Of d', if the patches are independent."""


def hotelling(
    present: np.ndarray,
    absent: np.ndarray,
    radii_mm: tuple[np.ndarray, np.ndarray],
    diameter_mm: float,
) -> Detection:
    """A Hotelling observer on Laguerre-Gauss channels, over ten half-and-half splits.

    Patches are (slices, places, rows, columns), and `radii_mm` holds each of their pixels'
    distance from the place's centre, (places, rows, columns). Slices are split in runs, as
    neighbours share noise after a method that looks along z.
    """
    with_rod, without = (
        np.einsum("spij,cpij->spc", patches, _channels(radii, diameter_mm), optimize=True)
        for patches, radii in zip((present, absent), radii_mm, strict=True)
    )
    count, results = len(present), []
    for split in range(SPLITS):
        learns = np.roll(np.arange(count) < count // 2, split * count // SPLITS)
        seen = [each[learns].reshape(-1, CHANNELS) for each in (with_rod, without)]
        scatter = np.cov(np.concatenate([each - each.mean(axis=0) for each in seen]), rowvar=False)
        template = np.linalg.pinv(scatter) @ (seen[0].mean(axis=0) - seen[1].mean(axis=0))
        hits, blanks = ((each[~learns] @ template).ravel() for each in (with_rod, without))
        spread = math.sqrt((hits.var(ddof=1) + blanks.var(ddof=1)) / 2) or math.inf
        auc = np.mean(np.sign(hits[:, None] - blanks) + 1) / 2
        results.append(((hits.mean() - blanks.mean()) / spread, auc))
    d_prime, auc = np.mean(results, axis=0).tolist()
    inverse_counts = sum(1 / (count * each.shape[1]) for each in (present, absent))
    return Detection(d_prime, auc, math.sqrt(inverse_counts * (1 + d_prime**2 / 8)))


def _channels(radii_mm: np.ndarray, diameter_mm: float) -> np.ndarray:
    argument = 2 * np.pi * (radii_mm / (1.25 * diameter_mm)) ** 2
    orders = np.arange(CHANNELS).reshape(-1, 1, 1, 1)
    return np.exp(-argument / 2) * special.eval_laguerre(orders, argument)
