"""Our method for projections."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from ldct_gui.core.model import Model
from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan
from ldct_gui.core.training import TrainingSettings
from ldct_gui.methods.method import Method, Recipe, TextureSettings, at_own_texture
from ldct_gui.methods.validity import ray_properties

if TYPE_CHECKING:
    from ldct_gui.training.task import Task


def _task(
    architecture: Mapping[str, JsonValue],
    scans: Sequence[Scan],
    settings: TrainingSettings,
    progress: Progress,
) -> Task:
    from ldct_gui.training.dual_task import dual_task

    return dual_task(scans, settings, progress, architecture)


def _at_textures(
    scan: Scan,
    settings: TextureSettings,
    model: Model | None,
    textures: Sequence[float],
    progress: Progress,
) -> Callable[[slice], np.ndarray]:
    from ldct_gui.networks.dual_net import DualConfig, DualNet, reconstructor
    from ldct_gui.networks.weights import load_network
    from ldct_gui.runtime.devices import pick_device

    network = load_network(model, DualConfig, DualNet, pick_device(settings.device))
    return reconstructor(network, scan, textures, progress)


def _properties(scan: Scan) -> dict[str, float]:
    return ray_properties(scan) | {"pixel size (mm)": scan.geometry.pixel_mm}


DUAL_DOMAIN = Method(
    name="dual-domain",
    title="Dual domain",
    summary="The best choice when you have the raw data. It denoises that, and then the images.",
    domain="sinogram",
    settings=TextureSettings,
    reconstruct=at_own_texture(_at_textures),
    at_textures=_at_textures,
    reach=2,
    training=Recipe(
        settings=TrainingSettings,
        pairs="optional",
        task=partial(_task, {}),
        task_like=_task,
        properties=_properties,
    ),
)
