"""The network for images whose projections are not at hand."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ldct_gui.core.progress import Progress
from ldct_gui.core.scale import HuScale
from ldct_gui.core.volume import Volume
from ldct_gui.learning.batches import batches, side_by_side
from ldct_gui.learning.pool import middle
from ldct_gui.learning.sinogram_net import Widths
from ldct_gui.learning.smoothing import box_mean
from ldct_gui.learning.stacks import REACH, brightness, closeness, neighbourhood, others, soften
from ldct_gui.learning.unet import UNet
from ldct_gui.learning.weights import Architecture
from ldct_gui.physics.texture import measure_texture

KEPT_NOISE = 0.25
"""The share of the noise's amplitude that stays, so that the texture is that of a higher dose."""


class ImageShape(Architecture, frozen=True):
    widths: Widths = (32, 64, 96)


class ImageNet(nn.Module):
    """Estimates the noise-free image. Its change is in units of the noise, and fades with it."""

    def __init__(self, shape: ImageShape) -> None:
        super().__init__()
        self.unet = UNet(2 * REACH + 7, shape.widths)

    def forward(self, stack: Tensor, facts: Tensor) -> Tensor:
        """The middle slices of (batch, neighbourhood, rows, columns), in HU.

        `facts` holds each one's `noise_facts` and its neighbours' closeness.
        """
        centre = middle(stack)
        sd, frequency, correlation, near = facts[:, :, None, None, None].unbind(1)
        present = near > 0
        smooth = box_mean(centre)
        parts = [(centre - smooth)[:, None], (smooth - box_mean(smooth, 9))[:, None]]
        parts.append(others(stack).sub_(smooth[:, None]).mul_(present))
        detail = soften(torch.cat(parts, dim=1).div_(sd + 1e-3), 12)
        constants = [
            (sd + 1).log() - math.log(30),
            frequency * 10 - 2.3,
            correlation * present * 2,
            2 * near - 1,
        ]
        context = torch.cat(constants, dim=1).expand(-1, -1, *centre.shape[1:])
        change = self.unet(detail, brightness(centre)[:, None], context)
        return torch.addcmul(centre, sd[:, 0], change[:, 0])


def noise_facts(hu: np.ndarray, index: int, slice_mm: float | None) -> list[float]:
    """SD, mean frequency and correlation across slices of the noise in one slice of a stack."""
    neighbour = neighbourhood(index, len(hu), slice_mm)[REACH + 1]
    texture = measure_texture(hu[index], None if neighbour == index else hu[neighbour])
    return [texture.sd, texture.frequency, texture.across_slices]


def reconstructor(
    network: ImageNet, images: Volume, floor_hu: float, progress: Progress
) -> Callable[[slice], np.ndarray]:
    """A function from slices to their denoised images. Noise below `floor_hu` stays."""
    device, scale = next(network.parameters()).device, HuScale(images)
    near = closeness(len(images), images.slice_mm)

    def denoised(batch: slice) -> np.ndarray:
        progress.check()
        around = [neighbourhood(i, len(images), images.slice_mm) for i in range(len(images))[batch]]
        stacks = scale.to_hu(images.values[np.array(around)])
        spacing_mm = images.slice_mm if near else None
        facts = np.array([[*noise_facts(one, REACH, spacing_mm), near] for one in stacks], "f4")
        kept = np.clip(floor_hu / np.maximum(facts[:, :1, None], 1e-6), KEPT_NOISE, 1)
        clean = network(*(torch.from_numpy(part).to(device) for part in (stacks, facts)))
        change = (clean.cpu().numpy() - stacks[:, REACH]) * ((1 - kept) / scale.factor)
        return images.values[batch] + change

    return lambda slices: np.concatenate(side_by_side(denoised, batches(slices, device)))
