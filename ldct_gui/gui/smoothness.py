"""Keeps the GUI thread running while jobs import large libraries and compute.

Threads share one interpreter lock, so whatever holds it for long freezes the window.
"""

import ctypes
import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer

from ldct_gui.core.progress import Progress
from ldct_gui.core.volume import Volume
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.methods.method import SMALLEST_SIDE

SWITCH_SECONDS = 0.0005
"""The GUI thread gives up the lock in many Qt calls, and waits this long to get it back."""


def share_the_interpreter(collector: QTimer) -> None:
    """Hand the lock over quickly, and keep full garbage collections short.

    One that visited every object of torch's modules would take 0.2 s. Those live for ever, so
    the survivors of a collection are exempted from later ones whenever modules have been added.
    """
    modules = len(sys.modules)

    def exempt_new_modules() -> None:
        nonlocal modules
        if len(sys.modules) > modules + 20:
            modules = len(sys.modules)
            gc.collect()
            gc.freeze()

    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()
    collector.timeout.connect(exempt_new_modules)


def map_torch(progress: Progress) -> None:
    """Load torch's C++ libraries without the lock, which `import torch` would hold for 0.2 s."""
    if sys.platform != "linux":
        return
    if not (spec := find_spec("torch")) or not spec.origin:
        return
    # ctypes releases the lock around a foreign call, but not when it opens a library itself.
    dlopen, folder = ctypes.CDLL(None).dlopen, Path(spec.origin).parent / "lib"
    dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)
    dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)


def warm_up_for_images(workspace: Workspace) -> None:
    """Load torch and the networks' kernels while the user looks at the first images.

    The panes' lane is idle then. For a scan it has the FBP to make, which must not wait.
    """

    def begin() -> None:
        if workspace.current and isinstance(workspace.current.case, Volume):
            workspace.current_changed.disconnect(begin)
            workspace.engine.latest(_warm_up, _warm_up, "panes")

    workspace.current_changed.connect(begin)


def _warm_up(progress: Progress) -> None:
    from ldct_gui.methods.enhancing import enhance

    blank = Volume(values=np.zeros((1, SMALLEST_SIDE, SMALLEST_SIDE), np.float32))
    enhance(blank, "image-cnn[device=cpu]", progress=progress)
