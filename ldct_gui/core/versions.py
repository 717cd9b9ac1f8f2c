"""The format versions of stored files."""

from pathlib import Path

from ldct_gui.core.errors import LdctError


def check_version(path: Path, kind: str, version: object, newest: int) -> None:
    """Refuse a file of a newer ldct. Call it before reading the rest, which may have changed."""
    if type(version) is not int or version < 1:
        raise LdctError(f"{path} is damaged: its format_version must be a whole number, such as 1.")
    if version > newest:
        raise LdctError(
            f"{path} has {kind} format version {version}, from a newer ldct; this one reads up to "
            f"version {newest}. Update ldct."
        )
