import json

import pytest
from PySide6.QtCore import QPoint, Qt

from ldct_gui.gui.commissioning.view import CATPHAN, CommissioningView
from ldct_gui.gui.state.source import Source
from ldct_gui.gui.state.workspace import Workspace
from tests.metrics.catphans import catphan


@pytest.fixture
def workspace(engine):
    workspace = Workspace(engine)
    workspace.select(workspace.add(catphan(roll_deg=4), Source()))
    return workspace


@pytest.fixture
def view(workspace, qtbot):
    view = CommissioningView(workspace)
    qtbot.addWidget(view)
    view.source.setCurrentIndex(CATPHAN)
    view.resize(1080, 600)
    view.show()
    qtbot.waitUntil(view.measure.isEnabled, timeout=60_000)
    view.measure.click()
    qtbot.waitUntil(view.save.isEnabled, timeout=60_000)
    return view


def teflon_on_screen(view):
    return next(float(row[3]) for row in view.pages.widget(1).table.texts() if row[1] == "teflon")


def test_dragging_an_roi_measures_again_and_the_report_says_so(view, engine, qtbot, tmp_path):
    assert teflon_on_screen(view) == pytest.approx(950, abs=1.5)
    pane = view.placer.pane
    mark = next(mark for mark in view.placer.marks.items if mark.name == "teflon")
    start = pane.placement.to_screen(mark.start).toPoint()
    qtbot.mousePress(pane.viewport(), Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(pane.viewport(), start + QPoint(0, 40))
    qtbot.mouseRelease(pane.viewport(), Qt.MouseButton.LeftButton, pos=start + QPoint(0, 40))
    assert not view.save.isEnabled()
    qtbot.waitUntil(view.save.isEnabled, timeout=60_000)
    assert teflon_on_screen(view) == pytest.approx(95, abs=1.5)

    view.save_report(tmp_path)
    qtbot.waitUntil(lambda: engine.idle, timeout=60_000)
    saved = json.loads(next(tmp_path.glob("*/report.json")).read_text())
    assert saved["inserts_hu"]["teflon"] == pytest.approx(95, abs=1.5)
    assert saved["facts"]["ROIs"] == "moved by the user"

    view.placer.restore.click()
    qtbot.waitUntil(view.save.isEnabled, timeout=60_000)
    assert teflon_on_screen(view) == pytest.approx(950, abs=1.5)
    assert view.report.facts["ROIs"] == "placed automatically"


def test_another_case_drops_the_report(view, workspace, engine, qtbot):
    view.measure.click()
    workspace.select(workspace.add(catphan().select(slice(0, 4)), Source()))
    qtbot.waitUntil(lambda: engine.idle, timeout=60_000)
    assert view.report is None and not view.pages.isVisible()
    assert not view.measure.isEnabled() and not view.save.isEnabled()
