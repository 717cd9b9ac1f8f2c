"""Make a narrower, faster `dual-domain` from a trained one.

    python packaging/distil.py IMAGES... --teacher MODEL --out OUT [--set KEY=VALUE...]

The student starts with the teacher's strongest channels (Li et al. 2017, arXiv:1608.08710). Its
image stage then learns the teacher's estimates (Hinton et al. 2015, arXiv:1503.02531), which make
far quieter gradients than high-dose partners do. The scans are those of `train_models.py`.
"""

import argparse
import re
from collections import defaultdict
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

SETTINGS = {"steps": 24_000, "learning_rate": 1e-2}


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
    teacher: Model, config: DualConfig, scans: list[Scan], settings: api.TrainingSettings
) -> Model:
    def estimates(scan: Scan) -> np.ndarray:
        network = load_network(teacher, DualConfig, DualNet, pick_device(settings.device))
        return reconstructor(network, scan, [0], api.Progress())(slice(0, len(scan)))[0]

    facts = {
        "settings": settings.model_dump(mode="json"),
        "remarks": f"Distilled from model {teacher.hash} by packaging/distil.py.",
    }
    with progress_bars() as progress:
        task = dual_task(scans, settings, progress, config.model_dump(), estimates)
        hooks = Hooks(keep=lambda checkpoint: None, preview=None, progress=progress)
        training = Trainer(task, teacher.card, settings, hooks)
        training.start_from(Model(teacher.card, pruned(teacher, config)))
        model = training.run(monotonic(), 0)
    return Model(model.card.model_copy(update=facts), model.weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, nargs="+", help="folder trees of CT series")
    parser.add_argument("--teacher", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="for the model and the scans")
    parser.add_argument("--set", nargs="+", default=[], help="training settings, as KEY=VALUE")
    arguments = parser.parse_args()
    settings = api.TrainingSettings(**SETTINGS | dict(item.split("=") for item in arguments.set))
    keep_freed_memory()
    images = runs(api.load_all(arguments.images), np.random.default_rng(0))
    scans = scans_of(images, arguments.out / "scans")
    model = distilled(api.load_model(arguments.teacher), DualConfig(), scans, settings)
    api.save_model(model, arguments.out / "dual-domain.safetensors")


if __name__ == "__main__":
    main()
