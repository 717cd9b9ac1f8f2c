"""Training the dual-domain network, one stage after the other, with or without clean data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from pydantic import JsonValue
from scipy.ndimage import gaussian_filter
from torch import Tensor

from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan, slice_heights_mm
from ldct_gui.core.training import TrainingSettings
from ldct_gui.core.volume import AIR_HU, BODY_HU
from ldct_gui.networks.counts import CountBatch, count_batch
from ldct_gui.networks.dual_net import DualConfig, DualNet, first_stage, ray_spacing
from ldct_gui.networks.neighbours import REACH, middle
from ldct_gui.networks.weights import config_from, init_network
from ldct_gui.physics.fbp import water_level
from ldct_gui.physics.smoothing import box_mean
from ldct_gui.physics.tensors import fbp, forward
from ldct_gui.runtime.devices import pick_device, set_aside, upload
from ldct_gui.simulation.phantoms.lesions import voxels_of
from ldct_gui.training.image_stage import FAITHFUL_WEIGHT, Examples, image_stage
from ldct_gui.training.insertion import random_lesions
from ldct_gui.training.optimisers import muon_and_adam
from ldct_gui.training.pool import Batch, Pool, Slab, pieces
from ldct_gui.training.ray_patches import RayPatches
from ldct_gui.training.recorruption import R2R_ALPHA, second_sample, view_group_for
from ldct_gui.training.task import Stage, Task

_SINOGRAM_SHARE = 0.12
_FAITHFUL_WEIGHT_WITH_TEACHER = 0.06
"""A student starts out knowing lesions, and the estimate's gradients are smaller."""

_KEPT_PIECES = 8
_PROBE = 0.15
"""The multiple of z with which the sinogram stage's slope is measured. With a larger one its
curvature would tell the image stage which part of the noise is z."""

_SOFT_OVER_REST = 0.42
"""The noise of a soft kernel, over that of what the sinogram stage removes."""

type Teacher = Callable[[Scan], np.ndarray]
"""Gives images in HU that stand in for those of a scan's partner, as in distillation."""


def dual_task(
    scans: Sequence[Scan],
    settings: TrainingSettings,
    progress: Progress,
    architecture: Mapping[str, JsonValue],
    teacher: Teacher | None = None,
) -> Task:
    device = pick_device(settings.device)
    config = config_from(DualConfig, {**architecture, "lesion_aware": True})
    network = init_network(lambda: DualNet(config), settings.seed, device)
    unpaired = [scan for scan in scans if scan.high_dose is None]
    checked = unpaired[:: len(unpaired) // 8 + 1]
    view_group = view_group_for(progress.track(checked, "Checking the noise"))
    scans = [
        replace(scan, water_per_mm=water_level(scan)) for scan in progress.track(scans, "Preparing")
    ]
    data = _Data(network, scans, view_group, teacher, settings, progress)
    rate, pairs = settings.learning_rate, max(settings.batch_size // 2, 1)
    stages = [
        Stage(
            name="Sinogram",
            share=_SINOGRAM_SHARE,
            optimisers=muon_and_adam(network.sinogram.unet, 2 * rate),
            loss=lambda step, rng: data.sinogram_loss(pairs, rng),
        ),
        image_stage(
            Pool(data.pieces, data.slab, settings.seed, device, complete=bool(teacher)),
            data.examples,
            network,
            network.image,
            pairs if unpaired else settings.batch_size,
            rate,
            1 - _SINOGRAM_SHARE,
            _FAITHFUL_WEIGHT_WITH_TEACHER if teacher else FAITHFUL_WEIGHT,
        ),
    ]
    note = "The noise is correlated or differs from its model, so training split the views."
    return Task(
        network=network,
        architecture=config.model_dump(mode="json"),
        stages=stages,
        remarks=note if view_group else "",
    )


class _Data:
    """Makes inputs and targets: from a high-dose partner where there is one, else by recorruption.

    Each recorrupted patch is used twice, with z and with -z. The target's own large noise then
    cancels in the gradient. `view_group` is 0 when z comes from the noise model.
    """

    def __init__(
        self,
        network: DualNet,
        scans: Sequence[Scan],
        view_group: int,
        teacher: Teacher | None,
        settings: TrainingSettings,
        progress: Progress,
    ) -> None:
        self.network, self.view_group, self.progress = network, view_group, progress
        self.teacher, self.device = teacher, pick_device(settings.device)
        self.rays = RayPatches(scans, self.device)
        self.recorrupts = any(scan.high_dose is None for scan in scans)
        self.pieces = pieces(scans, settings.seed)
        self.kept: dict[int, list[Tensor]] = {}

    def sinogram_loss(self, pairs: int, rng: np.random.Generator) -> Tensor:
        """The Poisson deviance of the target counts. Being linear in them, it has no log bias."""
        rays, high_dose = self.rays.draw(pairs if self.recorrupts else 2 * pairs, rng)
        paired = high_dose.isfinite()
        level = box_mean(rays.counts, 7).clamp_(min=1)
        target = torch.where(paired, rays.incident * torch.exp(-high_dose), rays.counts)
        noise = torch.zeros_like(level)
        if self.recorrupts:
            expected = box_mean(rays.counts, 3).clamp_(min=1)
            noise = second_sample(rays, expected, self.view_group, rng) * ~paired
            noise = torch.cat([noise, -noise])
            target, level, *both = (torch.cat([part, part]) for part in (target, level, *rays))
            rays = CountBatch(*both)
        noisy = rays._replace(counts=rays.counts + R2R_ALPHA * noise)
        shift = self.network.sinogram(*noisy) - torch.log(rays.incident / level)
        deviance = (target - noise / R2R_ALPHA) * shift + level * torch.expm1(-shift)
        return (deviance * level.rsqrt()).mean() * 30

    def slab(self, piece: int, rng: np.random.Generator) -> Slab:
        """Planes: smooth, rest, target, what a z / a adds to smooth and to the sum, and lesions."""
        scan = self.pieces[piece]
        rays = count_batch(scan, self.device)
        restored, planes = self._fixed_or_kept(piece)
        shifts = torch.zeros_like(planes[:2])
        if scan.high_dose is None:
            expected = rays.incident * torch.exp(-restored)
            noise = second_sample(rays, expected, self.view_group, rng)
            noisier = rays._replace(counts=rays.counts + _PROBE * noise)
            moved = self.network.sinogram.whole(noisier, self.progress)[0].sub_(restored) / _PROBE
            shifts[0], shifts[1] = self._image(scan, moved), self._image(scan, -noise / expected)
        lesions = self._lesions(scan, rays, restored, planes[:2, len(scan) // 2], rng)
        facts = upload([[scan.high_dose is not None, ray_spacing(scan.geometry)]], self.device)
        return Slab(
            torch.cat([planes, shifts, lesions]),
            facts.expand(len(scan), -1),
            slice_heights_mm(scan),
        )

    def _lesions(
        self,
        scan: Scan,
        rays: CountBatch,
        restored: Tensor,
        images: Tensor,
        rng: np.random.Generator,
    ) -> Tensor:
        """What lesions add to smooth and to rest when every ray keeps its noise; their cores."""
        smooth, rest = images.cpu().numpy()
        in_body = rest[smooth > BODY_HU]
        noise_hu = _SOFT_OVER_REST * 1.48 * float(np.median(abs(in_body))) if in_body.size else 0.0
        voxels = voxels_of(scan, smooth.shape, scan.geometry.pixel_mm)
        element = min(max(ray_spacing(scan.geometry), 1), 2.5)
        hu, cores = random_lesions(smooth, voxels, element, noise_hu, rng)
        # Real lesions are not made of pixels, whose edges the projector blurs.
        hu += np.float32(rng.uniform(0, 0.8)) * (hu - gaussian_filter(hu, 0.8, axes=(1, 2)))
        added = forward(upload(hu * (water_level(scan) / 1000), self.device), scan.geometry)
        weakened = rays._replace(counts=rays.counts * torch.exp(-added))
        moved = self.network.sinogram.whole(weakened, self.progress)[0].sub_(restored)
        parts = self._image(scan, torch.cat([moved, added - moved])).unflatten(0, (2, -1))
        return torch.cat([parts, upload(cores[None], self.device)])

    def examples(self, batch: Batch) -> Examples:
        planes, facts, counted = batch.planes[:, :5], batch.facts, batch.counted
        amount = planes.new_full((len(planes), 2 * REACH + 1, 1, 1), R2R_ALPHA)
        if self.recorrupts:
            planes, facts, counted = (torch.cat([part, part]) for part in (planes, facts, counted))
            # Neighbours get noise too, or the network would learn from the contrast in noise
            # between them and the middle. Their z is reversed only if it is correlated with its.
            reverse = amount.clone()
            reverse[:, slice(None) if self.view_group else REACH] *= -1
            amount = torch.cat([amount, reverse])
        smooth, rest, target, smooth_shift, noise = planes.unbind(1)
        level = middle(rest).square().mean((1, 2), keepdim=True).sqrt().clamp(min=5)
        smooth, rest = smooth + amount * smooth_shift, rest + amount * (noise - smooth_shift)
        noisy, added = middle(smooth + rest), middle(amount * noise)
        target = middle(target) - added / R2R_ALPHA**2
        return Examples(
            stacks=torch.stack([smooth, rest], dim=1),
            facts=facts,
            target=target,
            known_noise=torch.where(facts[:, :1, None] > 0, noisy - target, added),
            counted=counted,
            weight=1 / (60 * level),
        )

    def _fixed_or_kept(self, piece: int) -> Sequence[Tensor]:
        if len(self.pieces) > _KEPT_PIECES:
            return self._fixed(piece)
        if piece not in self.kept:
            self.kept[piece] = [set_aside(part) for part in self._fixed(piece)]
        return self.kept[piece]

    def _fixed(self, piece: int) -> tuple[Tensor, Tensor]:
        """The restored line integrals, and the planes that don't depend on z."""
        scan = self.pieces[piece]
        rays = count_batch(scan, self.device)
        restored, planes = first_stage(self.network, scan, rays, water_level(scan), self.progress)
        if scan.high_dose is None:
            # The logarithm's tangent at the estimate: linear in the counts, so starved rays and
            # negative counts bring no bias.
            target = restored + 1 - rays.counts / (rays.incident * torch.exp(-restored))
        elif self.teacher:
            return restored, torch.cat([planes, upload(self.teacher(scan)[None], self.device)])
        else:
            target = upload(scan.high_dose, self.device)
        return restored, torch.cat([planes, self._image(scan, target)[None] + AIR_HU])

    def _image(self, scan: Scan, line_integrals: Tensor) -> Tensor:
        self.progress.check()
        return fbp(line_integrals, scan.geometry).mul_(1000 / water_level(scan))
