"""Seconds per slice beside ASTRA and RED-CNN: 512 x 512 images from 1152 x 736 rays.

    python benchmarks/speed.py

A method's time is the added time of one more slice in `ldct enhance`, from a file of counts to a
file of images. The scans are of the generated phantom; speed doesn't depend on what they show.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import astra
import numpy as np
from cases import ldct

from ldct_gui.api.demo import demo_images
from ldct_gui.api.enhancing import enhance
from ldct_gui.api.saving import save
from ldct_gui.api.simulating import simulate
from ldct_gui.api.training import train
from ldct_gui.core.scan import Scan
from ldct_gui.core.simulation import SimulationSettings
from ldct_gui.core.training import TrainingSettings
from ldct_gui.physics.astra_methods import algorithm
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.projector import Projector

FEW = 4
ADDED_SLICES = {
    "fbp": 192,
    "pwls": 96,
    "map-fc": 12,
    "unsup-cnn": 64,
    "dual-domain": 64,
    "image-cnn": 96,
    "red-cnn": 6,
}


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def astra_seconds(name: str, scan: Scan, iterations: int = 1) -> float:
    with algorithm(name, scan.geometry, scan.line_integrals()[0], 1.0) as (solver, *_):
        return fastest(lambda: astra.algorithm.run(solver, iterations), 2)


def added_seconds(method: str, scan: Scan, folder: Path, *options: object) -> float:
    """Image methods are given images, and the others counts."""
    totals = []
    for count in (FEW, FEW + ADDED_SLICES[method]):
        order = np.arange(count) % len(scan)
        case = replace(
            scan, projections=scan.projections[order], reference=None, high_dose=None, frame=None
        )
        source, out = folder / f"{method}-{count}.npy", folder / "out.npy"
        if method in ("image-cnn", "red-cnn"):
            case, source = case.volume(scan.reference[order]), source.with_suffix(".nii")
        save(case, source)

        def run(source: Path = source, out: Path = out) -> None:
            ldct("enhance", source, "--method", method, "--out", out, *options)
            out.unlink()

        totals.append(fastest(run, 2))
        source.unlink()
    return (totals[1] - totals[0]) / ADDED_SLICES[method]


def main() -> None:
    scan = simulate(demo_images().select(slice(8)), SimulationSettings(paired=True))
    rays, projector = scan.line_integrals(), Projector(scan.geometry)
    images = fbp(rays, scan.geometry)
    back, forward = astra_seconds("BP", scan), astra_seconds("FP", scan)
    print("| Work | ms per slice | Times faster than ASTRA | than red-cnn |\n|---|---|---|---|")

    def row(name: str, seconds: float, peer: float, red: float | None = None) -> None:
        other = f"{red / seconds:.1f}" if red else ""
        print(f"| {name} | {1000 * seconds:.1f} | {peer / seconds:.1f} | {other} |", flush=True)

    row("ASTRA forward projection", forward, forward)
    row(
        "Forward projection, a stack",
        fastest(lambda: projector.forward(images)) / len(images),
        forward,
    )
    row("ASTRA back-projection", back, back)
    row("FBP, one slice alone, in Python", fastest(lambda: fbp(rays[:1], scan.geometry)), back)
    sirt, one = astra_seconds("SIRT", scan, 2), scan.select(slice(1))
    row("ASTRA SIRT, two iterations", sirt, sirt)
    row("tv, one slice alone, in Python", fastest(lambda: enhance(one, "tv"), 2), sirt)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "red-cnn.safetensors"
        train([scan.select(slice(1))], "red-cnn", TrainingSettings(steps=2), out=model)
        red = added_seconds("red-cnn", scan, folder, "--model", model)
        row("red-cnn", red, back, red)
        for method in list(ADDED_SLICES)[:-1]:
            row(method, added_seconds(method, scan, folder), back, red)


if __name__ == "__main__":
    main()
