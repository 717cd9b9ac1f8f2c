"""Train the bundled models from routine-dose CT images.

    python packaging/train_models.py IMAGES OUT [--method NAME ...]

Every scan is simulated, over varied dose, geometry, patient size and sharpness. Seeds and step
counts are fixed. A stopped run resumes. `benchmarks/cards.py` then writes scores into the cards.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from ldct_gui.api.catalog import method_named, save_model
from ldct_gui.api.loading import load_all
from ldct_gui.api.simulating import simulate
from ldct_gui.api.training import has_checkpoint, train
from ldct_gui.cli.console import progress_bars
from ldct_gui.core.folders import bundled
from ldct_gui.core.model import Model
from ldct_gui.core.scan import Scan
from ldct_gui.core.simulation import SimulationSettings
from ldct_gui.core.volume import Volume

STEPS = {
    "dual-domain": 40_000,
    "image-cnn": 12_000,
    "unsup-cnn": 3_000,
    "semi-cnn": 6_000,
    "sup-cnn": 6_000,
    "unrolled": 5_000,
    "pnp": 10_000,
    "variational": 1_000,
    "score": 3_000,
    "latent": 3_000,
}
RUN = 8
"""Neighbouring slices in each simulated scan."""

PARTNER_MAS = 2000


def runs(series: list[Volume], rng: np.random.Generator) -> list[Volume]:
    """Short runs of slices. Thin series also give wider steps; short series count for more."""
    found = []
    for volume in series:
        if not volume.slice_mm or volume.slice_mm > 7.5 or len(volume) < RUN:
            singles = [volume.select(slice(i, i + 1)) for i in range(len(volume))]
            found += [replace(one, slice_mm=None) for one in singles]
            continue
        for _ in range(round(2.2 * len(volume) ** 0.5)):
            stride = rng.choice([1, 1, 1, 2, 3]) if volume.slice_mm < 1.5 else 1
            stride = min(stride, len(volume) // RUN)
            first = rng.integers(len(volume) - (RUN - 1) * stride)
            run = volume.select(slice(first, first + RUN * stride, stride))
            found.append(replace(run, slice_mm=volume.slice_mm * stride))
    return found


def varied(images: Volume, rng: np.random.Generator) -> Volume:
    """The images as another kernel and a larger or smaller patient would give them."""
    detail = images.values - gaussian_filter(images.values, (0, 0.8, 0.8))
    pixel_mm = min(images.pixel_mm[0] * rng.uniform(0.8, 1.2), 0.98)
    values = images.values + np.float32(rng.uniform(-0.4, 0.8)) * detail
    return replace(images, values=values, pixel_mm=(pixel_mm, pixel_mm), frame=None)


def scanned(images: Volume, rng: np.random.Generator) -> Scan:
    settings = SimulationSettings(
        mas=float(np.exp(rng.triangular(*np.log([3, 10, 100])))),
        paired=True,
        high_dose_mas=PARTNER_MAS,
        seed=rng.integers(2**31),
        electronic_variance=rng.uniform(2, 25),
        bowtie=rng.random() < 0.3,
        beam=rng.choice(["fan-flat", "fan-arc", "parallel"], p=[0.5, 0.4, 0.1]).item(),
        views=rng.choice([576, 720, 984, 1152, 1440], p=[0.05, 0.1, 0.2, 0.55, 0.1]),
        channels=rng.choice([512, 672, 736, 888], p=[0.08, 0.12, 0.6, 0.2]),
        detector_offset_channels=rng.choice([0, 0, 0.25, -1.25]),
    )
    return replace(simulate(varied(images, rng), settings), reference=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder tree of CT series")
    parser.add_argument("out", type=Path, help="the folder for the models")
    parser.add_argument("--method", nargs="+", choices=STEPS, default=list(STEPS))
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    series = load_all([arguments.images])
    images, scans = runs(series, rng), []
    credits = " ".join((bundled("models") / "credits.txt").read_text(encoding="utf-8").split())
    for name in arguments.method:
        method, out = method_named(name), arguments.out / f"{name}.safetensors"
        if method.domain == "sinogram":
            scans = scans or [scanned(run, rng) for run in images]
        cases = scans if method.domain == "sinogram" else images
        if name == "semi-cnn":
            cases = [s if i % 3 == 0 else replace(s, high_dose=None) for i, s in enumerate(scans)]
        settings = method.training.settings(steps=STEPS[name])
        with progress_bars() as progress:
            model = train(
                cases, name, settings, out=out, resume=has_checkpoint(out), progress=progress
            )
        source = "scans simulated from" if method.domain == "sinogram" else "noise added to"
        card = model.card.model_copy(
            update={
                "title": f"{method.title} (bundled)",
                "data": f"{model.card.data}: {source} routine-dose chest and abdomen CT",
                "remarks": "Trained by packaging/train_models.py.",
                "credits": credits,
                "patient_keys": (),
            }
        )
        save_model(Model(card, model.weights), out, overwrite=True)


if __name__ == "__main__":
    main()
