"""Detector counts as tensors, as the sinogram networks take them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ldct_gui.core.scan import FLOOR_PHOTONS, Scan
from ldct_gui.runtime.devices import upload


class CountBatch(NamedTuple):
    """What the detector counted, with the noise model's parameters; all have three axes."""

    counts: Tensor
    incident: Tensor
    electronic_variance: Tensor

    def select(self, slices: slice, views: slice) -> CountBatch:
        incident = self.incident.expand(*self.counts.shape[:2], -1)
        return self._replace(counts=self.counts[slices, views], incident=incident[slices, views])

    def line_integrals(self) -> Tensor:
        floored = self.counts.clamp(min=FLOOR_PHOTONS)
        return torch.div(self.incident, floored, out=floored).log_()


def count_batch(scan: Scan, device: torch.device) -> CountBatch:
    incident, variance = scan.noise()
    parts = scan.counts(), incident, np.full((1, 1, 1), variance, np.float32)
    return CountBatch(*(upload(part, device) for part in parts))
