"""Training the dual-domain network, one stage after the other, with or without clean data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Scan
from ldct_gui.core.training import TrainingSettings
from ldct_gui.core.volume import AIR_HU
from ldct_gui.learning.devices import set_aside, upload
from ldct_gui.learning.dual_net import DualNet, DualShape, first_stage, restore_rays
from ldct_gui.learning.image_stage import Attempt, image_stage
from ldct_gui.learning.optimisers import muon_and_adam
from ldct_gui.learning.pool import Batch, Pool, Slab, middle, pieces
from ldct_gui.learning.rays import Measured, RayPatches, measured
from ldct_gui.learning.recorruption import (
    AMOUNT,
    CORRELATED_VIEWS,
    modelled_noise,
    split_view_noise,
)
from ldct_gui.learning.smoothing import box_mean
from ldct_gui.learning.stacks import REACH
from ldct_gui.learning.task import Stage, Task
from ldct_gui.learning.weights import seeded
from ldct_gui.physics.correlation import check_noise
from ldct_gui.physics.fbp import water_level
from ldct_gui.physics.tensors import fbp, pick_device

_SINOGRAM_SHARE = 0.12
_KEPT_PIECES = 8
_PROBE = 0.15
"""The multiple of z with which the sinogram stage's slope is measured. With a larger one its
curvature would tell the image stage which part of the noise is z."""


def dual_task(scans: Sequence[Scan], settings: TrainingSettings, progress: Progress) -> Task:
    device, shape = pick_device(settings.device), DualShape()
    network = seeded(lambda: DualNet(shape), settings.seed, device)
    unpaired = [scan for scan in scans if scan.high_dose is None]
    checks = [
        check_noise(scan)
        for scan in progress.track(unpaired[:: len(unpaired) // 8 + 1], "Checking the noise")
    ]
    view_group = 0
    if not all(check.fits_the_model for check in checks):
        view_group = 1 if all(check.views_are_independent for check in checks) else CORRELATED_VIEWS
    scans = [
        replace(scan, water_per_mm=water_level(scan)) for scan in progress.track(scans, "Preparing")
    ]
    teacher = _Teacher(network, scans, view_group, settings, progress)
    rate, pairs = settings.learning_rate, max(settings.batch_size // 2, 1)
    stages = [
        Stage(
            name="Sinogram",
            share=_SINOGRAM_SHARE,
            optimisers=muon_and_adam(network.sinogram.unet, 2 * rate),
            loss=lambda step, rng: teacher.sinogram_loss(pairs, rng),
        ),
        image_stage(
            Pool(teacher.pieces, teacher.slab, settings.seed),
            teacher.attempt,
            pairs if unpaired else settings.batch_size,
            network.image,
            rate,
            1 - _SINOGRAM_SHARE,
        ),
    ]
    note = "The noise is correlated or differs from its model, so training split the views."
    return Task(
        network=network,
        architecture=shape.model_dump(mode="json"),
        stages=stages,
        remarks=note if view_group else "",
    )


class _Teacher:
    """Makes inputs and targets: from a high-dose partner where there is one, else by recorruption.

    Each recorrupted patch is used twice, with z and with -z. The target's own large noise then
    cancels in the gradient. `view_group` is 0 when z comes from the noise model.
    """

    def __init__(
        self,
        network: DualNet,
        scans: Sequence[Scan],
        view_group: int,
        settings: TrainingSettings,
        progress: Progress,
    ) -> None:
        self.network, self.view_group, self.progress = network, view_group, progress
        self.device = pick_device(settings.device)
        self.rays = RayPatches(scans, self.device)
        self.recorrupts = any(scan.high_dose is None for scan in scans)
        self.pieces = pieces(scans, settings.seed)
        self.fixed: Callable[[int], Sequence[Tensor]] = self._fixed
        if len(self.pieces) <= _KEPT_PIECES:
            self.fixed = cache(lambda piece: [set_aside(part) for part in self._fixed(piece)])

    def sinogram_loss(self, pairs: int, rng: np.random.Generator) -> Tensor:
        """The Poisson deviance of the target counts. Being linear in them, it has no log bias."""
        rays, high_dose = self.rays.draw(pairs if self.recorrupts else 2 * pairs, rng)
        paired = high_dose.isfinite()
        level = box_mean(rays.counts, 7).clamp_(min=1)
        target = torch.where(paired, rays.incident * torch.exp(-high_dose), rays.counts)
        noise = torch.zeros_like(level)
        if self.recorrupts:
            noise = self._noise(rays, box_mean(rays.counts, 3).clamp_(min=1), rng) * ~paired
            noise = torch.cat([noise, -noise])
            target, level, *both = (torch.cat([part, part]) for part in (target, level, *rays))
            rays = Measured(*both)
        noisy = rays._replace(counts=rays.counts + AMOUNT * noise)
        shift = self.network.sinogram(*noisy) - torch.log(rays.incident / level)
        deviance = (target - noise / AMOUNT) * shift + level * torch.expm1(-shift)
        return (deviance * level.rsqrt()).mean() * 30

    def slab(self, piece: int, rng: np.random.Generator) -> Slab:
        """Planes: smooth, rest, target, and what a z / a adds to smooth and to smooth + rest."""
        scan = self.pieces[piece]
        restored, planes = self.fixed(piece)
        shifts = torch.zeros_like(planes[:2])
        if scan.high_dose is None:
            rays = measured(scan, self.device)
            expected = rays.incident * torch.exp(-restored)
            noise = self._noise(rays, expected, rng)
            noisier = rays._replace(counts=rays.counts + _PROBE * noise)
            moved = restore_rays(self.network, noisier, self.progress).sub_(restored) / _PROBE
            shifts[0], shifts[1] = self._image(scan, moved), self._image(scan, -noise / expected)
        facts = planes.new_full((len(scan), 1), scan.high_dose is not None)
        return Slab(torch.cat([planes, shifts]), facts, scan.slice_mm)

    def attempt(self, batch: Batch) -> Attempt:
        planes, facts, counted = batch
        amount = planes.new_full((len(planes), 2 * REACH + 1, 1, 1), AMOUNT)
        if self.recorrupts:
            planes, facts, counted = (torch.cat([part, part]) for part in batch)
            # Neighbours get noise too, or the network would learn from the contrast in noise
            # between them and the middle. Their z is reversed only if it is correlated with its.
            reverse = amount.clone()
            reverse[:, slice(None) if self.view_group else REACH] *= -1
            amount = torch.cat([amount, reverse])
        smooth, rest, target, smooth_shift, noise = planes.unbind(1)
        level = middle(rest).square().mean((1, 2), keepdim=True).sqrt().clamp(min=5)
        smooth, rest = smooth + amount * smooth_shift, rest + amount * (noise - smooth_shift)
        noisy, added = middle(smooth + rest), middle(amount * noise)
        target = middle(target) - added / AMOUNT**2
        return Attempt(
            noisy=noisy,
            output=self.network.refine(smooth, rest, facts[:, -1]),
            target=target,
            known_noise=torch.where(facts[:, :1, None] > 0, noisy - target, added),
            counted=counted,
            weight=1 / (60 * level),
        )

    def _fixed(self, piece: int) -> tuple[Tensor, Tensor]:
        """The restored line integrals, and the planes that don't depend on z."""
        scan = self.pieces[piece]
        rays = measured(scan, self.device)
        restored, planes = first_stage(self.network, scan, rays, water_level(scan), self.progress)
        if scan.high_dose is None:
            # The logarithm's tangent at the estimate: linear in the counts, so starved rays and
            # negative counts bring no bias.
            target = restored + 1 - rays.counts / (rays.incident * torch.exp(-restored))
        else:
            target = upload(scan.high_dose, self.device)
        return restored, torch.cat([planes, self._image(scan, target)[None] + AIR_HU])

    def _noise(self, rays: Measured, expected: Tensor, rng: np.random.Generator) -> Tensor:
        if self.view_group:
            return split_view_noise(rays, self.view_group, rng)
        return modelled_noise(rays, expected, rng)

    def _image(self, scan: Scan, line_integrals: Tensor) -> Tensor:
        self.progress.check()
        return fbp(line_integrals, scan.geometry).mul_(1000 / water_level(scan))
