"""What the image networks share: neighbouring slices and soft limits."""

import torch
from torch import Tensor

REACH = 2
"""How many slices on each side the image networks look at."""

_FARTHEST_NEIGHBOUR_MM = 7.5


def neighbourhood(index: int, count: int, slice_mm: float | None) -> list[int]:
    """The slices around `index`, itself in the middle.

    Beyond the ends they are mirrored. Without near neighbours, the slice stands in for them.
    """
    if not closeness(count, slice_mm):
        return [index] * (2 * REACH + 1)

    def stand_in(step: int) -> int:
        side = 1 if step > 0 else -1
        return next(index + k for k in (step, -step, side, -side) if 0 <= index + k < count)

    return [stand_in(step) for step in range(-REACH, REACH + 1)]


def closeness(count: int, slice_mm: float | None) -> float:
    """How much a slice's neighbours can tell about it, from 0 for nothing to nearly 2."""
    if count < 2 or not slice_mm or abs(slice_mm) > _FARTHEST_NEIGHBOUR_MM:
        return 0.0
    return 2 / (1 + max(abs(slice_mm), 0.5))


def others(stack: Tensor) -> Tensor:
    """All but the middle slice of (batch, slices, rows, columns)."""
    return torch.cat([stack[:, :REACH], stack[:, REACH + 1 :]], dim=1)


def soften(values: Tensor, limit: float) -> Tensor:
    """Leave small values as they are and bend large ones towards `limit`, in place."""
    return values.div_(values.abs().mul_(1 / limit).add_(1))


def brightness(hu: Tensor) -> Tensor:
    """CT numbers as a network input: fine steps in soft tissue, coarse ones in lung and bone."""
    return hu.mul(1 / 250).tanh_().add_(hu.clamp(-1100, 2000), alpha=1 / 1000)
