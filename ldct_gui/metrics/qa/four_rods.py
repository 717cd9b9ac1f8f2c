"""Low-contrast detectability on the four-rod phantom."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ldct_gui.core.report import Column, Plot, Section, Table
from ldct_gui.metrics.qa.layout import FOUR_RODS, four_rod_place_mm
from ldct_gui.metrics.qa.measuring import blur_name
from ldct_gui.metrics.qa.noise import blurred, detrended, equal_noise_blur
from ldct_gui.metrics.qa.observers import CHANNELS, SPLITS, Detection, hotelling

_REACH_MM = 16.0


@dataclass(frozen=True)
class Finding:
    name: str
    mas: float
    noise_hu: float
    detections: tuple[Detection, ...]
    """One for each of the four rods."""


def detect_rods(stacks: Mapping[str, np.ndarray], mas: float, pixel_mm: float) -> Iterator[Finding]:
    """Observe each stack; and, after the first, that one blurred to the same noise."""
    original = next(iter(stacks.values()))
    empty = [four_rod_place_mm(number, is_empty=True) for number in range(len(FOUR_RODS))]

    def noise_of(images: np.ndarray) -> float:
        return float(detrended(_patches(images, empty, pixel_mm)[0]).std())

    def observe(name: str, images: np.ndarray) -> Finding:
        absent, absent_radii = _patches(images, empty, pixel_mm)
        detections = []
        for number, (diameter_mm, _) in enumerate(FOUR_RODS):
            present, radii = _patches(images, [four_rod_place_mm(number)], pixel_mm)
            detections.append(hotelling(present, absent, (radii, absent_radii), diameter_mm))
        return Finding(name, mas, noise_of(images), tuple(detections))

    for name, images in stacks.items():
        yield observe(name, images)
        if images is not original:
            sigma = equal_noise_blur(original[:12], images[:12], noise_of)
            yield observe(blur_name(name), blurred(original, sigma))


def _patches(
    images: np.ndarray, places_mm: Sequence[complex], pixel_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Squares round each place, (slices, places, side, side), and their pixels' radii in mm."""
    reach = round(_REACH_MM / pixel_mm)
    places = np.array(places_mm)[:, None, None] / pixel_mm + (images.shape[1] - 1) / 2 * (1 + 1j)
    steps = np.arange(-reach, reach + 1)
    rows, columns = np.rint(places.imag) + steps[:, None], np.rint(places.real) + steps
    radii_mm = np.abs(columns + 1j * rows - places) * pixel_mm
    return images[:, rows.astype(int), columns.astype(int)], radii_mm


def low_contrast_section(findings: Sequence[Finding], slices: int) -> Section:
    names = dict.fromkeys(finding.name for finding in findings)
    columns = (
        Column("name", "Images"),
        Column("mas", "mAs"),
        Column("noise_hu", "Noise (HU)"),
        Column("rod_mm", "Rod (mm)", 0),
        Column("rod_hu", "Rod (HU)", 0),
        Column("d_prime", "d′", 2),
        Column("d_prime_standard_error", "±", 2),
        Column("auc", "AUC", 3),
    )
    rows = [
        (each.name, each.mas, each.noise_hu, *rod, found.d_prime, found.standard_error, found.auc)
        for each in findings
        for rod, found in zip(FOUR_RODS, each.detections, strict=True)
    ]

    def curve(name: str, rod: int) -> tuple[np.ndarray, np.ndarray]:
        points = [(f.mas, f.detections[rod].d_prime) for f in findings if f.name == name]
        doses, d_primes = np.transpose(points)
        return doses, d_primes

    return Section(
        key="low_contrast",
        title="Low contrast",
        method=(
            f"Simulated scans of four faint rods in 200 mm of water, {slices} slices at each dose. "
            f"A Hotelling observer with {CHANNELS} Laguerre-Gauss channels learns on half of the "
            f"slices and is tested on the rest, {SPLITS} times. Signal-absent patches lie between "
            "the rods. Rods run along z, which favours methods that use neighbouring slices; for "
            "those the standard error is also too small."
        ),
        table=Table(columns, rows),
        plots=tuple(
            Plot(f"{mm:g} mm, {hu:g} HU", "Dose (mAs)", "d′", {n: curve(n, rod) for n in names})
            for rod, (mm, hu) in enumerate(FOUR_RODS)
        ),
    )
