"""NumPy's .npy files, mapped into memory."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ldct_gui.core.stacks import mapped
from ldct_gui.io.reading import check_array, check_length, reading


def map_npy(path: Path) -> np.ndarray:
    """The array, read only as it is used."""
    with reading(path), path.open("rb") as file:
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        check_array(path, shape, dtype)
        check_length(path, file.tell() + math.prod(shape) * dtype.itemsize)
        return mapped(file, dtype, shape, file.tell(), "F" if is_fortran else "C")


def write_npy(parts: Iterable[np.ndarray], shape: tuple[int, ...], path: Path) -> None:
    """A float32 stack that arrives a slice, or a few slices, at a time."""
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        file.writelines(np.ascontiguousarray(part, "<f4").data for part in parts)
