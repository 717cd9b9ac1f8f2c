"""Images like those of a CatPhan 504, drawn without the product's own layout."""

import numpy as np

from ldct_gui.core.frame import PatientFrame
from ldct_gui.core.volume import Volume

MATERIALS = {
    "air": (0, -58.4, -985),
    "teflon": (29.2, -50.6, 950),
    "delrin": (58.4, 0, 352),
    "acrylic": (29.2, 50.6, 124),
    "polystyrene": (-29.2, 50.6, -38),
    "ldpe": (-58.4, 0, -95),
    "pmp": (-29.2, -50.6, -185),
}


def catphan(roll_deg=0, shift_mm=(0, 0), noise=5, turned=False, materials=MATERIALS):
    """5 mm slices: the uniform module, a gap, and then the inserts."""
    y, x = np.mgrid[:240, :240] - 119.5
    place = (x - shift_mm[0] + 1j * (y - shift_mm[1])) * np.exp(-1j * np.radians(roll_deg))

    def disc(radius, centre=0):
        return np.clip(radius - np.abs(place - centre) + 0.5, 0, 1)

    uniform = -1000 + 1010 * np.maximum(disc(100), y > 99 + shift_mm[1])
    plain = uniform + 85 * disc(75)
    holes = (*materials.values(), (0, 58.4, -985))
    inserts = plain + sum((hu - 95) * disc(6.1, complex(a, b)) for a, b, hu in holes)
    stack = np.array([uniform] * 5 + [plain] * 8 + [inserts] * 5 + [plain])
    stack = stack + np.random.default_rng(0).normal(0, noise, stack.shape)
    frame = PatientFrame(
        positions_mm=np.outer(np.arange(len(stack)), (0, 0, 5.0)), orientation=(1, 0, 0, 0, 1, 0)
    )
    values = (stack[::-1, :, ::-1] if turned else stack).astype(np.float32)
    return Volume(
        values=values,
        pixel_mm=(1.0, 1.0),
        slice_mm=5.0,
        frame=frame,
        name="MARKER",
        patient="MARKER",
    )
