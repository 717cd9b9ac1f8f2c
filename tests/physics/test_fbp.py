import numpy as np
import pytest
import torch

from ldct_gui.core.errors import LdctError
from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.coverage import fov_mask
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.tensors import torch_fbp
from tests.discs import BEAMS, BODY, WATER, hu, line_integrals, near, scanner

PATHS = {
    "full turn": {},
    "no quarter symmetry": {"views": 361, "size": 127},
    "clockwise": {"span": -360, "start": 17},
    "quarter offset": {"offset": 0.25},
    "three channels off": {"offset": -3.0},
    "short scan": {"span": 235, "start": 250},
    "short scan with offset": {"span": -240, "offset": 2.5},
    "displaced detector": {"offset": 90.0},
    "displaced the other way": {"offset": -90.25},
    "two turns": {"span": 720, "views": 720},
}


def reconstruct(geometry, discs, *window):
    return hu(fbp(line_integrals(geometry, discs), geometry, *window))[0]


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize("path", PATHS)
def test_water_is_zero_at_the_centre_and_at_150_mm(beam, path):
    geometry = scanner(beam, **PATHS[path])
    water = reconstruct(geometry, [(0, 0, 185, WATER)])
    for x, y in [(0, 0), (150, 0), (0, 150), (-150, 0), (0, -150)]:
        assert abs(water[near(geometry, x, y, 15)].mean()) < 2


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize("path", PATHS)
def test_a_rod_lands_where_it_is(beam, path):
    geometry = scanner(beam, **PATHS[path])
    rod = reconstruct(geometry, [(120, 55, 12, WATER)]) + 1000
    rows, columns = np.nonzero(rod > 100)
    middle, weights = (geometry.image_size - 1) / 2, rod[rows, columns]
    x = np.average(columns - middle, weights=weights) * geometry.pixel_mm
    y = np.average(middle - rows, weights=weights) * geometry.pixel_mm
    assert (x, y) == pytest.approx((120, 55), abs=0.3)


@pytest.mark.parametrize("views", [180, 181])
def test_half_a_parallel_turn_is_enough(views):
    geometry = scanner("parallel", views=views, span=views)
    assert abs(reconstruct(geometry, BODY)[near(geometry, 80, -70, 25)].mean()) < 2


def test_the_order_of_the_views_does_not_matter():
    geometry = scanner(span=240)
    shuffled = np.random.default_rng(0).permutation(geometry.angles_rad)
    other = geometry.model_copy(update={"angles_rad": tuple(shuffled)})
    np.testing.assert_allclose(reconstruct(other, BODY), reconstruct(geometry, BODY), atol=0.1)


def test_windows_remove_ever_more_noise_and_keep_the_level():
    geometry = scanner()
    noise = np.random.default_rng(0).normal(0, 0.02, (1, 360, 256)).astype(np.float32)
    rays, inside = line_integrals(geometry, [(0, 0, 185, WATER)]) + noise, near(geometry, 0, 0, 150)
    windows = [("ramp", 1), ("shepp-logan", 1), ("cosine", 1), ("hann", 1), ("hann", 0.5)]
    images = [hu(fbp(rays, geometry, *window))[0][inside] for window in windows]
    assert (np.diff([image.std() for image in images]) < 0).all()
    assert max(abs(image.mean()) for image in images) < 2


@pytest.mark.parametrize("views", [120, 121])
def test_a_slice_is_the_same_alone_and_in_a_stack(views):
    geometry = scanner(views=views, channels=64, size=37)
    stack = np.random.default_rng(0).random((19, views, 64), np.float32)
    alone = np.concatenate([fbp(stack[i : i + 1], geometry) for i in range(19)])
    np.testing.assert_array_equal(fbp(stack, geometry), alone)


def test_unmeasured_corners_are_air():
    geometry = scanner()
    assert (reconstruct(geometry, BODY)[~fov_mask(geometry)] == -1000).all()
    assert not fov_mask(geometry)[0, 0]


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize(("views", "span"), [(120, 360), (120, -360), (122, -180), (121, 360)])
def test_torch_gives_the_same_images(beam, views, span, device):
    geometry = scanner(beam, views=views, span=span, offset=-2.25, size=65)
    rays = np.concatenate([line_integrals(geometry, discs) for discs in (BODY, BODY[:2])])
    result = torch_fbp(torch.tensor(rays, device=device), geometry, "cosine", 0.9).cpu().numpy()
    np.testing.assert_allclose(hu(result), hu(fbp(rays, geometry, "cosine", 0.9)), atol=0.5)


@pytest.mark.parametrize("beam", BEAMS)
def test_rounding_to_int16_shows_neither_beside_metal_nor_in_a_faint_slice(beam):
    geometry = scanner(beam, offset=0.25)
    body, pin = line_integrals(geometry, BODY), line_integrals(geometry, [(30, -20, 4, 20 * WATER)])
    factors = np.float32([1, 1, 1e-12, 1e12])[:, None, None]
    rays = np.concatenate([body, body + pin, body, body]) * factors
    exact = torch_fbp(torch.tensor(rays), geometry, "ramp", 1.0).numpy()
    error = (fbp(rays, geometry) - exact) / factors * 1000 / WATER
    assert error.std(axis=(1, 2)).max() < 0.1 and abs(error.mean(axis=(1, 2))).max() < 0.005


def test_the_largest_possible_sum_does_not_overflow():
    """A wire on the axis gives every view's highest value to one pixel."""
    geometry = scanner("parallel", channels=65, size=65)
    rays = np.zeros((1, 360, 65), np.float32)
    rays[..., 32] = 1
    assert fbp(rays, geometry)[0, 32, 32] == pytest.approx(np.pi / 4 / geometry.axis_pitch_mm, 1e-4)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_ray_that_is_not_finite_spoils_its_own_slice_visibly(bad):
    geometry = scanner(views=120, channels=64, size=37)
    rays = np.ones((2, 120, 64), np.float32)
    rays[1, 7, 30] = bad
    assert np.isfinite(fbp(rays, geometry)).all(axis=(1, 2)).tolist() == [True, False]


def test_an_array_of_another_shape_is_refused():
    with pytest.raises(LdctError, match="360, 256"):
        fbp(np.zeros((1, 256, 360), np.float32), scanner())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"source_to_axis_mm": None}, "needs source_to_axis_mm"),
        ({"source_to_detector_mm": 100}, "less than"),
        ({"detector_offset_channels": 400}, "off the detector"),
        ({"angles_rad": (1.0, 1.0)}, "same angle"),
    ],
)
def test_an_impossible_geometry_is_refused(change, cause):
    with pytest.raises(LdctError, match=cause):
        Geometry(**scanner().model_dump() | change)
