"""Writes one small file of each stored kind, named after its present format version.

Run `python -m tests.stored.write` after raising a version, and commit only the new files: those of
a released version never change. Add tests of their values beside those of version 1.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.cone_phantom import Bench
from ldct_gui import api
from ldct_gui.api.profiles import save_profile
from ldct_gui.core.description import Description
from ldct_gui.core.model import MODEL_FORMAT
from ldct_gui.gui.state.case_state import CaseState
from ldct_gui.gui.state.choice import ORIGINAL, REFERENCE, Choice
from ldct_gui.gui.state.saved import WORKSPACE_FORMAT, Layout, SavedCase, SavedWorkspace
from ldct_gui.gui.state.source import Simulation, Source
from ldct_gui.gui.viewing.marks import Mark
from ldct_gui.gui.viewing.view import Display
from ldct_gui.io.description_file import DESCRIPTION_FORMAT
from ldct_gui.io.scan_file import SCAN_FORMAT
from ldct_gui.metrics.scores import ScoreSettings
from ldct_gui.networks.dual_net import DualConfig
from tests import ct_files, discs

SCAN, CONE = Path("scan-1.h5"), Path(f"scan-{SCAN_FORMAT}.h5")
MODEL = Path(f"model-{MODEL_FORMAT}.safetensors")
ENHANCED = MODEL.with_suffix(".npy")
PROFILE, CONE_PROFILE = Path("profile-1.json"), Path(f"profile-{DESCRIPTION_FORMAT}.json")
WORKSPACE = Path(f"workspace-{WORKSPACE_FORMAT}.ldct")

ESTIMATE = api.method_named("dual-domain").settings(texture=0)
GEOMETRY = discs.scanner("fan-arc", views=48, channels=40, size=32, offset=0.25, start=10)
BENCH = Bench(12, 24, 24, 7.2, 8, offset=0.5, row_offset=-0.25, tilt_deg=2)


def write_cone():
    grid = {"image_size": 20, "pixel_mm": 5, "image_slices": 7, "slice_mm": 6, "image_centre_mm": 1}
    api.convert(BENCH.write(Path("cone.npy"), remove_rings=False, **grid), CONE)
    more = {"rotation_axis": "horizontal", "reverse_rows": True, "crop": (0, 12, 2, 22)}
    description = Description(**BENCH.description(**grid, **more, binning=2, beam_hardening=0.1))
    shutil.copy(save_profile("Cone", description), CONE_PROFILE)


def write_scan():
    source = ct_files.series(Path("source"), zs=(0, 2), XRayTubeCurrent=50)
    scan = replace(
        discs.noisy_scan(2, 500, paired=True, geometry=GEOMETRY, patient="P1"),
        incident_photons=np.linspace(490, 510, 40, dtype=np.float32)[None, None],
        reference=np.repeat(discs.hu(discs.image(GEOMETRY, discs.BODY)), 2, 0),
        frame=api.load(source).frame,
        table_mm=np.array([1.0, 3]),
        origin="simulated",
        name="Jürgen 王",
        warnings=("Mind this.",),
    )
    api.save(scan, SCAN)


def write_model():
    scan, settings = api.load(SCAN), api.TrainingSettings(steps=200, batch_size=4, seed=7)
    narrow = DualConfig(sinogram_widths=(4, 6), image_widths=(6, 8), lesion_aware=True)
    with patch("ldct_gui.training.dual_task.config_from", return_value=narrow):
        model = api.train([scan], "dual-domain", settings, out=MODEL)
    card = model.card.model_copy(update={"title": "Stored", "credits": "Generated discs"})
    api.save_model(replace(model, card=card), MODEL, overwrite=True)
    api.save(api.enhance(scan, model=api.load_model(MODEL), settings=ESTIMATE), ENHANCED)


def write_profile():
    description = Description(
        values="counts",
        axes="views,slices,channels",
        beam="fan-arc",
        angle_start_deg=10,
        angle_step_deg=7.5,
        reverse_rotation=True,
        reverse_channels=True,
        source_to_axis_mm=595,
        source_to_detector_mm=1085.6,
        detector_pitch_mm=23.5,
        detector_offset_channels=0.25,
        incident_photons=500,
        gain=2,
        electronic_variance=11,
        correct_faults=True,
        water_per_mm=0.0192,
        image_size=32,
        pixel_mm=12.5,
        slice_mm=2,
        variable="sinogram",
    )
    shutil.copy(save_profile("Stored", description), PROFILE)


def write_workspace():
    """Its paths are relative, so it opens from its own folder."""
    source = Source(path=SCAN, key=api.list_series(SCAN).series[0].key)
    lower = Simulation(
        of=source, settings=api.SimulationSettings(mas=0.05, seed=3), start=1, stop=2
    )
    model_hash = api.load_model(MODEL).hash
    state = CaseState(
        panes=(
            ORIGINAL,
            Choice(method="fbp", settings={"window": "hann", "cutoff": 0.8}, strength=0.6),
            Choice(
                method="dual-domain",
                settings={"texture": 0.5},
                model_path=MODEL,
                model_hash=model_hash,
                label="Stored",
            ),
            REFERENCE,
        ),
        active=2,
        position=(1, 10, 20),
        slab_mm=4,
        display=Display(
            width=1500, level=-600, zoom=2, centre_mm=(5, -8), turn=((-1, 0), (0, 1)), inverted=True
        ),
        difference_range=50,
        marks=(
            Mark(kind="circle", start=(16, 16), end=(19, 16), name="Water", colour=1),
            Mark(kind="length", start=(4, 8), end=(12, 8), colour=2, index=1),
        ),
    )
    SavedWorkspace(
        cases=[
            SavedCase(source=Source(simulation=lower), state=CaseState(slab="mip")),
            SavedCase(source=source, state=state),
        ],
        current=1,
        scoring=ScoreSettings(low_hu=-160, high_hu=240, inside_circle=False),
        layout=Layout(panel=2, shows_removed=True),
    ).write(WORKSPACE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["LDCT_HOME"] = folder
        for write in (write_scan, write_cone, write_model, write_profile, write_workspace):
            write()
        for path in (SCAN, CONE, MODEL, ENHANCED, PROFILE, CONE_PROFILE, WORKSPACE):
            shutil.copy(path, Path(__file__).parent)
