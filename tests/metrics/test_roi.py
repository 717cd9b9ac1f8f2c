import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldct_gui.metrics.roi import Roi, length, line_profile, roi_statistics

IMAGE = np.random.default_rng(0).normal(50, 20, (60, 80)).astype(np.float32)
Y, X = np.mgrid[:60, :80] + 0.5
PLACES = st.integers(-1000, 9000).map(lambda n: n / 101 + 1e-4)
SIZES = st.integers(0, 4000).map(lambda n: n / 97 + 1e-4)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["box", "circle"]), PLACES, PLACES, SIZES, SIZES)
def test_statistics_equal_numpys_at_any_position(shape, x, y, width, height):
    u, v = (X - x) / width - 0.5, (Y - y) / height - 0.5
    mask = (np.hypot(u, v) if shape == "circle" else np.maximum(abs(u), abs(v))) < 0.5
    roi = Roi(shape, x, y, width, height)
    found = roi_statistics(IMAGE, roi, (0.5, 0.25))
    assert np.array_equal(roi.mask(IMAGE.shape), mask)
    if not mask.any():
        assert found is None
        return
    values = IMAGE[mask].astype(float)
    assert (found.mean, found.sd, found.median) == (values.mean(), values.std(), np.median(values))
    assert (found.minimum, found.maximum) == (values.min(), values.max())
    assert (found.pixels, found.area_mm2) == (mask.sum(), mask.sum() / 8)


def test_padding_is_not_measured():
    roi = Roi("box", 0, 0, 10, 10)
    assert roi_statistics(IMAGE, roi, padding=X < 4).pixels == 60
    assert roi_statistics(IMAGE, roi, padding=X < 40) is None


def test_a_profile_holds_pixel_values_and_stops_at_the_edge():
    distances, values = line_profile(IMAGE, (70.2, 7.9), (90.2, 7.9), (2.0, 0.5))
    assert np.array_equal(values, IMAGE[7, 70:])
    assert distances == pytest.approx(0.5 * np.arange(10))
    assert length((0, 0), (6, 2), (2.0, 0.5)) == 5
