"""ASTRA's algebraic reconstructions, on CUDA when it is present."""

from contextlib import ExitStack
from threading import Lock
from typing import Any, Literal

import astra
import numpy as np

from ldct_gui.core.geometry import Geometry
from ldct_gui.core.progress import Progress

_REGISTRY = Lock()
"""ASTRA keeps its objects in one global table."""


def reconstruct(
    sinogram: np.ndarray,
    geometry: Geometry,
    algorithm: Literal["SIRT", "CGLS"],
    iterations: int,
    start: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Attenuation per mm from one slice's line integrals, iterating from the image `start`."""
    if geometry.beam == "fan-arc":
        sinogram, geometry = _flattened(sinogram, geometry)
    beam, grid = astra_geometry(geometry)
    on_gpu = astra.use_cuda()
    kind = "cuda" if on_gpu else "linear" if geometry.beam == "parallel" else "line_fanflat"
    with _REGISTRY, ExitStack() as owned:

        def own(table: Any, handle: int) -> int:
            owned.callback(table.delete, handle)
            return handle

        config = astra.astra_dict(f"{algorithm}_CUDA" if on_gpu else algorithm)
        config["ProjectorId"] = own(astra.projector, astra.create_projector(kind, beam, grid))
        config["ProjectionDataId"] = own(astra.data2d, astra.data2d.create("-sino", beam, sinogram))
        image = own(astra.data2d, astra.data2d.create("-vol", grid, start))
        config["ReconstructionDataId"] = image
        solver = own(astra.algorithm, astra.algorithm.create(config))
        # Each call repeats the set-up, so stopping in between is worth it only for SIRT on a CPU.
        steps = _RUN if algorithm == "SIRT" and not on_gpu else iterations
        for done in range(0, iterations, steps):
            progress.check()
            astra.algorithm.run(solver, min(steps, iterations - done))
        return astra.data2d.get(image)


_RUN = 2


def astra_geometry(geometry: Geometry) -> tuple[dict[str, Any], dict[str, Any]]:
    """ASTRA's projection and volume geometry for a parallel beam or a flat fan."""
    shared = (geometry.detector_pitch_mm, geometry.channels, np.array(geometry.angles_rad))
    if (
        geometry.source_to_axis_mm
        and geometry.source_to_detector_mm
        and geometry.beam != "parallel"
    ):
        behind_mm = geometry.source_to_detector_mm - geometry.source_to_axis_mm
        beam = astra.create_proj_geom("fanflat", *shared, geometry.source_to_axis_mm, behind_mm)
    else:
        beam = astra.create_proj_geom("parallel", *shared)
    if geometry.detector_offset_channels:
        beam = astra.geom_postalignment(beam, -geometry.detector_offset_channels)
    size, half_mm = geometry.image_size, geometry.image_size * geometry.pixel_mm / 2
    return beam, astra.create_vol_geom(size, size, -half_mm, half_mm, -half_mm, half_mm)


def _flattened(sinogram: np.ndarray, geometry: Geometry) -> tuple[np.ndarray, Geometry]:
    """Arc data interpolated onto a flat detector of the same central pitch: ASTRA has no arc."""
    step = geometry.axis_pitch_mm * geometry.convergence_per_mm
    before, after = np.floor(np.abs(np.tan(geometry.fan_angles_rad[[0, -1]])) / step)
    flat = geometry.model_copy(
        update={
            "beam": "fan-flat",
            "channels": int(before + after + 1),
            "detector_offset_channels": float(before - after) / 2,
        }
    )
    rows = [np.interp(flat.fan_angles_rad, geometry.fan_angles_rad, row) for row in sinogram]
    return np.array(rows, np.float32), flat
