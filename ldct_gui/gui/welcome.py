"""The first screen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from ldct_gui.gui.widgets.layouts import boxed, column, row
from ldct_gui.gui.widgets.text import button, label

STEPS = (
    ("Open", "Drop a DICOM folder or a file of projections anywhere on this window."),
    ("Enhance", "One press applies the best ready method. Hold O to see the original."),
    ("Go further", "Train on your own scans without clean data, and compare methods."),
)


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.open_folder = button("Open a folder…", "folder-open-outline", primary=True)
        self.open_files = button("Open files…", "file-outline")
        self.demo = button("Try the demo", "flask-outline")
        logo = QLabel()
        logo.setPixmap(QApplication.windowIcon().pixmap(64, 64))
        steps = (
            column(label(f"{number}   {title}", "heading"), label(text, "hint"))
            for number, (title, text) in enumerate(STEPS, 1)
        )
        content = column(
            row(logo, label("Make low-dose CT readable", "title", wrap=False), None),
            *steps,
            row(self.open_folder, self.open_files, self.demo),
            label("Research software. It is not a cleared medical device.", "hint"),
        )
        content.setSpacing(18)
        card = boxed(content)
        card.setFixedWidth(self.fontMetrics().averageCharWidth() * 84)
        layout = column(None, card, None)
        layout.setAlignment(card, Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(layout)
