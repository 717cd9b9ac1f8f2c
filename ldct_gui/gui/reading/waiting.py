"""Asking before a slow method runs over many slices."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from ldct_gui.gui.state.layer import PATIENCE_SECONDS, Layer
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.messages import confirm
from ldct_gui.gui.widgets.text import button, duration, label


class WaitingBar(QWidget):
    """Shows while a plane, a slab or the scores need slices that would take long."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.text, self.compute = label(role="warning"), button("Compute them", "play")
        self.setLayout(row(self.text, self.compute, grow=self.text))
        self.compute.clicked.connect(workspace.results.agree)
        self.compute.clicked.connect(workspace.changed)
        self.hide()

    def show_cost(self, layers: Sequence[Layer], slices: slice) -> None:
        self.text.setText(_cost(layers, slices) if layers else "")
        self.setVisible(bool(layers))


def ask_if_slow(parent: QWidget, layers: Sequence[Layer], proceed: Callable[[], object]) -> None:
    """Call `proceed`, which needs every slice of the layers, once the user knows the cost."""
    whole = slice(None)
    if sum(layer.seconds_for(whole) for layer in layers) > PATIENCE_SECONDS:
        confirm(parent, _cost(layers, whole), "Go on", proceed)
    else:
        proceed()


def _cost(layers: Sequence[Layer], slices: slice) -> str:
    seconds = {layer.choice.title: layer.seconds_for(slices) for layer in layers}
    names = " and ".join(title for title, each in seconds.items() if each)
    return (
        f"This needs more slices from {names}. They take about {duration(sum(seconds.values()))}."
    )
