"""How noisy each ray is."""

from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from ldct_gui.core.scan import FLOOR_PHOTONS, Scan

NEIGHBOURHOOD = 5
"""Side of the square of rays over which the expected count is estimated."""


def ray_variance(expected: Any, electronic_variance: Any) -> Any:
    """Variance of the line integrals of rays with these mean counts, as arrays or tensors."""
    return (expected + electronic_variance) / (expected * expected)


def expected_counts(scan: Scan) -> np.ndarray:
    """A smooth estimate of each ray's mean count, which hardly depends on its own noise."""
    local = uniform_filter(scan.counts(), (1, NEIGHBOURHOOD, NEIGHBOURHOOD), mode="nearest")
    return np.maximum(local, FLOOR_PHOTONS, out=local)
