"""The noise in reconstructed images, measured in their flattest tiles."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

TILE = 16
_TISSUE_HU = (-250, 300)
_QUIET_SHARE = 0.3
_ENOUGH_TILES = 24

_WINDOW = np.outer(*[np.sin(np.pi * (np.arange(TILE) + 0.5) / TILE)] * 2).astype(np.float32)
_RADIUS = np.hypot(*np.meshgrid(*[scipy.fft.fftfreq(TILE)] * 2))
_RING = np.rint(_RADIUS * TILE).astype(int)
_FIRST_RING = 2
"""Lower frequencies are mostly anatomy, so their noise is extrapolated."""

RING_FREQUENCIES = np.arange(_RING.max() + 1) / TILE
"""In cycles per pixel."""


@dataclass(frozen=True)
class Texture:
    spectrum: np.ndarray
    """The noise power at each of `RING_FREQUENCIES`."""

    across_slices: float
    """The correlation of the noise with a neighbouring slice's."""

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.spectrum[_RING].mean()))

    @property
    def frequency(self) -> float:
        """The spectrum's mean frequency in cycles per pixel: low for smooth kernels."""
        power = self.spectrum[_RING] + 1e-12
        return float(np.average(_RADIUS, weights=power))


def quiet_tiles(hu: np.ndarray) -> np.ndarray:
    """The numbers of an image's flattest tiles: in soft tissue, or else wherever values vary."""
    tiles = _tiles(hu)
    mean, spread = tiles.mean(axis=(1, 2)), tiles.std(axis=(1, 2))
    lowest = tiles.min(axis=(1, 2), keepdims=True)
    unclipped = (tiles == lowest).mean(axis=(1, 2)) < 0.1
    tissue = (mean > _TISSUE_HU[0]) & (mean < _TISSUE_HU[1])
    usable = next(m for m in (tissue, unclipped) if m is unclipped or m.sum() >= _ENOUGH_TILES)
    # A drawing without noise varies only at its edges.
    if not usable.any() or (usable is unclipped and usable.mean() < 0.1):
        usable = np.ones_like(usable)
    candidates = np.flatnonzero(usable)
    quietest = np.argsort(spread[candidates], kind="stable")
    return candidates[quietest[: max(round(_QUIET_SHARE * len(candidates)), 1)]]


def measure_texture(
    hu: np.ndarray, neighbour: np.ndarray | None = None, tiles: np.ndarray | None = None
) -> Texture:
    """The noise of one image of at least 16 x 16 pixels, in the given or its quietest tiles."""
    tiles = quiet_tiles(hu) if tiles is None else tiles
    own = _spectra(hu, tiles)
    power = np.square(np.abs(own)).mean(axis=0)
    spectrum = np.bincount(_RING.ravel(), power.ravel()) / np.bincount(_RING.ravel())
    spectrum[:_FIRST_RING] = spectrum[_FIRST_RING] * (np.arange(_FIRST_RING) + 0.6) / _FIRST_RING
    correlation = 0.0
    if neighbour is not None:
        own, other = (s[:, _RING > _FIRST_RING] for s in (own, _spectra(neighbour, tiles)))
        scale = np.linalg.norm(own, axis=1) * np.linalg.norm(other, axis=1) + 1e-12
        correlation = float(np.median((own * other.conj()).real.sum(axis=1) / scale))
    return Texture(spectrum, correlation)


def _tiles(image: np.ndarray) -> np.ndarray:
    rows, columns = (n // TILE for n in image.shape)
    grid = image[: rows * TILE, : columns * TILE].reshape(rows, TILE, columns, TILE)
    return grid.swapaxes(1, 2).reshape(-1, TILE, TILE)


def _spectra(image: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    tiles = _tiles(image)[numbers]
    centred = tiles - tiles.mean(axis=(1, 2), keepdims=True)
    return scipy.fft.fft2(centred * _WINDOW) / np.linalg.norm(_WINDOW)
