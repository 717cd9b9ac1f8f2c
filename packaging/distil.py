"""Make the bundled `dual-domain`, a narrower and faster one, from trained models.

    python packaging/distil.py IMAGES... --teacher MODEL... --out OUT [--set KEY=VALUE...]

The student starts with the first teacher's strongest channels (Li et al. 2017, arXiv:1608.08710),
or with those of `--start-from`. Its image stage then learns the teachers' estimates (Hinton et al.
2015, arXiv:1503.02531). The scans are those of `train_models.py`. All slices are prepared first
and stay in memory, at 8 MB each.
"""

import argparse
import re
from collections import defaultdict
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from time import monotonic

import numpy as np
from training_data import runs, scans_of

from ldct_gui import api
from ldct_gui.cli.console import progress_bars
from ldct_gui.core.model import Model
from ldct_gui.core.scan import Scan
from ldct_gui.networks.dual_net import DualConfig, DualNet, reconstructor
from ldct_gui.networks.weights import load_network, weights_of
from ldct_gui.runtime.allocator import keep_freed_memory
from ldct_gui.runtime.devices import pick_device
from ldct_gui.training.dual_task import dual_task
from ldct_gui.training.trainer import Hooks, Trainer

STUDENT = DualConfig(sinogram_widths=(16,), image_widths=(32, 48, 80))
SETTINGS = {"steps": 24_000, "learning_rate": 5e-3}
GRADIENT_LIMIT = 0.12
"""About the usual norm. Now and then a lesion gives many times that, which undoes much."""

SUSPICION_GAIN = 1.15
"""A student marks lesions less firmly. With this it keeps as much of a 3 mm lesion as its teacher,
in a training patient at 7 mAs."""


def channel_sets(name: str) -> list[str | None]:
    """For the first two axes of a U-Net's parameter, which set of channels each runs over."""
    unet, layer, *_ = name.replace(".unet", "").split(".")
    number = int(found[0]) if (found := re.findall(r"\d+", name)) else 0
    level, below, hidden = f"{unet} {number}", f"{unet} {number + 1}", f"{unet} {layer} {number}"
    if layer == "ups" and name.endswith("bias"):
        return [level]
    block = [hidden, level] if ".first." in name else [level, hidden]
    others = {"stem": [level, None], "head": [None, level]} | dict.fromkeys(
        ("downs", "ups"), (below, level)
    )
    return others.get(layer, block)


def pruned(teacher: Model, config: DualConfig) -> dict[str, np.ndarray]:
    shapes = {name: weight.shape for name, weight in weights_of(DualNet(config)).items()}
    strength: dict[str | None, np.ndarray] = defaultdict(float)
    for name in shapes:
        if (weight := teacher.weights[name]).ndim > 1:
            for axis, channels in enumerate(channel_sets(name)):
                if channels:
                    strength[channels] += np.log(np.square(weight).sum((1 - axis, 2, 3)))
    weights = {name: teacher.weights[name] for name in shapes}
    for name, shape in shapes.items():
        for axis, (channels, size) in enumerate(zip(channel_sets(name), shape, strict=False)):
            if channels:
                weights[name] = weights[name].take(np.argsort(-strength[channels])[:size], axis)
    return weights


def distilled(
    first: Model,
    teachers: list[Model],
    config: DualConfig,
    scans: list[Scan],
    settings: api.TrainingSettings,
) -> Model:
    turns = cycle(teachers)

    def estimates(scan: Scan) -> np.ndarray:
        """The teachers take turns, so the student learns their mean."""
        network = load_network(next(turns), DualConfig, DualNet, pick_device(settings.device))
        return reconstructor(network, scan, [0], api.Progress())(slice(0, len(scan)))[0]

    hashes = " and ".join(model.hash for model in teachers)
    facts = {
        "settings": settings.model_dump(mode="json"),
        "data": f"{sum(map(len, scans))} slices: {first.card.data.partition(': ')[2]}",
        "scores": {},  # Those of the training are against the teachers, and not the truth.
        "remarks": f"Distilled from {hashes} by packaging/distil.py.",
    }
    with progress_bars() as progress:
        task = dual_task(scans, settings, progress, config.model_dump(), estimates)
        sinogram, image = task.stages
        stages = [sinogram, replace(image, gradient_limit=GRADIENT_LIMIT)]
        if DualConfig(**first.card.architecture).sinogram_widths == config.sinogram_widths:
            stages = [replace(stages[1], share=1.0)]
        hooks = Hooks(keep=lambda checkpoint: None, preview=None, progress=progress)
        training = Trainer(replace(task, stages=stages), first.card, settings, hooks)
        training.start_from(Model(first.card, pruned(first, config)))
        model = training.run(monotonic(), 0)
    head = model.weights["image.head.weight"].copy()
    head[len(head) // 2 :] *= SUSPICION_GAIN
    return Model(model.card.model_copy(update=facts), {**model.weights, "image.head.weight": head})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, nargs="+", help="folder trees of CT series")
    parser.add_argument("--teacher", type=Path, nargs="+", required=True)
    parser.add_argument("--start-from", type=Path, help="an earlier student")
    parser.add_argument("--out", type=Path, required=True, help="for the model and the scans")
    parser.add_argument("--set", nargs="+", default=[], help="training settings, as KEY=VALUE")
    arguments = parser.parse_args()
    settings = api.TrainingSettings(**SETTINGS | dict(item.split("=") for item in arguments.set))
    keep_freed_memory()
    images = runs(api.load_all(arguments.images), np.random.default_rng(0))
    scans = scans_of(images, arguments.out / "scans")
    teachers = [api.load_model(path) for path in arguments.teacher]
    first = api.load_model(arguments.start_from) if arguments.start_from else teachers[0]
    model = distilled(first, teachers, STUDENT, scans, settings)
    api.save_model(model, arguments.out / "dual-domain.safetensors")


if __name__ == "__main__":
    main()
