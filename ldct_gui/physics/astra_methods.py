"""ASTRA's projector and algebraic reconstructions, on CUDA when it is present."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any, Literal

import astra
import numpy as np

from ldct_gui.core.geometry import Geometry
from ldct_gui.core.progress import Progress

_REGISTRY = Lock()
"""ASTRA keeps its objects in global tables."""


def project(attenuation_per_mm: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Line integrals (slices, views, channels) for a parallel beam or a flat fan."""
    sinograms = []
    for image in attenuation_per_mm:
        with algorithm("FP", geometry, 0.0, image) as (solver, sinogram, _):
            astra.algorithm.run(solver)
            sinograms.append(astra.data2d.get(sinogram))
    return np.stack(sinograms)


def reconstruct(
    sinogram: np.ndarray,
    geometry: Geometry,
    name: Literal["SIRT", "CGLS"],
    iterations: int,
    start: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Attenuation per mm from one slice's line integrals, iterating from the image `start`."""
    if geometry.beam == "fan-arc":
        sinogram, geometry = _flattened(sinogram, geometry)
    # ASTRA's CGLS takes its first image to be zero, so solve for the change.
    residual = sinogram - project(start[None], geometry)[0]
    with algorithm(name, geometry, residual, 0.0) as (solver, _, image):
        # On a GPU each run restarts the method; on the CPU it goes on, and can stop in between.
        for steps in [iterations] if astra.use_cuda() else [1] * iterations:
            progress.check()
            astra.algorithm.run(solver, steps)
        return start + astra.data2d.get(image)


@contextmanager
def algorithm(
    name: str, geometry: Geometry, sinogram: np.ndarray | float, image: np.ndarray | float
) -> Iterator[tuple[int, int, int]]:
    """Handles of an algorithm, its sinogram and its image, which are freed on every path."""
    beam, grid = astra_geometry(geometry)
    on_gpu = astra.use_cuda()
    kind = "cuda" if on_gpu else "line" if geometry.beam == "parallel" else "line_fanflat"
    config = astra.astra_dict(f"{name}_CUDA" if on_gpu else name)
    with ExitStack() as owned:

        def free(table: Any, handle: int) -> None:
            with _REGISTRY:
                table.delete(handle)

        def own(table: Any, handle: int) -> int:
            owned.callback(free, table, handle)
            return handle

        with _REGISTRY:
            config["ProjectorId"] = own(astra.projector, astra.create_projector(kind, beam, grid))
            rays = own(astra.data2d, astra.data2d.create("-sino", beam, sinogram))
            pixels = own(astra.data2d, astra.data2d.create("-vol", grid, image))
            config["ProjectionDataId"] = rays
            config["VolumeDataId" if name == "FP" else "ReconstructionDataId"] = pixels
            solver = own(astra.algorithm, astra.algorithm.create(config))
        yield solver, rays, pixels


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
