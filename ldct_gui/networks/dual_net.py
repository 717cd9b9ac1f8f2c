"""The dual-domain network: a sinogram network, FBP, and an image network over nearby slices."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ldct_gui.core.geometry import Geometry
from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan, slice_heights_mm
from ldct_gui.core.volume import AIR_HU, attenuation_of
from ldct_gui.networks.counts import CountBatch, count_batch
from ldct_gui.networks.grain import Grain, Shares, caution_for, thinness_for
from ldct_gui.networks.neighbours import (
    REACH,
    Neighbourhood,
    brightness,
    middle,
    neighbourhood,
    others,
    softsign,
)
from ldct_gui.networks.pictures import ImageStageConfig, Pictures
from ldct_gui.networks.sinogram_net import SinogramConfig, SinogramNet, Widths
from ldct_gui.networks.unet import UNet
from ldct_gui.physics.fbp import fbp_plan, water_level
from ldct_gui.physics.smoothing import blurred, box_mean
from ldct_gui.physics.tensors import fbp
from ldct_gui.runtime.batches import batches, side_by_side
from ldct_gui.runtime.devices import upload

_SOFT_OVER_LOCAL = 0.85
"""The noise under a soft kernel, over the `local_noise`."""

_SHARES = Shares(
    usual=0.33, cautious=0.56, own_on_thin=0.27, neighbours_on_thin=0.62, clear=(2.9, 3.8)
)
_GRAIN_BLUR, _PLAIN_BLUR = 0.28, 0.42
_TISSUE_HU = -300
_TOGETHER = 8
"""As many slices as fill the widest back-projection with their two images."""


class DualConfig(ImageStageConfig, frozen=True):
    sinogram_widths: Widths = (16, 32)
    image_widths: Widths = (32, 64, 96)


class DualNet(nn.Module):
    def __init__(self, config: DualConfig) -> None:
        super().__init__()
        self.sinogram = SinogramNet(SinogramConfig(widths=config.sinogram_widths))
        self.image = UNet(4 * REACH + 5, config.image_widths, outputs=2)
        self.lesion_aware = config.lesion_aware
        self.has_one_level = len(config.sinogram_widths) == 1

    def forward(self, stacks: Tensor, facts: Tensor) -> Pictures:
        """The image stage: the middle slices of (batch, 2, neighbourhood, rows, columns) in HU.

        The first image is the FBP of the sinogram stage's output, and the second the FBP of what
        that stage removed: mostly noise, which shows its local level and direction, but also fine
        detail. `facts` ends with each one's `ray_spacing` and its neighbours' closeness.
        """
        smooth, rest = stacks.unbind(1)
        spacing, near = facts[:, -2:, None, None].unbind(1)
        centre = middle(smooth)
        noise = local_noise(middle(rest))[:, None]
        present = (near > 0)[:, None]
        parts = [
            (centre - box_mean(centre))[:, None],
            others(smooth).sub_(centre[:, None]).mul_(present),
            middle(rest)[:, None] * 0.5,
            others(rest).mul_(present * 0.5),
        ]
        detail = softsign(torch.cat(parts, dim=1).div_(noise), 8)
        context = [
            noise.log().sub_(3.4),
            brightness(centre)[:, None],
            (2 * near - 1)[:, None].expand_as(noise),
        ]
        change, suspicion = self.image(detail, *context).unbind(1)
        tissue = (centre[:, ::4, ::4] > _TISSUE_HU) + 1e-3
        typical = (noise[:, 0, ::4, ::4] * tissue).sum((1, 2), True) / tissue.sum((1, 2), True)
        soft = _SOFT_OVER_LOCAL * typical
        grain = Grain(
            shares=_SHARES,
            blurs=[_GRAIN_BLUR * spacing**2] * 2,
            noise_hu=soft,
            caution=caution_for(soft, near, _SHARES, self.lesion_aware),
            thinness=thinness_for(near),
        )
        noisy = smooth[:, REACH - 1 : REACH + 2] + rest[:, REACH - 1 : REACH + 2]
        plain = blurred(noisy[:, 1], (_PLAIN_BLUR * spacing**2).clamp_(max=2 / 3))
        estimate = torch.addcmul(centre, noise[:, 0], change)
        calm = centre
        if self.has_one_level:
            # Such a sinogram network leaves more noise, so only its image's coarse part is used.
            calm = box_mean(centre - estimate.detach(), 5).add_(estimate.detach())
        return Pictures(estimate, suspicion, plain, noisy, calm, grain)


def ray_spacing(geometry: Geometry) -> float:
    """The distance between rays at the axis, in pixels."""
    return geometry.axis_pitch_mm / geometry.pixel_mm


def local_noise(rest: Tensor) -> Tensor:
    """About the SD of the noise around each pixel that matters to the network, in HU."""
    return box_mean(box_mean(rest.square(), 9), 9).add_(4).sqrt_().mul_(0.5)


def first_stage(
    network: DualNet, scan: Scan, rays: CountBatch, water_per_mm: float, progress: Progress
) -> tuple[Tensor, Tensor]:
    """The restored line integrals, and `smooth` and `rest` stacked as (2, slices, size, size)."""
    both = network.sinogram.whole(rays, progress, with_removed=True)
    images = fbp(both.flatten(0, 1), scan.geometry).mul_(1000 / water_per_mm).unflatten(0, (2, -1))
    images[0] += AIR_HU
    return both[0], images


def reconstructor(
    network: DualNet, scan: Scan, textures: Sequence[float], progress: Progress
) -> Callable[[slice], np.ndarray]:
    """A function from slices to their images at each texture.

    Asked in order, it treats each sinogram once.
    """
    device, water = next(network.parameters()).device, water_level(scan)
    heights_mm, spacing = slice_heights_mm(scan), ray_spacing(scan.geometry)
    field = torch.from_numpy(fbp_plan(scan.geometry, "ramp", 1.0).field).to(device)
    ready: dict[int, Tensor] = {}

    def prepare(run: slice) -> None:
        part = scan.select(run)
        _, planes = first_stage(network, part, count_batch(part, device), water, progress)
        ready.update(enumerate(planes.unbind(1), run.start))

    def finish(around: list[Neighbourhood]) -> np.ndarray:
        progress.check()
        planes = torch.stack([ready[index] for one in around for index in one.slices], dim=1)
        stacks = planes.unflatten(1, (-1, 2 * REACH + 1)).transpose(0, 1)
        facts = upload([(spacing, one.closeness) for one in around], device)
        refined = network(stacks, facts).at(textures)
        return scan.calibrate(attenuation_of(refined, water).mul_(field).cpu().numpy())

    def images(slices: slice) -> np.ndarray:
        around = [neighbourhood(index, heights_mm) for index in range(len(scan))[slices]]
        needed = {index for one in around for index in one.slices}
        for index in ready.keys() - needed:
            del ready[index]
        missing = sorted(needed - ready.keys()) or [0, -1]
        for run in batches(slice(missing[0], missing[-1] + 1), device, _TOGETHER):
            prepare(run)
        groups = [around[batch] for batch in batches(slice(0, len(around)), device)]
        return np.concatenate(side_by_side(finish, groups), axis=1)

    return images
