"""The paper's three sinogram networks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from ldct_gui.core.model import Model
from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan
from ldct_gui.core.settings import ADVANCED
from ldct_gui.core.training import TrainingSettings
from ldct_gui.methods.method import DeviceSettings, Method, Recipe
from ldct_gui.methods.validity import ray_properties

if TYPE_CHECKING:
    from ldct_gui.training.task import Task

_WEIGHT_OF_ALL_PAIRS = 10.0


class UnsupervisedSettings(TrainingSettings):
    k: Annotated[float, ADVANCED] = Field(0.5, ge=0, le=1000)
    """Weight of the flatness prior; higher removes more noise and more detail."""

    eps: Annotated[float, ADVANCED] = Field(0.08, ge=1e-5, le=100)
    """Second differences below this count as noise, and those above it as edges."""


class SemiSupervisedSettings(UnsupervisedSettings):
    paired_weight: Annotated[float | None, ADVANCED] = Field(None, ge=0, le=1e6, title="Lambda")
    """Weight of the paired loss; by default it follows the share of paired slices."""


def _unsupervised(
    scans: Sequence[Scan], settings: UnsupervisedSettings, progress: Progress
) -> Task:
    from ldct_gui.optim.priors.second_differences import SecondDifferencePenalty
    from ldct_gui.training.sinogram_cnn import paper_task

    return paper_task(scans, SecondDifferencePenalty(settings.k, settings.eps), [], 0.0, settings)


def _semi_supervised(
    scans: Sequence[Scan], settings: SemiSupervisedSettings, progress: Progress
) -> Task:
    from ldct_gui.optim.priors.second_differences import SecondDifferencePenalty
    from ldct_gui.training.sinogram_cnn import paper_task

    paired = [scan for scan in scans if scan.high_dose is not None]
    unlabelled = [scan for scan in scans if scan.high_dose is None]
    weight = settings.paired_weight
    if weight is None:
        weight = _WEIGHT_OF_ALL_PAIRS * sum(map(len, paired)) / sum(map(len, scans))
    return paper_task(
        unlabelled or scans,
        SecondDifferencePenalty(settings.k, settings.eps),
        paired,
        weight,
        settings,
    )


def _supervised(scans: Sequence[Scan], settings: TrainingSettings, progress: Progress) -> Task:
    from ldct_gui.training.sinogram_cnn import paper_task

    return paper_task([], None, scans, 1.0, settings)


def _reconstruct(
    scan: Scan, settings: DeviceSettings, model: Model | None, progress: Progress
) -> Callable[[slice], np.ndarray]:
    from ldct_gui.networks.counts import count_batch
    from ldct_gui.networks.sinogram_net import SinogramConfig, SinogramNet
    from ldct_gui.networks.weights import load_network
    from ldct_gui.physics.tensors import fbp
    from ldct_gui.runtime.devices import pick_device

    device = pick_device(settings.device)
    network = load_network(model, SinogramConfig, SinogramNet, device)

    def images(slices: slice) -> np.ndarray:
        (restored,) = network.whole(count_batch(scan.select(slices), device), progress)
        return scan.calibrate(fbp(restored, scan.geometry).cpu().numpy())

    return images


_network = partial(Method, domain="sinogram", settings=DeviceSettings, reconstruct=_reconstruct)
_recipe = partial(Recipe, properties=ray_properties)

UNSUP_CNN = _network(
    name="unsup-cnn",
    title="Unsupervised CNN",
    summary="Denoises the raw data only. It learned from low-dose data alone.",
    training=_recipe(settings=UnsupervisedSettings, pairs="unused", task=_unsupervised),
)

SEMI_CNN = _network(
    name="semi-cnn",
    title="Semi-supervised CNN",
    summary="Denoises the raw data only. It learned from low-dose data and a few high-dose scans.",
    training=_recipe(settings=SemiSupervisedSettings, pairs="some", task=_semi_supervised),
)

SUP_CNN = _network(
    name="sup-cnn",
    title="Supervised CNN",
    summary="Denoises the raw data only. It learned from pairs of low-dose and high-dose scans.",
    training=_recipe(settings=TrainingSettings, pairs="all", task=_supervised),
)
