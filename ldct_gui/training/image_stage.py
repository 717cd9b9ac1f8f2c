"""The training stage of an image network: its loss and its held-out score.

The estimate learns from a target. The faithful picture learns from twins: a patch, and the same
patch with the same noise and with lesions s. The two pictures should differ by s, which is known,
so this needs no clean data. For that the network may let the plain image through, but pays for
the noise that this lets in where there is no lesion.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ldct_gui.networks.neighbours import middle
from ldct_gui.networks.pictures import Pictures
from ldct_gui.networks.unet import UNet
from ldct_gui.runtime.devices import upload
from ldct_gui.runtime.sharding import whole_batch
from ldct_gui.training.optimisers import WeightEma, muon_and_adam
from ldct_gui.training.pool import Batch, Pool
from ldct_gui.training.task import Score, Stage

NOISE_REMOVED = "Held-out noise power removed (%)"
CONTRAST_KEPT = "Held-out lesion contrast kept (%)"

_SCORED_PATCHES = 320
_TWINS = 0.25
"""How many twins there are for each example."""

_CORE_WEIGHT = 20.0
FAITHFUL_WEIGHT = 0.3


class Examples(NamedTuple):
    """Made from a batch, in HU. Each of its patches may be used again after the last."""

    stacks: Tensor
    """The network's input, (examples, parts, neighbourhood, side, side). Its parts add up."""

    facts: Tensor
    target: Tensor
    """Its error is independent of the input's noise, so on average it acts as the truth."""

    known_noise: Tensor
    """A part of that noise such that `(noisy - target) * known_noise` averages its variance."""

    counted: Tensor
    weight: Tensor
    """(examples, 1, 1): evens out patches of different noise levels."""


class _Sums(NamedTuple):
    """Means over the examples' pixels."""

    faithful_loss: Tensor
    noise: Tensor
    noise_removed: Tensor
    contrast: Tensor
    contrast_kept: Tensor


def image_stage(
    pool: Pool,
    examples_of: Callable[[Batch], Examples],
    network: Callable[[Tensor, Tensor], Pictures],
    unet: UNet,
    patches: int,
    learning_rate: float,
    share: float = 1.0,
    faithful_weight: float = FAITHFUL_WEIGHT,
) -> Stage:
    """The last planes of the pool's slabs are what lesions add to each part, and their cores."""

    def loss(step: int, rng: np.random.Generator) -> Tensor:
        batch = pool.draw(patches, step, rng)
        examples = examples_of(batch)
        count, own = whole_batch(len(batch.planes), rng)
        one_in = max(round(len(batch.planes) / len(examples.stacks) / _TWINS), 1)
        factors = rng.choice((-1, 1), count) * np.exp(rng.uniform(-0.3, 0.3, count))
        factors[np.arange(count) % one_in > 0] = 0
        sums = _sums(network, batch, examples, factors[own], one_in)
        return faithful_weight * sums.faithful_loss - sums.noise_removed

    @cache
    def held_out() -> list[Batch]:
        return list(pool.held_out(_SCORED_PATCHES))

    @torch.no_grad()
    def measure() -> tuple[float, dict[str, float]]:
        each = [
            torch.stack(_sums(network, batch, examples_of(batch), np.ones(len(batch.planes)), 1))
            for batch in held_out()
        ]
        faithful, noise, removed, contrast, kept = torch.stack(each).mean(0).tolist()
        figures = {NOISE_REMOVED: 100 * removed / max(noise, 1e-12)}
        loss = faithful_weight * faithful - removed
        return loss, figures | ({CONTRAST_KEPT: 100 * kept / contrast} if contrast else {})

    average = WeightEma(list(unet.parameters()))
    # With many pieces, the held-out ones are soon outnumbered. Early scores would win only
    # because the rest of those pieces was being trained on.
    score = Score(
        measure=measure,
        weights=average,
        picks_best=pool.has_few_pieces,
        useful_above={NOISE_REMOVED: 1.0},
    )
    optimisers = [*muon_and_adam(unet, learning_rate), average]
    return Stage(name="Image", share=share, optimisers=optimisers, loss=loss, score=score)


def _sums(
    network: Callable[[Tensor, Tensor], Pictures],
    batch: Batch,
    examples: Examples,
    factors: np.ndarray,
    one_in: int,
) -> _Sums:
    """One in so many patches has a twin, whose lesions are multiplied by its factor."""
    count, parts = examples.stacks.shape[:2]
    device = batch.planes.device
    twins = upload(np.flatnonzero(factors), device, torch.int64)
    lesions = batch.planes[twins, -1 - parts : -1]
    lesions *= upload(factors[factors != 0, None, None, None, None], device)
    shown = network(
        torch.cat([examples.stacks, examples.stacks[twins] + lesions]),
        torch.cat([examples.facts, examples.facts[twins]]),
    )
    counted = examples.counted * examples.weight
    before = middle(examples.stacks.sum(1)) - examples.target
    after = shown.estimate[:count] - examples.target
    # Subtracting the input's error changes no gradient, but takes the target's noise out of the
    # curve that users watch.
    removed = ((before.square() - after.square()) * counted).mean()

    grainy, revealed = shown.parts()
    faithful = grainy + revealed
    response, signal = faithful[count:] - faithful[twins], middle(lesions.sum(1))
    cores = middle(batch.planes[twins, -1]) * counted[twins] * (one_in / batch.counted.numel())
    lost = ((response - signal).square() * cores).sum()
    let_in = (revealed[:count].square() * counted).mean()
    return _Sums(
        faithful_loss=_CORE_WEIGHT * lost + let_in,
        noise=(before * examples.known_noise * counted).mean(),
        noise_removed=removed,
        contrast=(signal.abs() * cores).sum(),
        contrast_kept=(response * signal.sign() * cores).sum(),
    )
