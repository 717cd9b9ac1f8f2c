from dataclasses import replace

import numpy as np
import pytest

from ldct_gui.core.errors import LdctError
from ldct_gui.core.frame import PatientFrame
from ldct_gui.core.volume import Volume
from ldct_gui.metrics.alignment import aligned

VALUES = np.random.default_rng(0).normal(size=(5, 8, 10)).astype(np.float32)


def placed(values, corner=(0, 0, 0), orientation=(1, 0, 0, 0, 1, 0), pixel_mm=(0.5, 0.7), step=2):
    positions = np.add(corner, np.outer(np.arange(len(values)), (0, 0, step)))
    frame = PatientFrame(positions_mm=positions, orientation=orientation)
    return Volume(values=values, pixel_mm=pixel_mm, slice_mm=2, frame=frame)


@pytest.mark.parametrize(
    "reference",
    [
        placed(VALUES),
        placed(VALUES[::-1], (0, 0, 8), step=-2),
        placed(VALUES[:, ::-1], (0, 3.5, 0), (1, 0, 0, 0, -1, 0)),
        placed(VALUES.swapaxes(1, 2), orientation=(0, 1, 0, 1, 0, 0), pixel_mm=(0.7, 0.5)),
    ],
)
def test_pixels_are_paired_by_their_place_in_the_patient(reference):
    assert np.array_equal(
        aligned(reference, placed(VALUES).select(slice(1, 3))).values, VALUES[1:3]
    )


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (placed(VALUES, (0, 0, 1)), "no slice at the position of 5"),
        (placed(VALUES[1:], (0, 0, 2)), "no slice at the position of 1"),
        (placed(VALUES, (0.3, 0, 0)), "other places"),
        (placed(VALUES, (0.7, 0, 0)), "other places"),
        (placed(VALUES, pixel_mm=(0.6, 0.7)), "0.6 x 0.7 mm"),
        (placed(VALUES, orientation=(1, 0, 0, 0, 0.96, 0.28)), "another angle"),
        (Volume(values=VALUES[1:]), r"\(4, 8, 10\)"),
        (Volume(values=VALUES, pixel_mm=(1, 1)), "1 x 1 mm"),
        (replace(placed(VALUES), unit="1/mm"), "1/mm"),
    ],
)
def test_unequal_grids_are_refused(reference, cause):
    with pytest.raises(LdctError, match=cause):
        aligned(reference, placed(VALUES))


def test_without_positions_slices_are_paired_by_index():
    found = aligned(Volume(values=VALUES), placed(VALUES[2:4]), first=2, total=5)
    assert np.array_equal(found.values, VALUES[2:4])
