"""The forward projector and its adjoint, for arrays on the CPU."""

from functools import lru_cache

import numpy as np

from ldct_gui.core.errors import LdctError
from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.cpu import CpuProjector

_projector = lru_cache(maxsize=4)(CpuProjector)


class Projector:
    """Joseph's method: each ray interpolates linearly in every row or column that it crosses."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry

    def forward(self, attenuation_per_mm: np.ndarray) -> np.ndarray:
        """Line integrals (slices, views, channels) of images (slices, size, size)."""
        size = self.geometry.image_size
        return _projector(self.geometry).forward(as_stack(attenuation_per_mm, size, size))

    def adjoint(self, sinograms: np.ndarray) -> np.ndarray:
        """The exact transpose of `forward`. It is not the back-projection that FBP needs."""
        stack = as_stack(sinograms, self.geometry.views, self.geometry.channels)
        return _projector(self.geometry).adjoint(stack)


def as_stack(array: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The array as float32, after checking the shape that the kernels rely on."""
    if array.shape[1:] != (rows, columns):
        raise LdctError(f"The geometry needs (slices, {rows}, {columns}), not {array.shape}.")
    return np.asarray(array, np.float32)
