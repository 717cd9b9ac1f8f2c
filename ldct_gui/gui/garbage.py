"""Collects Python's garbage on the GUI thread, and on no other.

Left alone, Python collects on whichever thread allocates. A job would then destroy Qt objects
while the GUI thread sends them a signal, and the program would crash.
"""

import gc
from typing import ClassVar

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 100


class GarbageCollector(QTimer):
    """Takes the place of automatic collection, with the same thresholds, until it is closed."""

    _open: ClassVar[set[int]] = set()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._open.add(id(self))
        gc.disable()
        self.timeout.connect(self._collect)
        self.start(_INTERVAL_MS)

    def close(self) -> None:
        self.stop()
        self._open.discard(id(self))
        if not self._open:
            gc.enable()

    def _collect(self) -> None:
        due = [count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True)]
        if due[0]:
            gc.collect(max(generation for generation, is_due in enumerate(due) if is_due))
