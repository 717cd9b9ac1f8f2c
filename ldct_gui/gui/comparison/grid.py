"""Panes in the arrangement that makes their pictures largest."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget

from ldct_gui.gui.viewing.pane import ImagePane
from ldct_gui.gui.widgets.text import icon_button

GAP = 3
BAND = 24


class PaneGrid(QObject):
    """Lays panes out on `stage`, each with a button for its settings and one to remove it."""

    activated = Signal(int)
    settings_requested = Signal(int)
    removal_requested = Signal(int)
    maximised = Signal(int)

    def __init__(self, stage: QWidget, new_pane: Callable[[], ImagePane]) -> None:
        super().__init__(stage)
        self._stage, self._new_pane = stage, new_pane
        self._pool: list[ImagePane] = []
        self._buttons: list[tuple[QWidget, QWidget]] = []
        self._shown: list[int] = []
        self._tallness = 1.0
        stage.setMinimumHeight(240)
        stage.installEventFilter(self)

    @property
    def panes(self) -> list[ImagePane]:
        return [self._pool[number] for number in self._shown]

    def show(self, numbers: list[int], has_insets: bool) -> list[ImagePane]:
        while len(self._pool) <= max(numbers):
            self._grow()
        layout = numbers, 1.3 if has_insets else 1.0
        if layout != (self._shown, self._tallness):
            self._shown, self._tallness = layout
            self._arrange()
        return self.panes

    def offer(self, number: int, settings: bool, removal: bool) -> None:
        """Show or hide the pane's two buttons."""
        self._pool[number].spare = BAND * (2 if settings else removal)
        for button, shown in zip(self._buttons[number], (removal, settings), strict=True):
            button.setVisible(shown)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self._shown:
            self._arrange()
        return False

    def _grow(self) -> None:
        number, pane = len(self._pool), self._new_pane()
        pane.setParent(self._stage)
        pane.pressed.connect(partial(self.activated.emit, number))
        pane.double_clicked.connect(partial(self.maximised.emit, number))
        settings, remove = icon_button("tune", "Settings"), icon_button("close", "Remove")
        settings.clicked.connect(lambda: self.settings_requested.emit(number))
        remove.clicked.connect(lambda: self.removal_requested.emit(number))
        for button in (settings, remove):
            button.setParent(pane)
            button.resize(BAND, BAND - 3)
        self._pool.append(pane)
        self._buttons.append((remove, settings))

    def _arrange(self) -> None:
        count, width, height = len(self._shown), self._stage.width(), self._stage.height()

        def side(columns: int) -> float:
            across, down = width / columns, height / math.ceil(count / columns) - BAND
            return max(min(across, down / self._tallness), min(across / self._tallness, down))

        columns = max(range(count, 0, -1), key=side)
        rows = math.ceil(count / columns)
        columns = math.ceil(count / rows)
        across, down = (width + GAP) // columns, (height + GAP) // rows
        for place, number in enumerate(self._shown):
            line, column = divmod(place, columns)
            indent = (columns - min(columns, count - line * columns)) * across // 2
            pane = self._pool[number]
            pane.setGeometry(indent + column * across, line * down, across - GAP, down - GAP)
            for slot, button in enumerate(self._buttons[number], 1):
                button.move(pane.width() - slot * BAND - 1, 1)
        for number, pane in enumerate(self._pool):
            pane.setVisible(number in self._shown)
            if number not in self._shown:
                pane.show_hint("")
        self._stage.setFocusProxy(self.panes[0])
