"""Files with a few bytes changed either open or raise `LdctError`; nothing else escapes."""

from contextlib import suppress

import numpy as np
import pytest

from ldct_gui.api.loading import load
from ldct_gui.api.saving import save
from ldct_gui.core.errors import LdctError
from tests import discs
from tests.ct_files import series, write_sinogram

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = 60


@pytest.mark.parametrize("name", ["dicom/im99", "a.npy", "a.json", "b.nii", "c.tif"])
def test_damage_is_reported(tmp_path, name):
    volume = load(series(tmp_path / "dicom", [0]))
    write_sinogram(tmp_path / "a.npy", discs.scanner(views=24, channels=16, size=8))
    save(volume, tmp_path / "b.nii")
    save(volume, tmp_path / "c.tif")
    path, rng, opened = tmp_path / name, np.random.default_rng(0), 0
    sound = np.fromfile(path, np.uint8)
    for _ in range(ROUNDS):
        damaged = sound.copy()
        damaged[rng.integers(0, min(len(sound), 900), 3)] = rng.choice([0, 45, 48, 57, 255], 3)
        damaged.tofile(path)
        with suppress(LdctError):
            opened += len(load(path)) > 0
    assert opened < ROUNDS
