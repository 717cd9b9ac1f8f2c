"""The training stage of an image network: its loss and its held-out score."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ldct_gui.learning.optimisers import Average, muon_and_adam
from ldct_gui.learning.pool import Batch, Pool
from ldct_gui.learning.task import Score, Stage
from ldct_gui.learning.unet import UNet

_SCORED_PATCHES = 320


class Attempt(NamedTuple):
    """A network's work on a batch; each part is (patches, side, side), in HU."""

    noisy: Tensor
    output: Tensor
    target: Tensor
    """Its error is independent of the noise in `noisy`, so on average it acts as the truth."""

    known_noise: Tensor
    """A part of that noise such that `(noisy - target) * known_noise` averages its variance."""

    counted: Tensor
    weight: Tensor
    """(patches, 1, 1): evens out patches of different noise levels."""


def image_stage(
    pool: Pool,
    attempt: Callable[[Batch], Attempt],
    patches: int,
    network: UNet,
    learning_rate: float,
    share: float = 1.0,
) -> Stage:
    def loss(step: int, rng: np.random.Generator) -> Tensor:
        tried = attempt(pool.draw(patches, step, rng))
        gain = (tried.output - tried.target).square() - (tried.noisy - tried.target).square()
        # Subtracting the input's error changes no gradient, but takes the target's noise out of
        # the curve that users watch.
        return (gain * tried.counted * tried.weight).mean()

    @cache
    def held_out() -> list[Batch]:
        return list(pool.held_out(_SCORED_PATCHES))

    @torch.no_grad()
    def noise_removed() -> float:
        removed = present = 0.0
        for tried in map(attempt, held_out()):
            before, after = tried.noisy - tried.target, tried.output - tried.target
            counted = tried.counted * tried.weight
            removed += ((before.square() - after.square()) * counted).sum().item()
            present += (before * tried.known_noise * counted).sum().item()
        return 100 * removed / max(present, 1e-12)

    average = Average(list(network.parameters()))
    score = Score(
        name="Held-out noise power removed (%)",
        measure=noise_removed,
        weights=average,
        useful_above=1.0,
    )
    optimisers = [*muon_and_adam(network, learning_rate), average]
    return Stage(name="Image", share=share, optimisers=optimisers, loss=loss, score=score)
