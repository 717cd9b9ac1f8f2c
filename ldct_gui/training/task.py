"""What a method hands to the training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn

from ldct_gui.training.optimisers import WeightEma


@dataclass(frozen=True, kw_only=True)
class Score:
    """A measure on data that the loss never sees."""

    measure: Callable[[], tuple[float, dict[str, float]]]
    """Gives the held-out loss, and figures for the user by name."""

    weights: WeightEma
    """The score is that of these averaged weights."""

    picks_best: bool
    """Whether the stage ends with the weights of the lowest held-out loss, or with the last."""

    useful_above: dict[str, float]
    """A model with a figure of no more than this is no better than its input."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A part of the training with its own loss and its own learning-rate schedule."""

    name: str
    share: float = 1.0
    """Of the time or the steps; the stages' shares add up to one."""

    optimisers: Sequence[torch.optim.Optimizer]
    loss: Callable[[int, np.random.Generator], Tensor]
    """The loss of one batch, given the step's number within the stage and its own generator."""

    score: Score | None = None
    gradient_limit: float = 1.0
    """A longer gradient is shortened to this norm."""


@dataclass(frozen=True, kw_only=True)
class Task:
    network: nn.Module
    architecture: dict[str, JsonValue]
    stages: Sequence[Stage]
    remarks: str = ""
    """What the model's card should say about how it was trained."""
