"""Where slices lie in the patient, and which study they belong to."""

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True, kw_only=True, eq=False)
class PatientFrame:
    """Patient geometry in DICOM's left-posterior-superior millimetres."""

    positions_mm: np.ndarray
    """Centre of each slice's first pixel, (slices, 3)."""

    orientation: tuple[float, ...]
    """Direction along a row, then down a column: DICOM's six cosines."""

    header: str = field(default="{}", repr=False)
    """The attributes that a derived series inherits, as DICOM JSON. Identifies the patient."""

    source_uids: tuple[str, ...] = field(default=(), repr=False)
    """SOP Instance UID of each slice's source image; empty when not from DICOM."""

    def select(self, slices: slice) -> "PatientFrame":
        """The frame of some of the slices."""
        return replace(
            self, positions_mm=self.positions_mm[slices], source_uids=self.source_uids[slices]
        )
