"""The self-supervision is only as good as its second sample of the noise."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import convolve1d, gaussian_filter

from ldct_gui.api.training import train
from ldct_gui.core.progress import Progress
from ldct_gui.core.training import TrainingSettings
from ldct_gui.core.volume import Volume
from ldct_gui.methods.enhancing import enhance, enhance_both_ends, original
from ldct_gui.networks.counts import count_batch
from ldct_gui.networks.neighbours import neighbourhood
from ldct_gui.networks.sinogram_net import SinogramConfig, SinogramNet
from ldct_gui.physics.correlation import check_noise
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.noise_spectrum import estimate_noise_spectrum
from ldct_gui.training.recorruption import split_view_noise
from tests.discs import BODY, hu, image, near, noisy_scan, scanner

SCAN = noisy_scan(2, 4000, paired=True, geometry=scanner(views=480, channels=192))
MEAN = 4000 * np.exp(-SCAN.high_dose)
GRID = scanner(size=256)
CLEAN = Volume(values=np.repeat(hu(image(GRID, BODY)), 3, 0), pixel_mm=(0.8, 0.8), slice_mm=3.0)


def blurred(axis):
    noise = convolve1d(SCAN.projections - MEAN, [0.5, 0.5], axis=axis, mode="wrap")
    return replace(SCAN, projections=MEAN + noise, high_dose=None)


def textured(sd, width=0.7):
    noise = np.random.default_rng(0).standard_normal(CLEAN.values.shape, np.float32)
    noise = gaussian_filter(noise, (0, width, width)) - gaussian_filter(noise, (0, 2.5, 2.5))
    return replace(CLEAN, values=CLEAN.values + noise * (sd / noise.std()))


def test_correlated_or_misstated_noise_is_detected():
    assert check_noise(SCAN).fits_the_model
    assert check_noise(blurred(2)).across_channels == pytest.approx(0.5, abs=0.05)
    assert check_noise(blurred(2)).views_are_independent
    assert not check_noise(blurred(1)).views_are_independent
    assert not check_noise(blurred(0)).fits_the_model
    gain = replace(
        SCAN, projections=SCAN.projections * 3, incident_photons=SCAN.incident_photons * 3
    )
    assert not check_noise(gain).fits_the_model


@pytest.mark.parametrize(("axis", "group", "tolerance"), [(2, 1, 0.1), (1, 4, 0.15)])
def test_split_views_give_noise_of_the_true_level_in_the_image(axis, group, tolerance):
    scan, inside = blurred(axis), near(SCAN.geometry, 30, -60, 45)
    sample = split_view_noise(
        count_batch(scan, torch.device("cpu")), group, np.random.default_rng(0)
    )
    true, made = (
        fbp(z / MEAN, scan.geometry)[:, inside] for z in (scan.projections - MEAN, sample.numpy())
    )
    assert made.std() == pytest.approx(true.std(), rel=tolerance)


def test_dual_domain_splits_views_when_the_detector_blurs(tmp_path):
    scan, settings = blurred(2), TrainingSettings(steps=120, batch_size=4)
    model = train([scan], "dual-domain", settings, out=tmp_path / "m.safetensors")
    truth = original(replace(SCAN, projections=MEAN)).values
    before, after = (
        np.mean((v.values - truth) ** 2) for v in (original(scan), enhance(scan, model=model))
    )
    assert "split the views" in model.card.remarks
    assert after < 0.6 * before


def test_strips_of_a_sinogram_leave_no_seams():
    from ldct_gui.methods.choosing import bundled_model
    from ldct_gui.networks.weights import load_network

    network = load_network(
        bundled_model("sup-cnn"), SinogramConfig, SinogramNet, torch.device("cpu")
    )
    rays = count_batch(SCAN, torch.device("cpu"))
    difference = (network.whole(rays, Progress())[0] - network(*rays)).numpy()
    assert np.abs(fbp(difference, SCAN.geometry)).max() * 1000 / 0.0192 < 0.5


@pytest.mark.parametrize(
    ("index", "heights_mm", "expected", "spacing_mm"),
    [
        (4, range(9), [2, 3, 4, 5, 6], 1),
        (0, range(9), [2, 1, 0, 1, 2], 1),
        (1, [0, 5], [0, 0, 1, 0, 0], 5),
        (2, [4, 3, 2, 1, 0], [4, 3, 2, 1, 0], 1),
        (2, [0, 1, 2, 4, 5], [0, 1, 2, 1, 3], 1),
        (2, [0, 4, 8, 15, 22], [0, 1, 2, 1, 3], 4),
        (3, [0, 4, 8, 15, 22], [2, 2, 3, 4, 4], 7),
        (1, [0, 30, 60], [1] * 5, None),
        (1, [7, 7, 7], [1] * 5, None),
        (4, None, [4] * 5, None),
    ],
)
def test_neighbours_lie_at_their_real_distance_or_are_absent(
    index, heights_mm, expected, spacing_mm
):
    found = neighbourhood(index, heights_mm and np.array(heights_mm))
    assert found == (expected, 2 / (1 + spacing_mm) if spacing_mm else 0)


def test_noise_is_measured_from_the_image_alone():
    smooth, sharp = (estimate_noise_spectrum(textured(30, width).values[1]) for width in (1.0, 0.4))
    assert (smooth.sd, sharp.sd) == pytest.approx((30, 30), rel=0.2)
    assert smooth.frequency < sharp.frequency


def test_image_cnn_leaves_about_half_of_the_noise_and_its_estimate_hardly_any():
    inside = near(GRID, 30, -60, 45)
    for result, (least, most) in zip(
        enhance_both_ends(textured(15)), [(0, 3), (6, 9)], strict=True
    ):
        error = (result.values - CLEAN.values)[:, inside]
        assert least < error.std() < most
        assert abs(error.mean()) < 1


def test_image_cnn_leaves_a_series_without_noise_as_it_is():
    np.testing.assert_allclose(enhance(CLEAN, "image-cnn").values, CLEAN.values, atol=0.5)


def test_padding_and_metal_survive_image_cnn():
    noisy, metal = textured(25), near(GRID, 0, 0, 6)
    padding = np.broadcast_to(~near(GRID, 0, 0, 195), noisy.values.shape)
    values = np.where(padding, -1000, np.where(metal, 20_000, noisy.values)).astype(np.float32)
    result = enhance(replace(noisy, values=values, padding=padding), "image-cnn")
    assert (result.values[padding] == -1000).all()
    np.testing.assert_array_equal(result.padding, padding)
    np.testing.assert_allclose(result.values[:, metal], 20_000, rtol=0.01)


@pytest.mark.parametrize("paired", [False, True])
def test_image_cnn_learns_from_a_sites_own_images(tmp_path, paired):
    images = replace(textured(30), high_dose=CLEAN.values if paired else None)
    settings = TrainingSettings(steps=120, batch_size=4)
    model = train([images], "image-cnn", settings, out=tmp_path / "m.safetensors")
    estimate, _ = enhance_both_ends(images, model=model)
    assert (estimate.values - CLEAN.values).std() < 20
