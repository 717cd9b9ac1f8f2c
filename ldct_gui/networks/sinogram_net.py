"""The network that maps a noisy sinogram to a cleaner one."""

from itertools import product
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from ldct_gui.core.progress import Progress
from ldct_gui.networks.counts import CountBatch
from ldct_gui.networks.neighbours import softsign
from ldct_gui.networks.unet import UNet
from ldct_gui.networks.weights import Architecture
from ldct_gui.physics.noise import ray_variance
from ldct_gui.physics.smoothing import box_mean
from ldct_gui.runtime.batches import batches, side_by_side
from ldct_gui.runtime.slabs import slabs

Widths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=512)], ...], Field(min_length=1, max_length=5)
]

_STRIP_VIEWS = 1152
_HALO_VIEWS = 32


class SinogramConfig(Architecture, frozen=True):
    widths: Widths = (32, 48)


class SinogramNet(nn.Module):
    """`f(x) = x + s * net((x - mean) / s, ln s)`, with s each ray's noise and x = ln(I0 / I).

    Working in units of the noise lets one network serve every dose, and keeps it near x.
    """

    def __init__(self, config: SinogramConfig) -> None:
        super().__init__()
        self.unet = UNet(2, config.widths)

    def forward(self, counts: Tensor, incident: Tensor, electronic_variance: Tensor) -> Tensor:
        """Line integrals from counts, (batch, views, channels); the others broadcast to that."""
        return torch.addcmul(*self._terms(CountBatch(counts, incident, electronic_variance)))

    def _terms(self, rays: CountBatch) -> tuple[Tensor, Tensor, Tensor]:
        """x, s and the network's output."""
        measured = rays.line_integrals()
        mean = box_mean(measured)
        expected = mean.neg().exp_().mul_(rays.incident)
        noise = ray_variance(expected, rays.electronic_variance).sqrt_().clamp_(max=2)
        detail = softsign(torch.sub(measured, mean, out=mean).div_(noise), 16)
        return measured, noise, self.unet(detail[:, None], noise.log().add_(3.5)[:, None])[:, 0]

    def whole(self, rays: CountBatch, progress: Progress, *, with_removed: bool = False) -> Tensor:
        """Whole sinograms, in overlapping strips that bound the memory.

        The first axis holds the restored line integrals and then, if asked, what was taken away.
        """
        (slices, views, _), device = rays.counts.shape, rays.counts.device
        result = rays.counts.new_empty(1 + with_removed, *rays.counts.shape)
        strip = _STRIP_VIEWS if device.type == "cpu" else views

        @torch.no_grad()
        def restore(place: tuple[slice, slice]) -> None:
            progress.check()
            batch, own = place
            start = max(own.start - _HALO_VIEWS, 0)
            terms = self._terms(rays.select(batch, slice(start, own.stop + _HALO_VIEWS)))
            measured, noise, change = (t[:, own.start - start : own.stop - start] for t in terms)
            torch.addcmul(measured, noise, change, out=result[0, batch, own])
            if with_removed:
                torch.sub(measured, result[0, batch, own], out=result[1, batch, own])

        side_by_side(restore, list(product(batches(slice(0, slices), device), slabs(views, strip))))
        return result
