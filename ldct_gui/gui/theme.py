"""The dark reading-room look."""

from functools import cache

import qtawesome
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from ldct_gui.core.folders import bundled

BACKGROUND = "#15181d"
FIELD = "#0e1014"
RAISED = "#252a32"
LINE = "#333a45"
TEXT = "#d5dae2"
MUTED = "#8f99a8"
DISABLED = "#59616d"
ACCENT = "#2f74c9"
CAUTION = "#f0b64c"

COLOURS = ("#56b4e9", "#e69f00", "#3fc99b", "#e58fc0", "#f0e442", "#f0713a", "#a99bff", "#c8c8c8")
"""For curves and marks; told apart on black, and by most colour-blind readers."""


def colour(number: int) -> QColor:
    return QColor(COLOURS[number % len(COLOURS)])


@cache
def icon(name: str, tint: str = TEXT) -> QIcon:
    """A Material Design icon. It is drawn once, not in Python at every repaint."""
    glyph, drawn = qtawesome.icon(f"mdi6.{name}", color=tint, color_disabled=DISABLED), QIcon()
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Disabled):
        drawn.addPixmap(glyph.pixmap(64, 64, mode), mode)
    drawn.addPixmap(drawn.pixmap(64, 64), QIcon.Mode.Selected)
    return drawn


def apply_theme(app: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(BACKGROUND))
    for roles, shade in (
        ((role.Base,), FIELD),
        ((role.AlternateBase,), BACKGROUND),
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), TEXT),
        ((role.ToolTipBase,), RAISED),
        ((role.PlaceholderText,), MUTED),
        ((role.Highlight, role.Accent, role.Link), ACCENT),
        ((role.HighlightedText,), "white"),
    ):
        for each in roles:
            palette.setColor(each, QColor(shade))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(DISABLED))
    app.setStyle("Fusion")
    app.setPalette(palette)
    resources = bundled("resources")
    sheet = (resources / "theme.qss").read_text(encoding="utf-8")
    app.setStyleSheet(
        sheet.replace("url(", f'url("{resources.as_posix()}/').replace(".svg)", '.svg")')
    )
    app.setWindowIcon(QIcon(str(resources / "ldct.svg")))
