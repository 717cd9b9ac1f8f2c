"""The files here were written by ldct. Every later version must read all that they hold."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from ldct_gui import api
from ldct_gui.api.importing import load_description
from ldct_gui.api.profiles import load_profile
from ldct_gui.api.training import checkpoint_path
from ldct_gui.core.errors import Cancelled, LdctError
from ldct_gui.core.model import Model
from ldct_gui.core.progress import Losses, Progress
from ldct_gui.gui.panels import COMPARISON
from ldct_gui.gui.state.saved import SavedWorkspace
from ldct_gui.gui.window import MainWindow
from tests import discs
from tests.gui.driving import settle
from tests.stored import write

HERE = Path(__file__).parent
NEWEST = write.CONE, write.MODEL, write.CONE_PROFILE, write.WORKSPACE

HU_TOLERANCE = 4
"""bfloat16 and float32 differ by 1.6 HU here; either stage of the model moves pixels by 280."""


def assert_holds(now, stored, place=""):
    """Later versions may add fields, but not lose or change one."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            if key != "format_version":
                assert_holds(now[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for one, other in zip(now, stored, strict=True):
            assert_holds(one, other, place)
    else:
        assert now == stored, place


def card_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["ldct"])


@pytest.mark.parametrize("newest", NEWEST, ids=str)
def test_every_version_has_its_file(newest):
    kind, version = newest.stem.split("-")
    for number in range(1, int(version) + 1):
        assert (HERE / f"{kind}-{number}{newest.suffix}").is_file()


def test_scan_1():
    scan = api.load(HERE / "scan-1.h5")
    geometry = discs.scanner("fan-arc", views=48, channels=40, size=32, offset=0.25, start=10)
    assert_holds(
        dict(scan.geometry), dict(geometry) | {"angles_rad": pytest.approx(geometry.angles_rad)}
    )
    assert scan.projections.shape == (2, 48, 40)
    assert scan.projections[1, 2, 20] == pytest.approx(2.332867)
    assert np.sum(scan.projections, dtype=float) == pytest.approx(1073076.497, abs=0.01)
    clean = discs.line_integrals(geometry, [(x, y, 0.7 * r, a) for x, y, r, a in discs.BODY])
    np.testing.assert_allclose(scan.high_dose, np.repeat(clean, 2, 0), atol=1e-4)
    truth = discs.hu(discs.image(geometry, discs.BODY))
    np.testing.assert_allclose(scan.reference, np.repeat(truth, 2, 0), atol=0.01)
    photons, variance = scan.noise()
    np.testing.assert_allclose(photons, np.linspace(490, 510, 40)[None, None], rtol=1e-6)
    assert (scan.values, variance, scan.water_per_mm, scan.slice_mm) == ("counts", 11, 0.0192, 2)
    assert (scan.origin, scan.name, scan.patient) == ("simulated", "Jürgen 王", "P1")
    assert (scan.warnings, scan.table_mm.tolist()) == (("Mind this.",), [1, 3])
    frame = scan.frame
    assert frame.positions_mm.tolist() == [[-10, -20, 0], [-10, -20, 2]]
    assert frame.orientation == (1, 0, 0, 0, 1, 0)
    assert (frame.attribute("00100010"), frame.attribute("00180060")) == ("Tester^Ada", 120)
    assert frame.slice_tags == ({"XRayTubeCurrent": "50"},) * 2
    with h5py.File(HERE / "scan-1.h5") as file:
        assert list(frame.source_uids) == json.loads(file["places"][()])["source_uids"] != []


def test_scan_2_and_profile_2_hold_a_cone():
    scan, stated = api.load(HERE / "scan-2.h5"), HERE / "profile-2.json"
    np.testing.assert_allclose(scan.projections, write.BENCH.line_integrals(), atol=1e-5)
    assert list(dict(scan.geometry.cone).values()) == [12, 8, -0.25, 2, 7, 6, 1]
    assert api.enhance(scan, "fbp").values.shape == (7, 20, 20)
    assert_holds(load_description(stated).model_dump(mode="json"), json.loads(stated.read_text()))


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_keeps_its_card_and_gives_the_same_estimate(version):
    """That of version 1 was written by 0.1.0, with `contrast=0`."""
    model, scan = (
        api.load_model(path := HERE / f"model-{version}.safetensors"),
        api.load(HERE / "scan-1.h5"),
    )
    assert (model.card.title, model.card.steps, model.card.settings["seed"]) == ("Stored", 200, 7)
    assert_holds(model.card.model_dump(mode="json"), card_of(path))
    result = api.enhance(scan, model=model, settings=write.ESTIMATE)
    np.testing.assert_allclose(result.values, np.load(path.with_suffix(".npy")), atol=HU_TOLERANCE)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_of_other_widths_can_be_trained_further(version, tmp_path):
    first = api.load_model(HERE / f"model-{version}.safetensors")
    settings = api.TrainingSettings(steps=2, batch_size=2, learning_rate=1e-6)
    out = tmp_path / "m.safetensors"
    model = api.train([discs.noisy_scan()], "dual-domain", settings, out=out, start_from=first)
    assert model.card.architecture["image_widths"] == [6, 8]
    name = "image.stem.weight"
    np.testing.assert_allclose(model.weights[name], first.weights[name], atol=1e-4)


def test_a_training_that_0_1_0_stopped_resumes(tmp_path):
    """Its checkpoint has one output in the weights and in the optimisers' state."""
    scan, out = discs.noisy_scan(), tmp_path / "m.safetensors"
    settings = api.TrainingSettings(steps=8, batch_size=2)
    progress = Progress(lambda r: isinstance(r, Losses) and r.step == 4 and progress.cancel())
    with pytest.raises(Cancelled):
        api.train([scan], "dual-domain", settings, out=out, progress=progress)
    stopped = api.load_model(checkpoint_path(out))
    weights = {k: v[:4] if v.shape == (8, 32, 3, 3) else v for k, v in stopped.weights.items()}
    card = stopped.card.model_copy(update={"format_version": 1})
    api.save_model(Model(card, weights), checkpoint_path(out), overwrite=True)
    card = api.train([scan], "dual-domain", settings, out=out, resume=True).card
    assert (card.steps, card.format_version) == (8, 2)


@pytest.mark.parametrize(
    ("method", "stored", "expected"),
    [
        ("dual-domain", {"contrast": 0.0, "device": "cpu"}, {"texture": 0, "device": "cpu"}),
        ("dual-domain", {"contrast": 0.2}, {"texture": 0.4}),
        ("dual-domain", {"contrast": 0.9}, {}),
        ("image-cnn", {"noise_floor_hu": 12}, {}),
    ],
)
def test_the_settings_of_workspace_1_become_a_texture(tmp_path, method, stored, expected):
    content = json.loads((HERE / "workspace-1.ldct").read_text())
    content["cases"][1]["state"]["panes"][1] |= {"method": method, "settings": stored}
    (path := tmp_path / "old.ldct").write_text(json.dumps(content))
    pane = SavedWorkspace.read(path).cases[1].state.panes[1]
    assert pane.method_settings().model_dump(exclude_defaults=True) == expected
    assert pane.strength == 0.6


def test_profile_1(home):
    (home / "profiles").mkdir()
    stored = shutil.copy(HERE / "profile-1.json", home / "profiles" / "Stored.json")
    profile = load_profile("Stored")
    assert_holds(profile.model_dump(mode="json"), json.loads(stored.read_text()))
    geometry = profile.geometry(profile.angles_rad(48), 40)
    assert np.degrees(geometry.angles_rad[:2]) == pytest.approx([-10, -17.5])
    assert (geometry.beam, geometry.image_size, geometry.pixel_mm) == ("fan-arc", 32, 12.5)


@pytest.mark.parametrize(("version", "texture"), [(1, 1), (2, 0.5)])
def test_a_workspace_comes_back_in_the_window(qtbot, monkeypatch, version, texture):
    monkeypatch.chdir(HERE)
    path = HERE / f"workspace-{version}.ldct"
    qtbot.addWidget(window := MainWindow())
    window.show()
    window.tasks.restore(path)
    settle(window)
    stored, now = json.loads(path.read_text()), window.tasks.store.snapshot()
    for of_this_screen in ("geometry", "splitters"):
        del stored["layout"][of_this_screen]
    assert_holds(now.model_dump(mode="json"), stored)
    assert window.panels.tabs.currentIndex() == COMPARISON

    lower, scan = (entry.case for entry in window.workspace.entries)
    assert len(lower) == 1 and lower.noise()[0].max() < 490
    assert [mark.name for mark in window.workspace.marks.items] == ["Water", ""]
    original, hann, network, reference = (
        pane.picture.values for pane in window.panels.comparison.images.grid.panes
    )
    settings = api.method_named("fbp").settings(window="hann", cutoff=0.8)
    smooth = api.enhance(scan, "fbp", settings=settings).values[1]
    np.testing.assert_allclose(hann, 0.6 * smooth + 0.4 * original, atol=0.1)
    ends = api.enhance_both_ends(scan, model=api.load_model(f"model-{version}.safetensors"))
    np.testing.assert_allclose(network, api.with_texture(*ends, texture).values[1], atol=0.5)
    np.testing.assert_array_equal(reference, scan.reference[1])


def restamp(path, version):
    """Give the file another version, and content that this one doesn't know."""
    changes = {"format_version": version, "novelty": 1, "cases": 1}
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs["format_version"] = version
            file.move("facts", "novelty")
    elif path.suffix == ".safetensors":
        weights = {name: array.copy() for name, array in load_file(path).items()}
        save_file(weights, path, {"ldct": json.dumps(card_of(path) | changes)})
    else:
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(("version", "words"), [(99, "99, from a newer.*Update"), (0, "damaged")])
@pytest.mark.parametrize(
    ("name", "read"),
    list(
        zip(NEWEST, (api.load, api.load_model, load_description, SavedWorkspace.read), strict=True)
    ),
)
def test_an_unknown_version_is_refused_before_the_rest_is_read(
    tmp_path, name, read, version, words
):
    restamp(path := shutil.copy(HERE / name, tmp_path / name), version)
    with pytest.raises(LdctError, match=words):
        read(path)
