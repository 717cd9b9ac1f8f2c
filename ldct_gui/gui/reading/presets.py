"""Choosing, typing and editing windows."""

from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QWidget

from ldct_gui.core.errors import LdctError
from ldct_gui.gui.state.choice import ORIGINAL
from ldct_gui.gui.state.header import stored_window
from ldct_gui.gui.state.pictures import picture_of
from ldct_gui.gui.state.preferences import DEFAULT_PRESETS, WindowPreset
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.viewing.picture import Picture
from ldct_gui.gui.widgets.dialog import FormDialog
from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.number_field import NumberField
from ldct_gui.gui.widgets.text import button, label

MAX_PRESETS = 9


def use_preset(workspace: Workspace, number: int) -> None:
    """Presets count from 1. 0 is the file's own window or, without one, the values' range."""
    presets, entry = workspace.preferences.presets, workspace.current
    if not entry:
        return
    if 0 < number <= len(presets) and entry.grid.unit == "HU":
        workspace.view.set_window(presets[number - 1].width, presets[number - 1].level)
    elif number == 0 and (window := stored_window(entry.grid)):
        workspace.view.set_window(*window)
    elif number == 0:
        picture = picture_of(workspace.results, entry, ORIGINAL)
        if isinstance(picture, Picture):
            workspace.view.fit_window(picture.values)


class WindowControl(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.preset, self.width_field, self.level_field = QComboBox(), NumberField(), NumberField()
        self.preset.setAccessibleName("Window preset")
        self.preset.setPlaceholderText("Custom")
        self.preset.setFixedWidth(self.fontMetrics().horizontalAdvance("0  File's own") + 56)
        for field, name in ((self.width_field, "Window width"), (self.level_field, "Window level")):
            field.setFixedWidth(self.fontMetrics().horizontalAdvance("0.000000") + 20)
            field.setAccessibleName(name)
            field.setToolTip(name)
            field.editingFinished.connect(self._set_typed)
        fields = label("W", "hint"), self.width_field, label("L", "hint"), self.level_field
        self.setLayout(row(self.preset, *fields, None))
        self.preset.activated.connect(self._set_preset)
        workspace.view.changed.connect(self._show_window)
        workspace.preferences_changed.connect(self._list_presets)
        workspace.current_changed.connect(self._list_presets)
        self._list_presets()

    @property
    def _presets(self) -> tuple[WindowPreset, ...]:
        entry = self._workspace.current
        return () if entry and entry.grid.unit != "HU" else self._workspace.preferences.presets

    def _list_presets(self) -> None:
        self.preset.clear()
        for number, preset in enumerate(self._presets, 1):
            self.preset.addItem(f"{number}  {preset.name}", number)
        self.preset.addItem("0  File's own", 0)
        self._show_window()

    def _show_window(self) -> None:
        display = self._workspace.view.display
        self.width_field.set_value(float(f"{display.width:.4g}"))
        self.level_field.set_value(float(f"{display.level:.4g}"))
        windows = [(preset.width, preset.level) for preset in self._presets]
        window = display.width, display.level
        self.preset.setCurrentIndex(windows.index(window) if window in windows else -1)

    def _set_preset(self) -> None:
        use_preset(self._workspace, self.preset.currentData())

    def _set_typed(self) -> None:
        view = self._workspace.view
        width, level = view.display.width, view.display.level
        if self.width_field.isModified():
            width = abs(self.width_field.value_or(width)) or width
        if self.level_field.isModified():
            level = self.level_field.value_or(level)
        view.set_window(width, level)


class PresetsDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        rows = [(QLineEdit(), NumberField(), NumberField()) for _ in range(MAX_PRESETS)]
        grid = QGridLayout()
        for place, title in enumerate(("Key", "Name", "Width (HU)", "Level (HU)")):
            grid.addWidget(label(title, "hint", wrap=False), 0, place)
        for number, fields in enumerate(rows, 1):
            grid.addWidget(label(str(number)), number, 0)
            for place, field in enumerate(fields, 1):
                grid.addWidget(field, number, place)

        def keep() -> None:
            presets = tuple(_preset(*fields) for fields in rows if fields[0].text().strip())
            workspace.prefer(presets=presets)

        standard = button("Restore the standard ones")
        hint = label("Clear a name to remove its preset.", "hint", wrap=False)
        super().__init__(parent, "Window presets", "Keep", keep, grid, row(hint, None, standard))
        self.rows = rows
        standard.clicked.connect(lambda: self._fill(DEFAULT_PRESETS))
        self._fill(workspace.preferences.presets)

    def _fill(self, presets: tuple[WindowPreset, ...]) -> None:
        for number, (name, width, level) in enumerate(self.rows):
            preset = presets[number] if number < len(presets) else None
            name.setText(preset.name if preset else "")
            width.set_value(preset.width if preset else None)
            level.set_value(preset.level if preset else None)


def _preset(name: QLineEdit, width: NumberField, level: NumberField) -> WindowPreset:
    span, middle = width.value() or 0, level.value() or 0
    if span <= 0:
        raise LdctError(f"The width of {name.text()} must be above zero.")
    return WindowPreset(name=name.text().strip(), width=span, level=middle)
