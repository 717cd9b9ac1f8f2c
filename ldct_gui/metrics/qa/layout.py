"""Where a phantom's parts are."""

import cmath
import math
from dataclasses import dataclass

from ldct_gui.metrics.roi import Roi

INSERTS = {
    "air": (-90, -1000.0),
    "pmp": (-120, -200.0),
    "ldpe": (180, -100.0),
    "polystyrene": (120, -35.0),
    "acrylic": (60, 120.0),
    "delrin": (0, 340.0),
    "teflon": (-60, 990.0),
}
"""The CatPhan 504's inserts: degrees clockwise from 3 o'clock, and nominal HU."""

RING_RADIUS_MM, INSERT_RADIUS_MM = 58.4, 6.1

FOUR_RODS = ((3.0, 14.0), (5.0, 7.0), (7.0, 5.0), (10.0, 3.0))
"""Diameter in mm and contrast in HU of the low-contrast rods."""

FOUR_RODS_RADIUS_MM = 40.0

CENTRE, NOISE = "centre", "noise"
_EDGES = {"top": -1j, "right": 1, "bottom": 1j, "left": -1}


@dataclass(frozen=True, kw_only=True)
class Layout:
    pixel_mm: float
    insert_slices: slice
    uniform_slices: slice | None
    """None when the images don't reach the uniform section."""

    inserts: dict[str, Roi]
    uniform: dict[str, Roi]
    """The centre, the four edges, and the circle in which noise is measured."""


def insert_place_mm(name: str) -> complex:
    """Right and down from the phantom's centre."""
    return cmath.rect(RING_RADIUS_MM, math.radians(INSERTS[name][0]))


def four_rod_place_mm(number: int, *, is_empty: bool = False) -> complex:
    """A low-contrast rod's place, or the empty place after it at the same distance."""
    return cmath.rect(FOUR_RODS_RADIUS_MM, math.radians(45 + 90 * number + 45 * is_empty))


def standard_layout(
    centre: complex,
    pixel_mm: float,
    insert_slices: slice,
    uniform_slices: slice | None,
    *,
    roll: complex = 1,
    mirrored: bool = False,
) -> Layout:
    """The ROIs of a phantom whose centre is at pixel coordinates x + iy."""

    def circle(place_mm: complex, radius_mm: float) -> Roi:
        at = centre + place_mm / pixel_mm
        return Roi.circle((at.real, at.imag), radius_mm / pixel_mm)

    places = {name: insert_place_mm(name) for name in INSERTS}
    return Layout(
        pixel_mm=pixel_mm,
        insert_slices=insert_slices,
        uniform_slices=uniform_slices,
        inserts={
            name: circle(roll * (place.conjugate() if mirrored else place), 4.0)
            for name, place in places.items()
        },
        uniform={
            NOISE: circle(0, 66),
            CENTRE: circle(0, 10),
            **{name: circle(53 * way, 10) for name, way in _EDGES.items()},
        },
    )
