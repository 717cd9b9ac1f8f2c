"""Whether a scan's noise is what its noise model says: independent rays of known variance."""

import math
from dataclasses import dataclass

import numpy as np

from ldct_gui.core.scan import Scan
from ldct_gui.physics.noise import expected_counts

_ORDER = 4
_GAIN = math.sqrt(math.comb(2 * _ORDER, _ORDER))
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.67449
_MOST_VARIANCE_ERROR = 1.12
# Correlations up to these pass. Traces of the object raise the last two even when noise is white.
_MOST_ACROSS_CHANNELS = 0.05
_MOST_ACROSS_SLICES = 0.12
_MOST_ACROSS_VIEWS = 0.24


@dataclass(frozen=True)
class NoiseCheck:
    variance_ratio: float
    """The measured variance over the modelled one."""

    across_channels: float
    across_slices: float
    across_views: float
    """Correlations between neighbouring rays."""

    @property
    def views_are_independent(self) -> bool:
        return abs(self.across_views) < _MOST_ACROSS_VIEWS

    @property
    def fits_the_model(self) -> bool:
        return (
            self.views_are_independent
            and abs(self.across_channels) < _MOST_ACROSS_CHANNELS
            and abs(self.across_slices) < _MOST_ACROSS_SLICES
            and 1 / _MOST_VARIANCE_ERROR < self.variance_ratio < _MOST_VARIANCE_ERROR
        )


def check_noise(scan: Scan) -> NoiseCheck:
    """Measure the noise of the middle two slices, in the dimmer and so noisier half of the rays.

    High differences along one axis remove the object and keep the correlation along the others.
    Medians and signs ignore the edges that are left.
    """
    part = scan.select(slice(max(len(scan) // 2 - 1, 0), len(scan) // 2 + 1))
    incident, variance = part.noise()
    transmission = part.counts() / incident
    expected = expected_counts(part)
    spread = np.sqrt(expected + variance) / incident
    dim = expected / incident <= np.median(expected / incident)
    trim = slice(_ORDER // 2, -_ORDER // 2)
    along_views = np.diff(transmission, _ORDER, axis=1) / (_GAIN * spread[:, trim])
    along_channels = np.diff(transmission - transmission.mean(1, keepdims=True), _ORDER, axis=2)
    # Flicker of the source is shared by a whole view, and does no harm to the image.
    along_views -= np.median(along_views, axis=2, keepdims=True)
    typical = np.median(np.abs(along_views[dim[:, trim]]))
    return NoiseCheck(
        variance_ratio=float(typical / _MEDIAN_OF_ABSOLUTE_NORMAL) ** 2,
        across_channels=_correlation(along_views * dim[:, trim], axis=2),
        across_slices=_correlation(along_views * dim[:, trim], axis=0),
        across_views=_correlation(along_channels * dim[..., trim], axis=1),
    )


def _correlation(values: np.ndarray, axis: int) -> float:
    """The correlation of normal neighbours, from how often their signs agree."""
    signs = np.moveaxis(np.sign(values), axis, 0)
    agreement = signs[1:] * signs[:-1]
    return math.sin(math.pi / 2 * agreement.sum(dtype=float) / max(np.count_nonzero(agreement), 1))
