"""The feature similarity index (Zhang, Zhang, Mou and Zhang, IEEE TIP 20(8), 2011)."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

_WAVELENGTHS = (6, 12, 24, 48)
_ORIENTATIONS = 4
_SCHARR = np.outer([3, 10, 3], [-1, 0, 1]) / 16
_TINY = float(np.finfo(np.float32).eps)


def fsim(image: np.ndarray, reference: np.ndarray) -> float:
    """FSIM of two grey images with values from 0 to 1."""
    a, b = _grey_levels(image), _grey_levels(reference)
    phase_a, phase_b = _phase_congruency(a), _phase_congruency(b)
    alike = _similarity(phase_a, phase_b, 0.85) * _similarity(_gradient(a), _gradient(b), 160)
    return float(np.average(alike, weights=np.maximum(phase_a, phase_b)))


def _grey_levels(image: np.ndarray) -> np.ndarray:
    """From 0 to 255, averaged down to about 256 pixels a side."""
    step = max(1, round(min(image.shape) / 256))
    rows, columns = (size // step for size in image.shape)
    blocks = image[: rows * step, : columns * step].reshape(rows, step, columns, step)
    return 255 * blocks.mean(axis=(1, 3), dtype=np.float32)


def _similarity(a: np.ndarray, b: np.ndarray, stabiliser: float) -> np.ndarray:
    return (2 * a * b + stabiliser) / (a * a + b * b + stabiliser)


def _gradient(image: np.ndarray) -> np.ndarray:
    return np.hypot(*(ndimage.correlate(image, k, mode="constant") for k in (_SCHARR, _SCHARR.T)))


def _phase_congruency(image: np.ndarray) -> np.ndarray:
    """Kovesi's measure: local energy above the noise, over the summed amplitudes."""
    spectrum = fft.fft2(image)
    energy, amplitude = np.full_like(image, _TINY), np.full_like(image, _TINY)
    for filters, threshold_gain in _filter_bank(image.shape):
        responses = fft.ifft2(spectrum * filters, overwrite_x=True)
        amplitudes = np.abs(responses)
        total = responses.sum(axis=0)
        aligned = responses * (total.conj() / (np.abs(total) + _TINY))
        local = (aligned.real - np.abs(aligned.imag)).sum(axis=0)
        energy += np.maximum(local - threshold_gain * np.median(amplitudes[0]), 0)
        amplitude += amplitudes.sum(axis=0)
    return energy / amplitude


@lru_cache(maxsize=2)
def _filter_bank(shape: tuple[int, int]) -> list[tuple[np.ndarray, float]]:
    """For each orientation: log-Gabor filters, and the noise threshold per median response.

    Noise gives a Rayleigh-distributed energy. The threshold is its mean plus two standard
    deviations, over the paper's empirical 1.7.
    """
    down, across = (fft.fftfreq(size) * size / max(size - size % 2, 1) for size in shape)
    radius = np.hypot(down[:, None], across)
    direction = np.arctan2(-across, down[:, None])
    radius[0, 0] = 1
    octaves = np.log(radius * np.reshape(_WAVELENGTHS, (-1, 1, 1)))
    rings = np.exp(-(octaves**2) / (2 * math.log(0.55) ** 2)) / (1 + (radius / 0.45) ** 30)
    rings[:, 0, 0] = 0
    rayleigh = (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7
    bank = []
    for angle in np.arange(_ORIENTATIONS) * math.pi / _ORIENTATIONS:
        away = (direction - angle + math.pi) % (2 * math.pi) - math.pi
        filters = rings * np.exp(-0.5 * (away * 1.2 * _ORIENTATIONS / math.pi) ** 2)
        even_power = np.sum(fft.ifft2(filters.sum(axis=0), norm="ortho").real ** 2)
        gain = rayleigh * math.sqrt(even_power / (math.log(2) * np.sum(filters[0] ** 2)))
        bank.append((filters.astype(np.float32), gain))
    return bank
