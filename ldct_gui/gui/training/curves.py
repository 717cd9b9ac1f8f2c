"""Training curves, each on its own scale."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtWidgets import QWidget

from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.plot import Plot


class Curves(QWidget):
    def __init__(self, hint: str) -> None:
        super().__init__()
        self.plots = [Plot("Minutes", hint=hint)]
        self._row = row(*self.plots, grow=self.plots[0])
        self.setLayout(self._row)
        self.setMinimumHeight(160)

    def show_curves(self, curves: Mapping[str, Sequence[tuple[float, float]]]) -> None:
        """Each curve is (seconds, value) points."""
        named = [(name, points) for name, points in curves.items() if points]
        while len(self.plots) < len(named):
            self.plots.append(Plot("Minutes"))
            self._row.addWidget(self.plots[-1], 1)
        for number, plot in enumerate(self.plots):
            plot.setVisible(number < max(len(named), 1))
            if number < len(named):
                name, points = named[number]
                seconds, values = np.array(points).T
                plot.set_curves({name: (seconds / 60, values)})
            else:
                plot.set_curves({})
