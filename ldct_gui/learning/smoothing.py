"""Local means of stacks of planes."""

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from ldct_gui.physics.noise import NEIGHBOURHOOD


def box_mean(planes: Tensor, side: int = NEIGHBOURHOOD) -> Tensor:
    """The mean over a square around each element of (batch, rows, columns)."""
    total = pad(planes[:, None], (side // 2,) * 4, mode="replicate")[:, 0]
    for axis in (1, 2):
        shifted = [total.narrow(axis, first, planes.shape[axis]) for first in range(side)]
        total = shifted[0] + shifted[1]
        for other in shifted[2:]:
            total += other
    return total.div_(side * side)


def roughness_of(images: Tensor) -> float:
    """About the SD of the fine detail, from its upper quartile, so that edges hardly count."""
    detail = (images - box_mean(images)).abs().cpu().numpy()
    return float(np.quantile(detail, 0.75)) / 1.15
