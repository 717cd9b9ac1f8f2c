"""Named curves in the theme's colours."""

import html
from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent

from ldct_gui.gui import theme
from ldct_gui.gui.widgets.table import paint_hint


class Plot(pg.PlotWidget):
    """Always shows all of its curves, and `hint` while it has none."""

    def __init__(self, x_label: str = "", y_label: str = "", hint: str = "") -> None:
        super().__init__(background=theme.FIELD, enableMenu=False)
        self.hint = hint
        self.lines: dict[str, pg.PlotCurveItem] = {}
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plotItem.setMouseEnabled(x=False, y=False)
        self.plotItem.hideButtons()
        self.plotItem.showGrid(x=True, y=True, alpha=0.12)
        self.plotItem.setContentsMargins(2, 8, 10, 2)
        self.plotItem.addLegend(
            offset=(-6, 4), labelTextColor=theme.TEXT, brush="#0e1014c0", verSpacing=-6
        )
        for side in ("bottom", "left"):
            axis = self.plotItem.getAxis(side)
            axis.setPen(theme.MUTED)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1)
        self.set_labels(x_label, y_label)
        self.plotItem.hide()

    def set_labels(self, x_label: str, y_label: str) -> None:
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.plotItem.getAxis(side).setLabel(html.escape(text))

    def set_curves(self, curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> None:
        if list(curves) != list(self.lines):
            self.plotItem.clear()
            self.lines = {
                name: pg.PlotCurveItem(
                    pen=theme.colour(number), name=html.escape(name), antialias=True
                )
                for number, name in enumerate(curves)
            }
            for line in self.lines.values():
                self.plotItem.addItem(line)
            self.plotItem.setVisible(bool(curves))
        for name, (x, y) in curves.items():
            self.lines[name].setData(np.asarray(x), np.asarray(y), connect="finite")

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.plotItem.isVisible():
            paint_hint(self, self.hint)
