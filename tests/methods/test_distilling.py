"""`packaging/distil.py`, which makes the bundled `dual-domain`."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from ldct_gui import api
from ldct_gui.core.model import Model
from ldct_gui.methods.choosing import bundled_model
from ldct_gui.networks.dual_net import DualConfig
from tests.discs import noisy_scan


@pytest.fixture
def distil(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "packaging")
    return importlib.import_module("distil")


def test_pruning_to_the_same_widths_only_reorders_the_channels(distil, monkeypatch):
    monkeypatch.setenv("LDCT_FLOAT32", "1")
    teacher = bundled_model("dual-domain")
    student = Model(teacher.card, distil.pruned(teacher, DualConfig(**teacher.card.architecture)))
    assert student.hash != teacher.hash
    before, after = (api.enhance(noisy_scan(), model=m).values for m in (teacher, student))
    np.testing.assert_allclose(after, before, atol=0.05)


def test_the_student_learns_the_teacher_s_images_and_not_the_partner_s(distil, monkeypatch):
    teacher, scan = bundled_model("dual-domain"), noisy_scan(paired=True)
    config, settings = DualConfig(**teacher.card.architecture), api.TrainingSettings(steps=30)
    right = api.enhance(scan, "dual-domain[texture=0]").values
    monkeypatch.setattr(distil, "reconstructor", lambda *_: lambda _: right[None] + 200)
    student = distil.distilled(teacher, [teacher], config, [scan], settings)
    shift = api.enhance(scan, "dual-domain[texture=0]", model=student).values - right
    assert np.median(shift) > 10
