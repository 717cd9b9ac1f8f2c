"""File dialogs that don't block the window."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from ldct_gui.gui.widgets.messages import confirm


def ask_to_open(
    parent: QWidget,
    title: str,
    proceed: Callable[[list[Path]], object],
    *,
    filters: str = "All files (*)",
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
) -> None:
    dialog = QFileDialog(parent, title, filter=filters)
    dialog.setFileMode(mode)
    dialog.filesSelected.connect(lambda names: proceed([Path(name) for name in names]))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def ask_to_save(
    parent: QWidget,
    title: str,
    name: str,
    kinds: Mapping[str, str],
    proceed: Callable[[Path], object],
) -> None:
    """`kinds` names each suffix. The user has agreed to replace a path that exists."""

    def check(chosen: str) -> None:
        # Some systems' dialogs would ask about the name before its suffix has been added.
        if (path := Path(chosen)).exists():
            confirm(parent, f"{path} exists. Replace it?", "Replace", lambda: proceed(path))
        else:
            proceed(path)

    suffixes = {f"{kind} (*.{suffix})": suffix for suffix, kind in kinds.items()}
    dialog = QFileDialog(parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.selectFile(name)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.fileSelected.connect(check)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
