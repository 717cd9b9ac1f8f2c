"""The projector as torch operations, for CUDA and MPS. It also runs, slowly, on CPU tensors."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.rays import locate, pixel_positions, trace

_SAMPLES_AT_ONCE = 2**26


def forward(images: Tensor, geometry: Geometry) -> Tensor:
    planes = pad(torch.stack([images.mT, images], dim=1), (1, 2)).flatten(1)
    sums = [
        (planes[:, at] * left + planes[:, at + 1] * right).sum(-1)
        for _, at, left, right in _ray_samples(geometry, images)
    ]
    return torch.cat(sums, dim=1)


def adjoint(sinograms: Tensor, geometry: Geometry) -> Tensor:
    size = geometry.image_size
    planes = sinograms.new_zeros(len(sinograms), 2 * size * (size + 3))
    for views, at, left, right in _ray_samples(geometry, sinograms):
        values = sinograms[:, views, :, None]
        planes.index_add_(1, at.flatten(), (values * left).flatten(1))
        planes.index_add_(1, at.flatten() + 1, (values * right).flatten(1))
    transposed, upright = planes.view(-1, 2, size, size + 3)[..., 1:-2].unbind(1)
    return upright + transposed.mT


def backproject(filtered: Tensor, geometry: Geometry) -> Tensor:
    """FBP's weighted back-projection. Pixels outside the measured field are not meaningful."""
    size, rows = geometry.image_size, filtered.transpose(0, 1)[:, :, None]
    x, cos, sin = _grid_and_views(geometry, filtered.device)
    convergence = geometry.convergence_per_mm * geometry.axis_pitch_mm
    images = filtered.new_zeros(len(filtered), size, size)
    for views in _few_views(geometry, len(filtered) * size * size):
        arc = geometry.beam == "fan-arc"
        u, weight = locate(x, -x[:, None], cos[views], sin[views], convergence, arc)
        across = (u + geometry.detector_offset_channels).mul_(2 / geometry.channels).nan_to_num_(2)
        places = pad(across.clamp_(-2, 2)[..., None], (0, 1))
        images += grid_sample(rows[views], places, align_corners=False).mul_(weight[:, None]).sum(0)
    return images


@lru_cache(maxsize=4)
def _grid_and_views(geometry: Geometry, device: torch.device) -> list[Tensor]:
    angles = np.array(geometry.angles_rad)[:, None, None]
    parts = pixel_positions(geometry), np.cos(angles), np.sin(angles)
    return [torch.tensor(part, dtype=torch.float32, device=device) for part in parts]


@lru_cache(maxsize=4)
def _rays(geometry: Geometry, device: torch.device) -> list[Tensor]:
    return [
        torch.from_numpy(part).to(device)[..., None] for part in trace(geometry, geometry.views)
    ]


def _few_views(geometry: Geometry, samples_per_view: int) -> Iterator[slice]:
    step = max(_SAMPLES_AT_ONCE // samples_per_view, 1)
    return (slice(first, first + step) for first in range(0, geometry.views, step))


def _ray_samples(
    geometry: Geometry, stack: Tensor
) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
    """For a few views at a time: each ray's left pixel in each row, and both pixels' weights."""
    size = geometry.image_size
    steep, start, slope, length = _rays(geometry, stack.device)
    rows = torch.arange(size, device=stack.device)
    for views in _few_views(geometry, len(stack) * geometry.channels * size):
        column = (start[views] + 1 + slope[views] * rows).clamp(0, size + 1)
        right = column.frac() * length[views]
        at = (steep[views] * size + rows) * (size + 3) + column.long()
        yield views, at, length[views] - right, right
