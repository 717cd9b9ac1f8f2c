import pytest

from ldct_gui.api.saving import save
from ldct_gui.cli.app import run
from tests.discs import noisy_scan


@pytest.fixture
def ldct(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds scan.npy; returns its status and standard error."""
    monkeypatch.chdir(tmp_path)
    save(noisy_scan(), "scan.npy")
    return lambda line: (run(line.split()), capsys.readouterr().err)
