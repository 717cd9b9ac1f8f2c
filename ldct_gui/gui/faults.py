"""Turning any exception into plain words, and logging the unexpected ones."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ldct_gui.core.errors import LdctError
from ldct_gui.core.folders import user_folder


def describe(error: BaseException) -> str:
    """The cause and the remedy, for a dialog."""
    if isinstance(error, LdctError):
        return str(error)
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__:
        return "There is not enough memory. Close some cases, or use a smaller batch size."
    log = user_folder() / "errors.log"
    with suppress(OSError), log.open("a", encoding="utf-8") as file:
        file.write(_trace(error))
    return (
        f"ldct met an error that it didn't expect ({type(error).__name__}: {error}).\n\n"
        f"Your files are unchanged. {log} records where it happened, without patient data."
    )


def _trace(error: BaseException) -> str:
    """Where it happened. The error's text is left out, as it may quote a name or a path."""
    frames = "".join(
        f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}\n"
        for frame in traceback.extract_tb(error.__traceback__)
    )
    return f"{datetime.now():%Y-%m-%d %H:%M:%S} {type(error).__name__}\n{frames}"
