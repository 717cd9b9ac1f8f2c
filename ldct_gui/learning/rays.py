"""Scans as tensors: whole, or as random patches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ldct_gui.core.scan import FLOOR_PHOTONS, Scan

PATCH = 64


class Measured(NamedTuple):
    """What the detector counted, with the noise model's parameters; all have three axes."""

    counts: Tensor
    incident: Tensor
    electronic_variance: Tensor

    def line_integrals(self) -> Tensor:
        return (self.incident / self.counts.clamp(min=FLOOR_PHOTONS)).log_()


def measured(scan: Scan, device: torch.device) -> Measured:
    incident, variance = scan.noise()
    parts = scan.counts(), incident, np.full((1, 1, 1), variance, np.float32)
    return Measured(*(torch.tensor(part, device=device) for part in parts))


class RayPatches:
    """Draws square patches of rays, evenly from all slices. Scans stay in their files."""

    def __init__(self, scans: Sequence[Scan], device: torch.device) -> None:
        self.device = device
        self.slices = [scan.select(slice(i, i + 1)) for scan in scans for i in range(len(scan))]
        self.side = min(PATCH, *(n for scan in scans for n in scan.projections.shape[1:]))

    def __len__(self) -> int:
        return len(self.slices)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Measured, Tensor]:
        """Patches, randomly mirrored, and their high-dose line integrals (NaN without any)."""
        planes = np.full((3, count, self.side, self.side), np.nan, np.float32)
        variances = np.empty((count, 1, 1), np.float32)
        for row, index in enumerate(rng.integers(len(self), size=count)):
            scan = self.slices[index]
            shape = scan.projections.shape
            view, channel = (rng.integers(n - self.side + 1) for n in shape[1:])
            window = 0, slice(view, view + self.side), slice(channel, channel + self.side)
            mirror = tuple(slice(None, None, step) for step in rng.choice((1, -1), 2))
            incident, variances[row] = scan.noise()
            counts, photons, high_dose = (plane[row][mirror] for plane in planes)
            photons[:] = np.broadcast_to(incident, shape)[window]
            stored = scan.projections[window]
            counts[:] = stored if scan.values == "counts" else photons * np.exp(-stored)
            if scan.high_dose is not None:
                high_dose[:] = scan.high_dose[window]
        batch = torch.from_numpy(planes).to(self.device)
        return Measured(batch[0], batch[1], torch.from_numpy(variances).to(self.device)), batch[2]
