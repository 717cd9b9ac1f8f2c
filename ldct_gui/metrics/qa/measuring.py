"""Measuring each method's images of a phantom, beside the original and a blur of equal noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ldct_gui.core.errors import LdctError
from ldct_gui.core.progress import Progress
from ldct_gui.metrics.qa.layout import INSERT_RADIUS_MM, NOISE, Layout
from ldct_gui.metrics.qa.noise import NoiseSpectrum, blurred, equal_noise_blur, noise_spectrum
from ldct_gui.metrics.qa.resolution import Transfer, rod_centre, task_transfer
from ldct_gui.metrics.roi import Position, Roi


@dataclass(frozen=True, eq=False)
class Rendering:
    """One method's slices of a phantom's two sections."""

    name: str
    inserts: np.ndarray = field(repr=False)
    uniform: np.ndarray | None = field(repr=False)
    blur_mm: float | None = None
    """The Gaussian's sigma, where this is a plain blur of the original."""


@dataclass(frozen=True, eq=False)
class Measurement:
    rendering: Rendering
    inserts_hu: dict[str, float]
    transfers: dict[str, Transfer]
    uniform_hu: dict[str, float]
    spectrum: NoiseSpectrum | None

    @property
    def name(self) -> str:
        return self.rendering.name


def blur_name(method: str) -> str:
    return f"Blur with the noise of {method}"


def measure_all(
    renderings: Sequence[Rendering], layout: Layout, progress: Progress
) -> list[Measurement]:
    """The first rendering is the original. Each that is quieter is followed by its blur."""
    mean = renderings[0].inserts.mean(axis=0)
    for name, roi in (layout.inserts | layout.uniform).items():
        if not (roi.mask(mean.shape).any() and _is_inside(roi, mean.shape)):
            raise LdctError(f"The {name} ROI is empty or leaves the image. Move it back.")
    radius = INSERT_RADIUS_MM / layout.pixel_mm
    centres = {name: rod_centre(mean, roi.centre, radius) for name, roi in layout.inserts.items()}
    return [
        _measure(each, layout, centres)
        for rendering in progress.track(renderings, "Measuring")
        for each in _with_blur(rendering, renderings[0], layout)
    ]


def _is_inside(roi: Roi, shape: tuple[int, ...]) -> bool:
    return (
        min(roi.x, roi.y) >= 0 and roi.x + roi.width <= shape[1] and roi.y + roi.height <= shape[0]
    )


def _with_blur(rendering: Rendering, original: Rendering, layout: Layout) -> Iterator[Rendering]:
    yield rendering
    if rendering is original or rendering.uniform is None or original.uniform is None:
        return

    def noise_of(images: np.ndarray) -> float:
        return noise_spectrum(images, layout.uniform[NOISE], layout.pixel_mm).sd

    if sigma := equal_noise_blur(original.uniform, rendering.uniform, noise_of):
        inserts, uniform = blurred(original.inserts, sigma), blurred(original.uniform, sigma)
        yield Rendering(blur_name(rendering.name), inserts, uniform, sigma * layout.pixel_mm)


def _measure(rendering: Rendering, layout: Layout, centres: dict[str, Position]) -> Measurement:
    mean, uniform = rendering.inserts.mean(axis=0, dtype=float), rendering.uniform
    return Measurement(
        rendering,
        inserts_hu={name: float(roi.pixels(mean).mean()) for name, roi in layout.inserts.items()},
        transfers={
            name: task_transfer(mean, centre, INSERT_RADIUS_MM, layout.pixel_mm)
            for name, centre in centres.items()
        },
        uniform_hu={
            name: float(roi.pixels(uniform).mean(dtype=float))
            for name, roi in layout.uniform.items()
            if uniform is not None and name != NOISE
        },
        spectrum=None
        if uniform is None
        else noise_spectrum(uniform, layout.uniform[NOISE], layout.pixel_mm),
    )
