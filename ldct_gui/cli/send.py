"""`ldct send`."""

from pathlib import Path

from ldct_gui.api import sending
from ldct_gui.cli.console import progress_bars, say, warn


def send(
    source: Path, /, *, host: str, port: int, called_ae: str = "ANY-SCP", calling_ae: str = "LDCT"
) -> None:
    """Send DICOM CT series to a PACS, unchanged and unencrypted, by C-STORE.

    Parameters
    ----------
    source
        A DICOM file, or a tree of folders such as the output of `ldct enhance`.
    host
        Name or address of the archive.
    port
        The archive's DICOM port.
    called_ae
        The archive's AE title.
    calling_ae
        The AE title under which the archive knows this computer.
    """
    archive = sending.Destination(host=host, port=port, called_ae=called_ae, calling_ae=calling_ae)
    with progress_bars() as progress:
        warnings = sending.send(source, archive, progress=progress)
    for warning in warnings:
        warn(warning)
    say(f"Stored by {called_ae} at {host}.")
