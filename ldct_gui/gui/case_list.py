"""The list of open cases."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ldct_gui.core.scan import Case, Scan
from ldct_gui.gui import theme
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.widgets.table import paint_hint
from ldct_gui.gui.widgets.text import count, tooltip


class CaseList(QListWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setAccessibleName("Cases")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.currentRowChanged.connect(self._select)
        workspace.cases_changed.connect(self._fill)
        workspace.current_changed.connect(self._fill)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.count():
            paint_hint(self, "Cases that you open are listed here.")

    def _select(self, line: int) -> None:
        if line >= 0:
            self._workspace.select(self._workspace.entries[line])

    def _fill(self) -> None:
        workspace = self._workspace
        self.blockSignals(True)
        while self.count() > len(workspace.entries):
            self.takeItem(self.count() - 1)
        for line, entry in enumerate(workspace.entries):
            if line == self.count():
                self.addItem(QListWidgetItem())
            item, case = self.item(line), entry.case
            icon = "sine-wave" if isinstance(case, Scan) else "image-multiple-outline"
            item.setIcon(theme.icon(icon, theme.CAUTION if case.warnings else theme.TEXT))
            item.setText(f"{workspace.title(entry)}\n{_kind(case)}")
            item.setToolTip(tooltip("\n".join((item.text(), *case.warnings))))
            if entry is workspace.current:
                self.setCurrentRow(line)
        self.blockSignals(False)


def _kind(case: Case) -> str:
    kind = case.origin.capitalize() if isinstance(case, Scan) else "Images"
    return f"{kind}, {count(len(case), 'slice')}"
