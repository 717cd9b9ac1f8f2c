"""The comparison panel: images of a case, and the commissioning of methods on phantoms."""

from PySide6.QtWidgets import QStackedWidget, QTabBar

from ldct_gui.gui.comparison.images import ComparisonImages
from ldct_gui.gui.state.workspace import Workspace


class ComparisonPanel(QStackedWidget):
    """`views` switches between the two; the owner places it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.images = ComparisonImages(workspace)
        self.addWidget(self.images)
        self.views = QTabBar()
        self.views.addTab("Images")
        self.views.addTab("Commissioning")
        self.views.currentChanged.connect(self._show_view)

    def _show_view(self, number: int) -> None:
        if number == self.count():
            from ldct_gui.gui.commissioning.view import CommissioningView

            self.addWidget(CommissioningView(self._workspace))
        self.setCurrentIndex(number)
