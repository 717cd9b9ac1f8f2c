"""The projector as torch operations, for CUDA and MPS. It also runs, slowly, on CPU tensors."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, grid_sample, pad

from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.rays import locate, pixel_positions, quarter_turns, trace
from ldct_gui.runtime.devices import fitting, upload
from ldct_gui.runtime.slabs import slabs

_FEWEST_SAMPLES, _MOST_SAMPLES = 2**21, 2**26
_FREE_BYTES_PER_SAMPLE = 160
"""Four times what the back-projection takes, and the other operators take less."""


def forward(images: Tensor, geometry: Geometry) -> Tensor:
    """Joseph's samples lie on whole rows or columns, where bilinear interpolation is his."""
    sums = [
        grid_sample(images[None], places, align_corners=False)[0].sum(-1)
        for _, places in _ray_samples(geometry, images)
    ]
    length_mm = _rays(geometry, images.device)[2]
    return torch.cat(sums, dim=1).mul_(length_mm).view(len(images), geometry.views, -1)


def adjoint(sinograms: Tensor, geometry: Geometry) -> Tensor:
    size = geometry.image_size
    images = sinograms.new_zeros(1, len(sinograms), size, size)
    values = sinograms.flatten(1) * _rays(geometry, sinograms.device)[2]
    for rays, places in _ray_samples(geometry, sinograms):
        along = values[None, :, rays, None].expand(-1, -1, -1, size)
        images += torch.ops.aten.grid_sampler_2d_backward(
            along, images, places, 0, 0, False, [True, False]
        )[0]
    return images[0]


def backproject(filtered: Tensor, geometry: Geometry) -> Tensor:
    """FBP's weighted back-projection. Pixels outside the measured field are not meaningful.

    A pixel is a weighted sum of rows of a table that has a row for each ray, which `embedding_bag`
    adds up without storing the terms. All slices and quarter turns share the weights, as columns.
    """
    size, channels = geometry.image_size, geometry.channels
    turns, direction, x, cos, sin, firsts = _grid_and_views(geometry, filtered.device)
    table = pad(filtered, (1, 2)).reshape(len(filtered) * turns, -1).T.contiguous()
    convergence = geometry.convergence_per_mm * geometry.axis_pitch_mm
    arc = geometry.beam == "fan-arc"
    lanes = filtered.new_empty(size, size, len(filtered), turns)
    for rows in _chunks(size, size * len(cos), filtered.device):
        u, weight = locate(x[:, None], -x[rows, None, None], cos, sin, convergence, arc)
        at = u.add_(geometry.axis_channel + 1).nan_to_num_(0).clamp_(0, channels + 1).flatten(0, 1)
        rays, weight = at.int().add_(firsts), weight.flatten(0, 1)
        right = at.frac_().mul_(weight)
        sums = embedding_bag(rays, table[1:], mode="sum", per_sample_weights=right)
        sums += embedding_bag(rays, table, mode="sum", per_sample_weights=weight.sub_(right))
        lanes[rows] = sums.view_as(lanes[rows])
    turned = enumerate(lanes.permute(3, 2, 0, 1))
    return torch.stack([part.rot90(k * direction, (1, 2)) for k, part in turned]).sum(0)


@lru_cache(maxsize=4)
def _grid_and_views(geometry: Geometry, device: torch.device) -> tuple[Any, ...]:
    """`quarter_turns`, the pixels' places, and the cosine, sine and first row of each view."""
    turns, direction = quarter_turns(geometry)
    angles = np.array(geometry.angles_rad[: geometry.views // turns])
    parts = pixel_positions(geometry), np.cos(angles), np.sin(angles)
    firsts = upload(np.arange(len(angles)) * (geometry.channels + 3), device, torch.int32)
    return turns, direction, *(upload(part, device) for part in parts), firsts


@lru_cache(maxsize=4)
def _rays(geometry: Geometry, device: torch.device) -> list[Tensor]:
    """Each ray's first sample and its step, as `grid_sample` counts, and its path for a step."""
    steep, start, slope, length_mm = (part.ravel() for part in trace(geometry, geometry.views))
    pairs = np.array([[start, np.zeros_like(start)], [slope, np.ones_like(slope)]], float)
    first, step = np.where(steep, pairs, pairs[:, ::-1]).transpose(0, 2, 1)[:, :, None]
    parts = (2 * first + 1) / geometry.image_size - 1, 2 * step / geometry.image_size, length_mm
    return [torch.from_numpy(part.astype(np.float32, order="C")).to(device) for part in parts]


def _chunks(count: int, samples_each: int, device: torch.device) -> list[slice]:
    samples = max(fitting(device, _FREE_BYTES_PER_SAMPLE, _MOST_SAMPLES), _FEWEST_SAMPLES)
    return slabs(count, max(samples // samples_each, 1))


def _ray_samples(geometry: Geometry, stack: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """For a few views at a time: their rays, and where those cross each row or column."""
    size, channels = geometry.image_size, geometry.channels
    first, step, _ = _rays(geometry, stack.device)
    numbers = torch.arange(size, dtype=torch.float32, device=stack.device)[:, None]
    for views in _chunks(geometry.views, len(stack) * channels * size, stack.device):
        rays = slice(views.start * channels, views.stop * channels)
        yield rays, torch.addcmul(first[rays], step[rays], numbers)[None]
