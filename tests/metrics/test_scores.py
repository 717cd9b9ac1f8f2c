import numpy as np
import pytest
from scipy import ndimage
from skimage.metrics import structural_similarity

from ldct_gui.core.errors import LdctError
from ldct_gui.metrics.fsim import fsim
from ldct_gui.metrics.scores import Scores, ScoreSettings, convention, mean_scores, score_slice

Y, X = np.mgrid[:192, :192] - 95.5
TRUTH = np.where(np.hypot(X, Y) < 80, 40, -1000).astype(np.float32) + 1400 * (
    np.hypot(X - 30, Y) < 9
)
NOISY = TRUTH + np.random.default_rng(0).normal(0, 20, TRUTH.shape)


@pytest.mark.parametrize(
    ("shape", "noise", "blur", "from_piq"),
    [
        ((512, 512), 0.05, 0, 0.80340),
        ((512, 512), 0.01, 2, 0.97842),
        ((257, 263), 0.1, 0, 0.33390),
        ((96, 128), 0, 1.5, 0.94675),
        ((700, 650), 0.2, 1, 0.53081),
    ],
)
def test_fsim_agrees_with_piq(shape, noise, blur, from_piq):
    """The expected values are those of piq 0.8.0's `fsim(chromatic=False)`."""
    y, x = np.mgrid[: shape[0], : shape[1]] / min(shape)
    disc = np.hypot(x - 0.5, y - 0.45) < 0.3
    clean = 0.3 + 0.3 * disc + 0.1 * np.sin(40 * x * y) + 0.2 * (x > 0.7)
    grain = noise * np.random.RandomState(0).standard_normal(shape)
    spoilt = np.clip(ndimage.gaussian_filter(clean, blur) + grain, 0, 1)
    assert fsim(spoilt, clean) == pytest.approx(from_piq, abs=1e-4)


def test_scores_are_clipped_and_taken_inside_the_circle():
    scores = score_slice(NOISY + 3, NOISY, TRUTH)
    inside = np.hypot(X, Y) < 96
    a, b = (np.where(inside, np.clip(x, -1000, 1000) + 1000, 0) for x in (NOISY + 3, TRUTH))
    rmse = np.sqrt(np.mean((a - b)[inside] ** 2))
    local = structural_similarity(a, b, data_range=2000, full=True)[1]
    assert scores.rmse == pytest.approx(rmse)
    assert scores.psnr_db == pytest.approx(20 * np.log10(2000 / rmse))
    assert scores.ssim == pytest.approx(local[inside].mean(), abs=1e-5)
    assert scores.shift == pytest.approx(3, abs=0.4)
    assert scores.noise == pytest.approx(20, rel=0.05)


def test_the_range_changes_the_score_and_is_stated():
    narrow = ScoreSettings(low_hu=-160, high_hu=240)
    wide = score_slice(NOISY, NOISY, TRUTH).psnr_db
    assert score_slice(NOISY, NOISY, TRUTH, settings=narrow).psnr_db < wide - 10
    text = convention(narrow, "HU", "the partner")
    assert "-160 to 240 HU" in text and "inscribed circle" in text and "the partner" in text
    with pytest.raises(LdctError, match="below"):
        ScoreSettings(low_hu=5, high_hu=5)


def test_padding_is_left_out():
    padding = X < -40
    scores = score_slice(np.where(padding, 900, TRUTH), TRUTH, TRUTH, padding=padding)
    assert (scores.rmse, scores.psnr_db, scores.fsim) == (0, np.inf, pytest.approx(1))
    assert score_slice(NOISY, NOISY, TRUTH, padding=np.ones_like(padding)) == Scores()


def test_without_a_reference_there_is_noise_and_shift_but_no_psnr():
    scores = score_slice((NOISY + TRUTH) / 2 - 5, NOISY)
    assert scores.psnr_db is scores.ssim is scores.fsim is scores.rmse is None
    assert scores.noise == pytest.approx(10, rel=0.06)
    assert scores.shift == pytest.approx(-5, abs=0.3)


def test_uncalibrated_images_are_scored_on_their_own_range():
    noisy, truth = ((x + 1000) * 2e-5 for x in (NOISY, TRUTH))
    scores = score_slice(noisy, noisy, truth, unit="1/mm")
    assert scores.psnr_db == pytest.approx(20 * np.log10(2440 / 20), abs=1)


def test_the_mean_skips_slices_without_a_score():
    mean = mean_scores([Scores(psnr_db=30, noise=4), Scores(psnr_db=40)])
    assert mean == Scores(psnr_db=35, noise=4)
