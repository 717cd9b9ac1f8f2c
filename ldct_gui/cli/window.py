"""`ldct` and `ldct demo`."""

from collections.abc import Sequence
from pathlib import Path

from ldct_gui.core.errors import LdctError


def window(*paths: Path) -> int:
    """Open the window.

    Parameters
    ----------
    paths
        Files or folders to open.
    """
    return _open(paths, demo=False)


def demo() -> int:
    """Open the window on a generated case; works offline."""
    return _open((), demo=True)


def _open(paths: Sequence[Path], *, demo: bool) -> int:
    from ldct_gui.gui.libraries import missing_library_advice

    try:
        from ldct_gui.gui.app import run
    except ImportError:
        if advice := missing_library_advice():
            raise LdctError(advice) from None
        raise
    return run(paths, demo=demo)
