"""The strength of the active pane, and the button that shows the original while it is held."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.text import button, label


class StrengthControl(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setSingleStep(5)
        self.slider.setFixedWidth(110)
        self.slider.setAccessibleName("Strength")
        self.slider.setToolTip("Lower it to bring some of the natural noise texture back")
        self._percent = label(wrap=False)
        self._percent.setFixedSize(self.fontMetrics().size(0, "100% "))
        self.original = button("Original", "eye-outline")
        self.original.setToolTip("Hold this, or its key, to see the original in the same place")
        self.setLayout(row(label("Strength"), self.slider, self._percent, self.original))
        self.slider.valueChanged.connect(self._set_strength)
        self.original.pressed.connect(lambda: workspace.peek(True))
        self.original.released.connect(lambda: workspace.peek(False))
        workspace.changed.connect(self._show)

    def _set_strength(self, percent: int) -> None:
        self._workspace.set_strength(percent / 100)

    def _show(self) -> None:
        if entry := self._workspace.current:
            choice = entry.state.choice
            self.slider.setEnabled(choice.kind == "method")
            self.original.setEnabled(any(pane.kind == "method" for pane in entry.state.panes))
            self.slider.blockSignals(True)
            self.slider.setValue(round(100 * choice.strength))
            self.slider.blockSignals(False)
            self._percent.setText(f"{choice.strength:.0%}" if choice.kind == "method" else "–")
