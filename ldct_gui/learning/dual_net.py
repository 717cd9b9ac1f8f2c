"""The dual-domain network: a sinogram network, FBP, and an image network over nearby slices."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan
from ldct_gui.core.volume import AIR_HU
from ldct_gui.learning.batches import batches, side_by_side
from ldct_gui.learning.pool import middle
from ldct_gui.learning.rays import Measured, measured
from ldct_gui.learning.sinogram_net import SinogramNet, SinogramShape, Widths
from ldct_gui.learning.smoothing import box_mean
from ldct_gui.learning.stacks import REACH, brightness, closeness, neighbourhood, others, soften
from ldct_gui.learning.unet import UNet
from ldct_gui.learning.weights import Architecture
from ldct_gui.physics.fbp import fbp_plan, water_level
from ldct_gui.physics.tensors import fbp


class DualShape(Architecture, frozen=True):
    sinogram_widths: Widths = (16, 32)
    image_widths: Widths = (32, 64, 96)


class DualNet(nn.Module):
    def __init__(self, shape: DualShape) -> None:
        super().__init__()
        self.sinogram = SinogramNet(SinogramShape(widths=shape.sinogram_widths))
        self.image = UNet(4 * REACH + 5, shape.image_widths)

    def refine(self, smooth: Tensor, rest: Tensor, near: Tensor) -> Tensor:
        """The image stage: the middle slices of (batch, neighbourhood, rows, columns) in HU.

        `smooth` is the FBP of the sinogram stage's output, and `rest` the FBP of what that stage
        removed: mostly noise, which shows its local level and direction, but also fine detail.
        `near` is the closeness of each batch element's neighbours.
        """
        centre = middle(smooth)
        noise = local_noise(middle(rest))[:, None]
        present = (near > 0)[:, None, None, None]
        parts = [
            (centre - box_mean(centre))[:, None],
            others(smooth).sub_(centre[:, None]).mul_(present),
            middle(rest)[:, None] * 0.5,
            others(rest).mul_(present * 0.5),
        ]
        detail = soften(torch.cat(parts, dim=1).div_(noise), 8)
        context = [
            noise.log().sub_(3.4),
            brightness(centre)[:, None],
            (2 * near - 1)[:, None, None, None].expand_as(noise),
        ]
        return torch.addcmul(centre, noise[:, 0], self.image(detail, *context)[:, 0])


def local_noise(rest: Tensor) -> Tensor:
    """About the SD of the noise around each pixel that matters to the network, in HU."""
    return box_mean(box_mean(rest.square(), 9), 9).add_(4).sqrt_().mul_(0.5)


def restore_rays(network: DualNet, rays: Measured, progress: Progress) -> Tensor:
    """The sinogram stage on whole slices."""
    incident, estimates = rays.incident.expand_as(rays.counts), []
    for one in batches(slice(0, len(rays.counts)), rays.counts.device):
        progress.check()
        estimates.append(
            network.sinogram.whole(rays.counts[one], incident[one], rays.electronic_variance)
        )
    return torch.cat(estimates)


def first_stage(
    network: DualNet, scan: Scan, rays: Measured, water_per_mm: float, progress: Progress
) -> tuple[Tensor, Tensor]:
    """The restored line integrals, and `smooth` and `rest` stacked as (2, slices, size, size)."""
    restored = restore_rays(network, rays, progress)
    both = torch.cat([restored, rays.line_integrals().sub_(restored)])
    images = fbp(both, scan.geometry).mul_(1000 / water_per_mm).unflatten(0, (2, -1))
    images[0] += AIR_HU
    return restored, images


def reconstructor(
    network: DualNet, scan: Scan, contrast: float, progress: Progress
) -> Callable[[slice], np.ndarray]:
    """A function from slices to their images. Asked in order, it treats each sinogram once.

    Least squared error flattens faint lesions. FBP has little noise at their scale, so the share
    `contrast` of the coarse part of what the network removed is put back.
    """
    device, water = next(network.parameters()).device, water_level(scan)
    near = torch.tensor([closeness(len(scan), scan.slice_mm)], device=device)
    plan = fbp_plan(scan.geometry, "ramp", 1.0)
    field, together = torch.from_numpy(plan.field).to(device), plan.projector.at_once // 2
    ready: dict[int, Tensor] = {}

    def prepare(run: slice) -> None:
        part = scan.select(run)
        _, planes = first_stage(network, part, measured(part, device), water, progress)
        ready.update(enumerate(planes.unbind(1), run.start))

    def finish(around: list[list[int]]) -> np.ndarray:
        progress.check()
        planes = torch.stack([ready[index] for indices in around for index in indices])
        smooth, rest = planes.unflatten(0, (-1, 2 * REACH + 1)).unbind(2)
        refined = network.refine(smooth, rest, near.expand(len(smooth)))
        removed = middle(smooth) + middle(rest) - refined
        refined.add_(box_mean(box_mean(box_mean(removed, 5), 5), 3), alpha=contrast)
        return scan.calibrate(refined.sub_(AIR_HU).mul_(field).mul_(water / 1000).cpu().numpy())

    def images(slices: slice) -> np.ndarray:
        around = [neighbourhood(i, len(scan), scan.slice_mm) for i in range(len(scan))[slices]]
        needed = {index for indices in around for index in indices}
        for index in ready.keys() - needed:
            del ready[index]
        missing = sorted(needed - ready.keys()) or [0, -1]
        side_by_side(prepare, batches(slice(missing[0], missing[-1] + 1), device, together))
        groups = [around[batch] for batch in batches(slice(0, len(around)), device)]
        return np.concatenate(side_by_side(finish, groups))

    return images
