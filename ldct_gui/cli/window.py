"""`ldct` and `ldct demo`."""

from pathlib import Path


def window(*paths: Path) -> int:
    """Open the window.

    Parameters
    ----------
    paths
        Files or folders to open.
    """
    from ldct_gui.gui.app import run

    return run(paths)


def demo() -> int:
    """Open the window on a generated case; works offline."""
    from ldct_gui.gui.app import run

    return run(demo=True)
