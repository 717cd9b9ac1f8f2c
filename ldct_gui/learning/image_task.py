"""Training the image network on noisy images alone, or on pairs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ldct_gui.core.progress import Progress
from ldct_gui.core.scale import HuScale
from ldct_gui.core.stacks import converted
from ldct_gui.core.training import TrainingSettings
from ldct_gui.core.volume import Volume
from ldct_gui.learning.devices import upload
from ldct_gui.learning.image_net import KEPT_NOISE, ImageNet, ImageShape, noise_facts
from ldct_gui.learning.image_stage import Attempt, image_stage
from ldct_gui.learning.pool import Batch, Pool, Slab, middle, pieces
from ldct_gui.learning.stacks import closeness
from ldct_gui.learning.task import Task
from ldct_gui.learning.weights import seeded
from ldct_gui.physics.image_noise import correlated, filtered, ramp_noise, random_kernel
from ldct_gui.physics.tensors import pick_device
from ldct_gui.physics.texture import Texture, measure_texture, quiet_tiles

_OWN_VARIANCES = (0.6, 5.0)
_OTHER_VARIANCES = (0.5, 25.0)
_SHARE_WITH_OTHER_NOISE = 0.6
_LOWEST_RECORDED_HU = -1024


def image_task(volumes: Sequence[Volume], settings: TrainingSettings, progress: Progress) -> Task:
    device, shape = pick_device(settings.device), ImageShape()
    network = seeded(lambda: ImageNet(shape), settings.seed, device)
    parts = pieces([in_hu(volume) for volume in volumes], settings.seed)

    def slab(piece: int, rng: np.random.Generator) -> Slab:
        """Planes: the input, the target and the known noise."""
        part = parts[piece]
        if part.high_dose is None:
            planes = noisier(part, rng, progress)
        else:
            # The partner is the goal for the result, in which some of the noise stays.
            noise = (part.values - part.high_dose) / (1 - KEPT_NOISE)
            planes = np.stack([part.values, part.values - noise, noise])
        facts = [noise_facts(planes[0], index, part.slice_mm) for index in range(len(part))]
        return Slab(upload(planes, device), upload(facts, device), part.slice_mm)

    def attempt(batch: Batch) -> Attempt:
        noisy, target, known = batch.planes.unbind(1)
        level = (
            middle(known)
            .square()
            .mean((1, 2), keepdim=True)
            .sqrt()
            .add(batch.facts[:, :1, None])
            .clamp(min=4)
        )
        output = network(noisy, batch.facts)
        # Lung and bone are read in wide windows, where errors show less.
        in_view = torch.where(middle(target).abs() < 400, 1.0, 0.3)
        return Attempt(
            middle(noisy),
            output,
            middle(target),
            middle(known),
            batch.counted * in_view,
            4 / level**2,
        )

    pool = Pool(parts, slab, settings.seed)
    stage = image_stage(pool, attempt, settings.batch_size, network.unet, settings.learning_rate)
    return Task(network=network, architecture=shape.model_dump(mode="json"), stages=[stage])


def in_hu(volume: Volume) -> Volume:
    if volume.unit == "HU":
        return volume
    scale = HuScale(volume)

    def scaled(stack: np.ndarray) -> np.ndarray:
        return converted(stack, lambda run: scale.to_hu(stack[run]))

    partner = None if volume.high_dose is None else scaled(volume.high_dose)
    return replace(volume, values=scaled(volume.values), high_dose=partner, unit="HU")


def noisier(images: Volume, rng: np.random.Generator, progress: Progress) -> np.ndarray:
    """The images with more noise, a target for their noise-free selves, and the added noise.

    Noise n is made like the images' own, with r times its variance. Then `x - n / r` has noise
    that is uncorrelated with that of `x + n`. Often, noise of another kernel is added as well.
    """
    hu, index = images.values, len(images) // 2
    pixel_mm = images.pixel_mm[0] if images.pixel_mm else 380 / hu.shape[-1]
    mixed = rng.random() < _SHARE_WITH_OTHER_NOISE
    fields = ramp_noise(hu, min(pixel_mm, 600 / hu.shape[-1]), 1 + mixed, rng)
    progress.check()
    tiles = quiet_tiles(hu[index])

    def texture(stack: np.ndarray) -> Texture:
        has_neighbours = closeness(len(images), images.slice_mm) > 0
        return measure_texture(stack[index], stack[index - 1] if has_neighbours else None, tiles)

    def log_uniform(limits: tuple[float, float]) -> float:
        return math.exp(rng.uniform(*np.log(limits)))

    own, ratio = texture(hu), log_uniform(_OWN_VARIANCES)
    gains = np.sqrt(ratio * own.spectrum / texture(fields[0]).spectrum)
    alike = filtered(correlated(fields[0], own.across_slices), gains)
    added = alike
    if mixed:
        overlap = rng.uniform(-0.4, 0.7) if (images.slice_mm or 9) < 4 else 0.0
        other = filtered(correlated(fields[1], overlap), random_kernel(rng))
        level = max(own.sd, 4) * math.sqrt(log_uniform(_OTHER_VARIANCES))
        added = alike + other * (level / texture(other).sd)
    noisy = hu + added
    if rng.random() < 0.5:
        noisy = np.maximum(noisy, min(_LOWEST_RECORDED_HU, hu.min()))
    planes = np.stack([noisy, hu - alike / ratio, added])
    if images.padding is not None:
        np.copyto(planes, np.stack([hu, hu, 0 * hu]), where=images.padding)
    return planes
