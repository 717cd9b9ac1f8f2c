"""The menu of every method and model that suits the case on screen."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from ldct_gui.api.catalog import methods_for
from ldct_gui.api.pairing import has_reference
from ldct_gui.gui.state.choice import ORIGINAL, REFERENCE, Choice
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.widgets.text import errors_shown, menu_text, tooltip


class MethodMenu(QMenu):
    def __init__(
        self, parent: QWidget, workspace: Workspace, choose: Callable[[Choice], None]
    ) -> None:
        super().__init__("Enhance &with", parent)
        self._workspace, self._choose, self._owner = workspace, choose, parent
        self.setToolTipsVisible(True)
        self.aboutToShow.connect(self.fill)

    def fill(self) -> None:
        self.clear()
        if not (entry := self._workspace.current):
            return
        models = self._workspace.shelf.library.models
        for method in methods_for(entry.case):
            choices = [Choice.of_model(m) for m in models if m.card.method == method.name]
            for choice in choices if method.training else [Choice(method=method.name)]:
                self._offer(choice, method.summary)
            if method.training and not choices:
                self.addAction(f"{menu_text(method.title)} (train it first)").setEnabled(False)
        self.addSeparator()
        for choice in (ORIGINAL, REFERENCE)[: 1 + has_reference(entry.case)]:
            if choice not in entry.state.panes:
                self._offer(choice, "")

    def _offer(self, choice: Choice, summary: str) -> None:
        action = self.addAction(menu_text(choice.title))
        action.setToolTip(tooltip(summary))
        action.triggered.connect(partial(self._pick, choice))

    def _pick(self, choice: Choice) -> None:
        with errors_shown(self._owner):
            self._choose(choice)
