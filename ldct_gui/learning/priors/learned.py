"""What a learned prior declares, and its training."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan
from ldct_gui.core.training import TrainingSettings
from ldct_gui.learning.optimisers import adam, muon_and_adam
from ldct_gui.learning.priors.examples import Examples
from ldct_gui.learning.task import Stage, Task
from ldct_gui.learning.unet import UNet
from ldct_gui.learning.weights import Architecture, seeded
from ldct_gui.physics.tensors import pick_device
from ldct_gui.solvers.measurement import Measurement


class LearnedPrior(nn.Module):
    """A network that is built from its `Shape`, and learns from examples of clean images."""

    Shape: ClassVar[type[Architecture]]

    def loss(self, examples: Examples, batch: int, rng: np.random.Generator) -> Tensor:
        raise NotImplementedError

    def solve(self, measurement: Measurement, settings: Any, progress: Progress) -> Tensor:
        """The images, given the settings of the method."""
        raise NotImplementedError


def prior_task(
    kind: type[LearnedPrior], scans: Sequence[Scan], settings: TrainingSettings, progress: Progress
) -> Task:
    device, shape = pick_device(settings.device), kind.Shape()
    network = seeded(lambda: kind(shape), settings.seed, device)
    examples, rate = Examples(scans, device, progress), settings.learning_rate
    unets = [part for part in network.modules() if isinstance(part, UNet)]
    optimisers = [optimiser for unet in unets for optimiser in muon_and_adam(unet, 2 * rate)]
    taken = {weight for unet in unets for weight in unet.parameters()}
    if others := [weight for weight in network.parameters() if weight not in taken]:
        optimisers.append(adam(others, 2 * rate))
    stage = Stage(
        name="Prior",
        optimisers=optimisers,
        loss=lambda step, rng: network.loss(examples, settings.batch_size, rng),
    )
    return Task(network=network, architecture=shape.model_dump(mode="json"), stages=[stage])
