"""Do lesions survive? The same noise is reconstructed with and without inserted spheres.

    python benchmarks/lesions.py CT_FOLDER... --method pwls dual-domain=MODEL [--quick]

Spheres darker than their background go into the most uniform liver-like tissue of each series.
Their projections scale the measured counts, so every ray keeps its own noise.

retained  mean of (with - without) inside the sphere, as a share of the same under ramp FBP
d'        of a non-prewhitening observer that knows the place, from repeated scans of each site
noise     SD between repeated scans around the sites
Hann      the Hann FBP whose cut-off gives the method's noise, on the same scans
"""

import argparse
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from ldct_gui.api.candidates import Candidate, labelled
from ldct_gui.api.loading import load_all
from ldct_gui.api.simulating import simulate
from ldct_gui.core.progress import Progress
from ldct_gui.core.simulation import SimulationSettings
from ldct_gui.core.volume import Volume
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.projector import Projector

DIAMETERS_MM, CONTRASTS_HU = (4, 6, 8, 10), (15, 40, 100)
LIVER_HU = (35, 170)
SITES, SITE_RADIUS_MM, CONTEXT_SLICES = 16, 10.0, 3
CUTOFFS = np.geomspace(0.04, 6, 12)

Patches = Callable[[int, int, slice], np.ndarray]
"""From diameter, contrast (0 for none) and slices to (repeats, sites, slices, rows, columns)."""


def find_sites(images: Volume, reach: int) -> tuple[int, list[tuple[int, int]]]:
    """The slice with the most uniform liver-like tissue, and spots in it that lie apart."""
    pixel_mm, best = images.pixel_mm[0], (0.0, 0, [])
    across, half = round(1.6 * SITE_RADIUS_MM / pixel_mm) | 1, round(4 / images.slice_mm)
    for index in np.unique(np.linspace(reach, len(images) - reach - 1, 16).astype(int)).tolist():
        slab = images.values[index - half : index + half + 1]
        smooth = ndimage.gaussian_filter(slab.mean(axis=0), 1.5 / pixel_mm)
        low, high = ndimage.minimum_filter(smooth, across), ndimage.maximum_filter(smooth, across)
        spread = np.where((low > LIVER_HU[0]) & (high < LIVER_HU[1]), high - low, np.inf)
        rows, columns = np.ogrid[: len(spread), : len(spread[0])]
        sites, worth = [], 0.0
        while len(sites) < SITES and spread.min() < 45:
            row, column = np.unravel_index(spread.argmin(), spread.shape)
            sites.append((int(row), int(column)))
            worth += 1 / (spread.min() + 20)
            spread[np.hypot(rows - row, columns - column) * pixel_mm < 2 * SITE_RADIUS_MM] = np.inf
        best = max(best, (worth, index, sites))
    return best[1:]


class Slab:
    """Repeated scans of a few slices, and the places where lesions go in their middle."""

    def __init__(self, images: Volume, mas: float, repeats: int) -> None:
        if not (images.slice_mm and images.pixel_mm and images.unit == "HU"):
            raise LookupError("they are not neighbouring slices in HU")
        self.half = math.ceil(max(DIAMETERS_MM) / 2 / images.slice_mm - 0.5)
        self.middle = min(self.half + CONTEXT_SLICES, (len(images) - 1) // 2)
        if self.middle < self.half:
            raise LookupError("they are too few to hold a lesion")
        index, self.sites = find_sites(images, self.middle)
        if not self.sites:
            raise LookupError("they hold no uniform liver-like tissue")
        chosen = images.select(slice(index - self.middle, index + self.middle + 1))
        self.scans = [simulate(chosen, SimulationSettings(mas=mas, seed=n)) for n in range(repeats)]
        if self.scans[0].reference.shape != chosen.values.shape:
            raise LookupError("their pixels are not a square grid")
        self.slice_mm, pixel_mm = images.slice_mm, self.scans[0].geometry.pixel_mm
        self.radius = math.ceil(SITE_RADIUS_MM / pixel_mm)
        fine = ((np.arange((2 * self.radius + 1) * 5) - 2) / 5 - self.radius) * pixel_mm
        self.fine_radii_mm = np.hypot(fine, fine[:, None])
        self.slices = slice(self.middle - self.half, self.middle + self.half + 1)
        self.line_integrals = np.array([s.select(self.slices).line_integrals() for s in self.scans])
        self.projections: dict[int, np.ndarray] = {}

    def sphere(self, diameter_mm: int) -> np.ndarray:
        """The share of each voxel around a site that a sphere fills."""
        height = np.sqrt(np.maximum(diameter_mm**2 / 4 - self.fine_radii_mm**2, 0)) / self.slice_mm
        z = np.arange(-self.half, self.half + 1)[:, None, None]
        share = np.clip(height, z - 0.5, z + 0.5) - np.clip(-height, z - 0.5, z + 0.5)
        side = 2 * self.radius + 1
        return share.reshape(-1, side, 5, side, 5).mean(axis=(2, 4))

    def around(self, row: int, column: int) -> tuple[slice, ...]:
        return slice(None), *(slice(at - self.radius, at + self.radius + 1) for at in (row, column))

    def project(self, diameter_mm: int) -> np.ndarray:
        """Line integrals of a sphere of 1 HU at every site."""
        if diameter_mm not in self.projections:
            first = self.scans[0]
            spheres = np.zeros_like(first.reference)
            for site in self.sites:
                spheres[self.slices][self.around(*site)] += self.sphere(diameter_mm)
            self.projections[diameter_mm] = Projector(first.geometry).forward(
                spheres * (first.water_per_mm / 1000)
            )
        return self.projections[diameter_mm]

    def cut(self, images: np.ndarray) -> np.ndarray:
        """The patch around each site: (sites, slices, rows, columns)."""
        return np.array([images[self.around(*site)] for site in self.sites])

    def filtered(self, line_integrals: np.ndarray, cutoff: float | None) -> np.ndarray:
        """Patches of the Hann FBP, or of the ramp FBP without a cut-off, in HU above air."""
        first, window = self.scans[0], ("hann", cutoff) if cutoff else ()
        return self.cut(fbp(line_integrals, first.geometry, *window)) * (1000 / first.water_per_mm)

    def hann_noise(self, cutoff: float) -> float:
        middles = self.line_integrals[:, self.half]
        return noise(self.filtered(middles, cutoff).swapaxes(0, 1))


def noise(patches: np.ndarray) -> float:
    return float(np.sqrt(patches.var(axis=0, ddof=1).mean()))


def run_method(slab: Slab, candidate: Candidate) -> Patches:
    def patches(diameter_mm: int, contrast_hu: int, kept: slice) -> np.ndarray:
        gain = np.exp(slab.project(diameter_mm) * contrast_hu) if contrast_hu else 1
        slices = slice(slab.slices.start + kept.start, slab.slices.start + kept.stop)
        scans = (replace(scan, projections=scan.counts() * gain) for scan in slab.scans)
        runs = (candidate.run(scan, slices, progress=Progress()) for scan in scans)
        return np.array([slab.cut(run.values) for run in runs])

    return patches


def run_fbp(slab: Slab, cutoff: float | None) -> Patches:
    """FBP is linear, so one image of the spheres serves every contrast and repeat."""
    absent = np.array([slab.filtered(each, cutoff) for each in slab.line_integrals])
    spheres = cache(lambda diameter: slab.filtered(slab.project(diameter)[slab.slices], cutoff))
    return lambda diameter, hu, kept: (absent - hu * spheres(diameter) if hu else absent)[
        :, :, kept
    ]


def measure(slab: Slab, patches: Patches, lesions: list) -> tuple[float, dict]:
    """The noise; for each lesion and site, its contrast and the observer's mean and variance."""
    absent, found = patches(0, 0, slice(0, 2 * slab.half + 1)), {}
    for diameter, contrast in lesions:
        sphere = slab.sphere(diameter)
        trim = int(np.argmax(sphere.max(axis=(1, 2)) > 0.05))
        kept = slice(trim, len(sphere) - trim)
        sphere, without, present = (
            sphere[kept],
            absent[:, :, kept],
            patches(diameter, contrast, kept),
        )
        inside = sphere >= sphere.max() / 2
        template = sphere - sphere.mean(axis=(1, 2), keepdims=True)
        responses = np.tensordot([without, present], template / np.linalg.norm(template), 3)
        found[diameter, contrast] = np.array(
            [
                (without - present)[..., inside].mean(axis=(0, 2)),
                (responses[0] - responses[1]).mean(axis=0),
                responses.var(axis=1, ddof=1).mean(axis=0),
            ]
        )
    return noise(absent[:, :, slab.half]), found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("images", type=Path, nargs="+", help="folders of CT images")
    parser.add_argument("--method", nargs="+", action="extend", required=True, help="NAME[=MODEL]")
    parser.add_argument("--mas", type=float, default=20.0)
    parser.add_argument("--repeats", type=int, default=3, choices=range(2, 65), metavar="N")
    parser.add_argument("--quick", action="store_true", help="only the 8 mm, 40 HU lesion")
    args = parser.parse_args()
    lesions = [(8, 40)] if args.quick else list(itertools.product(DIAMETERS_MM, CONTRASTS_HU))
    candidates, runs = labelled(args.method), defaultdict(list)

    for number, images in enumerate(load_all(args.images), 1):
        try:
            slab = Slab(images, args.mas, args.repeats)
        except LookupError as reason:
            print(f"Series {number} is skipped: {reason}.")
            continue
        print(f"Series {number}: {len(slab.sites)} sites, slices {slab.slice_mm:g} mm apart")
        runs["Ramp FBP"].append(measure(slab, run_fbp(slab, None), lesions))
        noises = [slab.hann_noise(c) for c in CUTOFFS.tolist()]
        for candidate in candidates:
            run = measure(slab, run_method(slab, candidate), lesions)
            cutoff = float(np.exp(np.interp(np.log(run[0]), np.log(noises), np.log(CUTOFFS))))
            print(f"  {candidate.title}: noise {run[0]:.1f} HU, as Hann with cut-off {cutoff:.2f}")
            runs[candidate.title, "own"].append(run)
            runs[candidate.title, "hann"].append(measure(slab, run_fbp(slab, cutoff), lesions))
    if not runs:
        parser.error("no series can hold a lesion")

    def pooled(name: object, lesion: tuple[int, int]) -> tuple[float, float]:
        contrast, signal, variance = np.hstack([found[lesion] for _, found in runs[name]])
        return contrast.mean(), signal.mean() / math.sqrt(variance.mean())

    for candidate in candidates:
        names = (candidate.title, "own"), (candidate.title, "hann"), "Ramp FBP"
        levels = [np.mean([level for level, _ in runs[name]]) for name in names]
        print(f"\n{candidate.title} at {args.mas:g} mAs")
        print("Noise {:.1f} HU; Hann {:.1f}; ramp {:.1f}".format(*levels))
        print("  mm   HU  ramp shows  retained   Hann      d'   Hann   ramp")
        for lesion in lesions:
            (own, d_own), (blur, d_blur), (ramp, d_ramp) = (pooled(name, lesion) for name in names)
            print(
                f"{lesion[0]:4} {lesion[1]:4} {ramp:8.1f} HU {own / ramp:9.1%} {blur / ramp:6.1%}"
                f" {d_own:7.2f} {d_blur:6.2f} {d_ramp:6.2f}"
            )
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
