import json

import pytest

from ldct_gui.api.saving import save
from ldct_gui.cli.app import run
from tests.metrics.catphans import MATERIALS, catphan


def test_qa_prints_the_inserts_and_writes_a_report_without_identity(tmp_path, capsys):
    save(catphan(roll_deg=3), tmp_path / "MARKER")
    options = ["--json", "--out", str(tmp_path / "report"), "--hu-tolerance", "45"]
    assert run(["qa", str(tmp_path / "MARKER"), *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    expected = {name: hu for name, (_, _, hu) in MATERIALS.items()}
    assert printed["inserts_hu"] == pytest.approx(expected, abs=1.5)
    assert printed["summary"][0]["within_limits"]
    assert printed == json.loads((tmp_path / "report/report.json").read_text())
    assert not any(b"MARKER" in path.read_bytes() for path in (tmp_path / "report").iterdir())


def test_qa_without_a_phantom_names_the_cause(tmp_path, capsys):
    save(catphan().select(slice(0, 3)), tmp_path / "water")
    assert run(["qa", str(tmp_path / "water"), "--out", str(tmp_path / "report")]) == 1
    assert "No CatPhan 504" in capsys.readouterr().err and not (tmp_path / "report").exists()
