"""The control for the scale of difference images."""

from PySide6.QtWidgets import QWidget

from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.number_field import NumberField
from ldct_gui.gui.widgets.text import label


class DifferenceScale(QWidget):
    """The value that a difference image shows as white."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.field, self._unit = NumberField(), label(role="hint", wrap=False)
        self.field.setFixedWidth(58)
        self.field.setAccessibleName("Scale of the difference")
        self.setLayout(row(label("±"), self.field, self._unit))
        self.field.editingFinished.connect(self._set)
        workspace.current_changed.connect(self._show)
        workspace.view.changed.connect(self._show)

    def _set(self) -> None:
        if entry := self._workspace.current:
            known = entry.state.difference_range
            self._workspace.update(difference_range=abs(self.field.value_or(known)) or known)
            self._show()

    def _show(self) -> None:
        if entry := self._workspace.current:
            self.field.set_value(entry.state.difference_range)
            self._unit.setText(entry.grid.unit)
