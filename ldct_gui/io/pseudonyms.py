"""Stand-ins for text that identifies a patient."""

import numpy as np

from ldct_gui.core.patients import patient_key
from ldct_gui.core.volume import Volume


def stand_in(text: str) -> str:
    """Hex digits keyed by this machine's secret: the same here each time, and not reversible."""
    return patient_key(Volume(values=np.zeros((1, 1, 1), np.float32), patient=f"export {text}"))
