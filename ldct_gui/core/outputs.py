"""Writing results so that nothing is overwritten or left half written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ldct_gui.core.errors import LdctError


def check_free(path: Path) -> None:
    """Refuse a path that holds anything but an empty folder. Call it before long work."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise LdctError(f"{path} already exists. Choose another name, or remove it first.")


def check_writable(path: Path) -> None:
    """Refuse a place where nothing can be written. Call it before long work."""
    with _scratch_beside(path):
        pass


@contextmanager
def new_output(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path of the same name; what is written there becomes `path` at the end.

    The caller makes a file or a folder there. Only a file can be overwritten.
    """
    if not overwrite:
        check_free(path)
    with _scratch_beside(path) as folder:
        yield folder / path.name
        if not overwrite:
            check_free(path)
        if path.is_dir():
            path.rmdir()
        (folder / path.name).replace(path)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ldct-partial-", dir=path.parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise LdctError(
            f"Could not write {path}: {error.strerror or error}. "
            "Check that the folder is writable and has room."
        ) from error
