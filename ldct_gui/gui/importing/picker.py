"""Choosing among the series of a folder."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QDialog,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from ldct_gui.core.series import Listing, Series, Skipped
from ldct_gui.gui.engine import Engine, Job
from ldct_gui.gui.importing.thumbnail import SIZE, thumbnail
from ldct_gui.gui.widgets.dialog import resize_within_screen
from ldct_gui.gui.widgets.layouts import column, row
from ldct_gui.gui.widgets.messages import discreet
from ldct_gui.gui.widgets.text import button, count, label, say

_TECHNIQUE = ("Kernel", "Thickness (mm)", "kVp", "Readouts")


class SeriesCard(QWidget):
    def __init__(self, series: Series, number: int, hide_identity: bool) -> None:
        super().__init__()
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedSize(SIZE, SIZE)
        self.picture.setStyleSheet("background: black")
        slices, down, across = series.shape
        noun = "slice" if series.kind == "images" else "sinogram"
        facts = [f"{count(slices, noun)} of {down} × {across}", series.format]
        facts += [f"{key}: {series.details[key]}" for key in _TECHNIQUE if key in series.details]
        person = [text for key, text in series.details.items() if key not in _TECHNIQUE]
        person += [series.path.name] * (series.path.stem != series.name)
        lines = [label(f"Series {number}" if hide_identity else series.name, "heading")]
        if person and not hide_identity:
            lines.append(label("  ·  ".join(person)))
        lines.append(label("  ·  ".join(facts), "hint"))
        self._asks = ("Needs a description: opening it asks for one.",) * series.needs_description
        self.warnings = label(role="warning")
        text = column(*lines, self.warnings, None)
        text.setSpacing(2)
        self.setLayout(row(column(self.picture, None), text, grow=text, margin=6))
        self.warn(series.warnings)

    def warn(self, warnings: Sequence[str]) -> None:
        say(self.warnings, "\n".join((*self._asks, *warnings)))

    def show_thumbnail(self, result: tuple[QImage, tuple[str, ...]]) -> None:
        pixmap = QPixmap.fromImage(result[0])
        pixmap.setDevicePixelRatio(2)
        self.picture.setPixmap(pixmap)
        self.warn(result[1])

    def show_failure(self, message: str) -> None:
        self.warn([discreet(message)])


class SeriesPicker(QDialog):
    """Emits `chosen` with a list of series. The longest one starts selected."""

    chosen = Signal(object)

    def __init__(
        self, parent: QWidget | None, engine: Engine, listing: Listing, hide_identity: bool = False
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose series")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._engine, self._series = engine, listing.series
        self._waiting = list(range(len(listing.series)))
        self._job: Job | None = None
        self.list = QListWidget()
        self.list.setAccessibleName("Series")
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.cards = [SeriesCard(s, n, hide_identity) for n, s in enumerate(listing.series, 1)]
        for card in self.cards:
            self.list.setItemWidget(QListWidgetItem(self.list), card)
        self.skipped = QPlainTextEdit(_skipped_text(listing.skipped, hide_identity), readOnly=True)
        self.skipped.setAccessibleName("Skipped files")
        self.skipped.setFixedHeight(130)
        self.skipped.hide()
        self.unfold = button(f"{count(len(listing.skipped), 'file')} skipped", "file-hidden")
        self.unfold.setCheckable(True)
        self.unfold.toggled.connect(self.skipped.setVisible)
        self.unfold.setChecked(any(item.is_faulty for item in listing.skipped))
        select_all, cancel = button("Select all"), button("Cancel")
        self.open_button = button("Open", primary=True)
        self.open_button.setDefault(True)
        hint = label("Choose what to open. Hold Ctrl or Shift to choose several.", "hint")
        buttons = row(self.unfold, None, select_all, cancel, self.open_button)
        self.setLayout(column(hint, self.list, self.skipped, buttons, grow=self.list, margin=12))
        self.unfold.setVisible(bool(listing.skipped))
        select_all.clicked.connect(self.list.selectAll)
        cancel.clicked.connect(self.reject)
        self.open_button.clicked.connect(self._choose)
        self.list.itemDoubleClicked.connect(self._choose)
        self.list.itemSelectionChanged.connect(self._enable_open)
        self.finished.connect(self._stop)
        resize_within_screen(self, 780, 600)
        self.list.setCurrentRow(
            max(self._waiting, key=lambda n: self._series[n].shape[0], default=0)
        )
        self._next_thumbnail()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_cards()

    def _fit_cards(self) -> None:
        width = self.width() - 50
        for number, card in enumerate(self.cards):
            size = card.sizeHint()
            size.setHeight(max(SIZE + 12, card.heightForWidth(width)))
            size.setWidth(width)
            self.list.item(number).setSizeHint(size)

    def _next_thumbnail(self) -> None:
        """One at a time, so that the slice on screen never waits behind them all."""
        self._fit_cards()
        if self._waiting:
            number = self._waiting.pop(0)
            self._job = self._engine.latest(id(self), partial(thumbnail, self._series[number]))
            self._job.succeeded.connect(self.cards[number].show_thumbnail)
            self._job.failed.connect(self.cards[number].show_failure)
            self._job.ended.connect(self._next_thumbnail)

    def _stop(self) -> None:
        self._waiting.clear()
        if self._job:
            self._job.cancel()

    def _enable_open(self) -> None:
        self.open_button.setEnabled(bool(self.list.selectedItems()))

    def _choose(self) -> None:
        rows = sorted(index.row() for index in self.list.selectedIndexes())
        self.accept()
        self.chosen.emit([self._series[number] for number in rows])


def _skipped_text(skipped: Sequence[Skipped], hide_identity: bool) -> str:
    """One line for each reason, those of damaged files first."""
    files: dict[str, list[str]] = {}
    for item in sorted(skipped, key=lambda item: not item.is_faulty):
        reason = item.reason.replace(str(item.path), "It").replace(str(item.path.parent), "…")
        files.setdefault(reason, []).append(item.path.name)
    lines = []
    for reason, names in files.items():
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        subject = count(len(names), "file") if hide_identity else listed
        lines.append(f"{subject}: {discreet(reason)}")
    return "\n".join(lines)
