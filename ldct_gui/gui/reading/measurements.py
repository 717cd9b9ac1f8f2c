"""What the marks on this slice measure in every pane: as a table, and as a line profile."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ldct_gui.gui.state.pictures import picture_of
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.viewing.marks import Mark
from ldct_gui.gui.viewing.measuring import length_mm, length_text, profile, statistics
from ldct_gui.gui.viewing.picture import Picture
from ldct_gui.gui.widgets.plot import Plot
from ldct_gui.gui.widgets.table import Cell, Table

UPDATE_INTERVAL_MS = 80


class MeasurementTable(Table):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Draw a box, a circle or a length to measure every pane at once.")
        self._workspace = workspace
        self.setAccessibleName("Measurements")
        _follow(self, workspace, self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        pictures = _pictures(self._workspace)
        unit = next((picture.unit for picture in pictures.values()), "HU")
        headers = [
            "Mark",
            "Image",
            f"Mean ({unit})",
            "SD",
            "Min",
            "Max",
            "Median",
            "Size",
            "Pixels",
        ]
        rows: list[list[Cell]] = []
        for mark in self._workspace.marks.items:
            shown = [(title, each) for title, each in pictures.items() if mark.is_on(each)]
            if mark.kind == "length":
                shown = [("All", each) for _, each in shown[:1]]
            rows += [[mark.name, title, *_cells(mark, each)] for title, each in shown]
        self.set_rows(headers, rows)


class ProfilePlot(Plot):
    """Along the selected length, or else the newest one on this slice."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(hint="Draw a length on a pane to see the profile of every pane along it.")
        self._workspace = workspace
        _follow(self, workspace, self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def refresh(self) -> None:
        marks, pictures, curves = self._workspace.marks, _pictures(self._workspace), {}
        preferred = [marks.chosen] if marks.chosen else []
        for title, picture in pictures.items():
            for mark in (*marks.items, *preferred):
                if mark.kind == "length" and mark.is_on(picture):
                    curves[title] = profile(mark, picture)
            self.set_labels("mm" if picture.plane.has_scale else "pixels", picture.unit)
        self.set_curves(curves)


def _follow(widget: QWidget, workspace: Workspace, refresh: Callable[[], None]) -> None:
    """Refresh a few times a second at most, so that scrolling and dragging don't wait for it."""
    timer = QTimer(widget, singleShot=True, interval=UPDATE_INTERVAL_MS)
    timer.timeout.connect(refresh)
    for signal in (workspace.changed, workspace.marks.changed, workspace.results.arrived):
        signal.connect(lambda *_: widget.isVisible() and not timer.isActive() and timer.start())


def _pictures(workspace: Workspace) -> dict[str, Picture]:
    if not (entry := workspace.current):
        return {}
    found = {p.full_title: picture_of(workspace.results, entry, p) for p in entry.state.panes}
    return {title: picture for title, picture in found.items() if isinstance(picture, Picture)}


def _cells(mark: Mark, picture: Picture) -> list[Cell]:
    if mark.kind == "length":
        size = length_mm(mark, picture.plane), length_text(mark, picture.plane)
        return [None, None, None, None, None, size, None]
    if (found := statistics(mark, picture)) is None:
        return [None, None, None, None, None, None, (0, "0")]
    values = found.mean, found.sd, found.minimum, found.maximum, found.median
    area = None if found.area_mm2 is None else (found.area_mm2, f"{found.area_mm2:.1f} mm²")
    return [*((v, picture.text(v)) for v in values), area, (found.pixels, str(found.pixels))]
