"""Local means of stacks of planes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ldct_gui.physics.noise import NEIGHBOURHOOD


def box_mean(planes: Tensor, side: int = NEIGHBOURHOOD) -> Tensor:
    """The mean over a square around each element of (batch, rows, columns)."""
    total = pad(planes[:, None], (side // 2,) * 4, mode="replicate")[:, 0]
    for axis in (1, 2):
        total = _run_sums(total, axis, side)
    return total.div_(side * side)


def _run_sums(values: Tensor, axis: int, run: int) -> Tensor:
    """The sum of each `run` neighbours along the axis, by doubling shorter runs."""
    if run == 1:
        return values
    half, count = run // 2, values.shape[axis] - run + 1
    halves = _run_sums(values, axis, half)
    total = halves.narrow(axis, 0, count) + halves.narrow(axis, half, count)
    return total.add_(values.narrow(axis, run - 1, count)) if run % 2 else total


def blurred(planes: Tensor, variance: Tensor | float) -> Tensor:
    """(batch, rows, columns) under a blur of three taps along each axis.

    Its variance is in pixels squared, at most 2/3, and may be (batch, 1, 1).
    """
    total = pad(planes[:, None], (1,) * 4, mode="replicate")[:, 0]
    for axis in (1, 2):
        before, own, after = (total.narrow(axis, first, planes.shape[axis]) for first in range(3))
        total = torch.lerp(own, (before + after).mul_(0.5), variance)
    return total


def wide_mean(planes: Tensor) -> Tensor:
    """A blur with an SD of two pixels."""
    return box_mean(box_mean(planes, 5), 5)


def roughness_of(images: Tensor) -> float:
    """About the SD of the fine detail, from its upper quartile, so that edges hardly count."""
    detail = (images - box_mean(images)).abs().cpu().numpy()
    return float(np.quantile(detail, 0.75)) / 1.15


FBP_BLUR = 0.33
"""About the variance of FBP's blur. Priors are about the object, so examples have it undone."""


def sharpened(images: Tensor, variance: float) -> Tensor:
    """Undo a slight blur of that variance, in pixels squared. A negative variance blurs."""
    return images.lerp(box_mean(images, 3), -1.5 * variance)
