"""Filtered back-projection."""

import math
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
import scipy.fft

from ldct_gui.core.geometry import Geometry
from ldct_gui.core.scale import matter_level
from ldct_gui.core.scan import Scan
from ldct_gui.physics.coverage import fov_mask, redundancy_weights
from ldct_gui.physics.cpu import CpuProjector, Rows
from ldct_gui.physics.filter_windows import Window, window_response
from ldct_gui.physics.projector import as_rays


def fbp(
    line_integrals: np.ndarray, geometry: Geometry, window: Window = "ramp", cutoff: float = 1.0
) -> np.ndarray:
    """Attenuation per mm, (slices, size, size); zero outside the measured field.

    `cutoff` is where the window ends, as a share of the detector's Nyquist frequency. A cone
    beam gets FDK.
    """
    stack = as_rays(line_integrals, geometry)

    def rays_at(rows: slice, views: slice | np.ndarray) -> np.ndarray:
        part = stack[rows, views]
        return part.copy() if np.may_share_memory(part, stack) else part

    if geometry.cone:
        from ldct_gui.physics.cone.fdk import fdk

        return fdk(rays_at, geometry, window, cutoff)
    return fbp_of(rays_at, len(stack), geometry, window, cutoff)


def fbp_of(
    rays_at: Rows, slices: int, geometry: Geometry, window: Window, cutoff: float
) -> np.ndarray:
    """The same for a fan or parallel beam, from a function that gives copies of a few views."""
    plan = fbp_plan(geometry, window, cutoff)

    def filtered_rows(some: slice, views: np.ndarray) -> np.ndarray:
        rows = rays_at(some, views)
        rows *= plan.weights[views]
        return plan.filter(rows, plan.response, scipy.fft)

    return plan.projector.backproject(slices, filtered_rows, plan.field)


def water_level(scan: Scan) -> float:
    """The attenuation that priors take for water: without a calibration, the object's own."""
    if scan.water_per_mm:
        return scan.water_per_mm
    middle = scan.select(slice(len(scan) // 2, len(scan) // 2 + 1))
    return matter_level(fbp(middle.line_integrals(), middle.geometry, "hann", 0.3))


class FbpPlan:
    """What FBP precomputes for one geometry and window, on any device."""

    def __init__(self, geometry: Geometry, window: Window, cutoff: float) -> None:
        # The filter's tails reach past the short side of a displaced detector, and pixels there
        # need them: back-project from a detector that is widened to be symmetric.
        extra = round(2 * geometry.detector_offset_channels)
        self.widened = geometry.model_copy(
            update={
                "channels": geometry.channels + abs(extra),
                "detector_offset_channels": geometry.detector_offset_channels - extra / 2,
            }
        )
        self.length = scipy.fft.next_fast_len(2 * self.widened.channels - 1, real=True)
        self.weights = (redundancy_weights(geometry) * np.cos(geometry.fan_angles_rad)).astype(
            np.float32
        )
        kernel = np.roll(_kernel(self.widened, self.length, window, cutoff), max(-extra, 0))
        self.response = scipy.fft.rfft(kernel).astype(np.complex64)
        self.field = fov_mask(geometry)
        self.projector = CpuProjector(self.widened)

    def filter(self, weighted: Any, response: Any, fft: ModuleType) -> Any:
        """Convolve weighted rows along the channels, with SciPy's or torch's `fft`."""
        spectrum = fft.rfft(weighted, self.length)
        spectrum *= response
        return fft.irfft(spectrum, self.length)[..., : self.widened.channels]


fbp_plan = lru_cache(maxsize=16)(FbpPlan)


def _kernel(geometry: Geometry, length: int, window: Window, cutoff: float) -> np.ndarray:
    """The windowed ramp, sampled in space so that its mean is right (Kak and Slaney, ch. 3)."""
    lag = np.rint(scipy.fft.fftfreq(length, 1 / length))
    ramp = np.where(lag % 2, -1 / (math.pi * np.maximum(np.abs(lag), 1)) ** 2, 0.0)
    ramp[0] = 0.25
    shape = window_response(window, 2 * scipy.fft.rfftfreq(length) / cutoff)
    kernel = scipy.fft.irfft(scipy.fft.rfft(ramp) * shape, length) / geometry.axis_pitch_mm
    if geometry.beam == "fan-arc":
        used = np.clip(lag, -geometry.channels, geometry.channels)
        kernel /= (
            np.sinc(used * geometry.axis_pitch_mm * geometry.convergence_per_mm / math.pi) ** 2
        )
    return kernel
