"""Which compressions of DICOM pixels this installation reads."""

from pydicom import uid
from pydicom.pixels import get_decoder

_SYNTAXES = {
    "JPEG": uid.JPEGExtended12Bit,
    "JPEG Lossless": uid.JPEGLosslessSV1,
    "JPEG-LS": uid.JPEGLSLossless,
    "JPEG 2000": uid.JPEG2000Lossless,
    "High-Throughput JPEG 2000": uid.HTJ2KLossless,
    "RLE": uid.RLELossless,
}


def decoders() -> dict[str, list[str]]:
    """The libraries that decode each compression."""
    return {name: list(get_decoder(syntax).available_plugins) for name, syntax in _SYNTAXES.items()}
