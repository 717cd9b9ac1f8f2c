"""Who, which study and which series: the text in the viewer's corners."""

import re

from ldct_gui.core.frame import PatientFrame
from ldct_gui.core.scan import Scan
from ldct_gui.core.volume import Volume
from ldct_gui.gui.state.entry import Entry
from ldct_gui.gui.state.workspace import Workspace

_NAME, _ID, _SEX, _AGE = "00100010", "00100020", "00100040", "00101010"
_DATE, _STUDY, _SERIES = "00080020", "00081030", "0008103E"
_KVP, _KERNEL, _LEVEL, _WIDTH = "00180060", "00181210", "00281050", "00281051"
_SLICE_FACTS = {
    "XRayTubeCurrent": "{:.0f} mA",
    "Exposure": "{:.0f} mAs",
    "CTDIvol": "CTDIvol {:.3g} mGy",
    "SliceThickness": "{:.3g} mm thick",
}


def corner_text(workspace: Workspace, entry: Entry) -> dict[str, tuple[str, ...]]:
    """Free text and dates may identify the patient too, so hiding identity hides them all."""
    frame = None if workspace.hide_identity else entry.grid.frame
    patient = _lines(_text(frame, _NAME).replace("^", " "), _text(frame, _ID))
    patient += _lines(f"{_text(frame, _SEX)} {_text(frame, _AGE).lstrip('0')}")
    date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _text(frame, _DATE))
    return {
        "top_left": patient or (workspace.title(entry),),
        "top_right": _lines(_text(frame, _STUDY), date, _text(frame, _SERIES)),
        "bottom_right": _acquisition(entry) + _processing(workspace, entry),
    }


def stored_window(volume: Volume) -> tuple[float, float] | None:
    """The width and level that the file asks for."""
    width, level = (_number(_text(volume.frame, tag)) for tag in (_WIDTH, _LEVEL))
    return (width, level) if width and width > 0 and level is not None else None


def _acquisition(entry: Entry) -> tuple[str, ...]:
    case, frame = entry.case, entry.grid.frame
    if isinstance(case, Scan):
        # The header of a simulated scan gives the dose and kernel of its source, not its own.
        geometry = case.geometry
        return (f"{geometry.beam}, {geometry.views} × {geometry.channels}",)
    tags = frame.slice_tags[entry.state.position[0]] if frame and frame.slice_tags else {}
    values = ((form, _number(tags.get(keyword, ""))) for keyword, form in _SLICE_FACTS.items())
    kvp, kernel = _number(_text(frame, _KVP)), _text(frame, _KERNEL)
    facts = (form.format(value) for form, value in values if value and not entry.state.axis)
    return _lines(f"{kvp:g} kVp" if kvp else "", *facts, kernel and f"Kernel {kernel}")


def _processing(workspace: Workspace, entry: Entry) -> tuple[str, ...]:
    made = workspace.results.layer(entry, entry.state.choice).volume.provenance
    return (f"Model {made.model_hash[:8]}",) if made and made.model_hash else ()


def _text(frame: PatientFrame | None, tag: str) -> str:
    value = frame.attribute(tag) if frame else None
    return "" if value is None else str(value)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _lines(*texts: str) -> tuple[str, ...]:
    return tuple(" ".join(text.split()) for text in texts if text.strip())
