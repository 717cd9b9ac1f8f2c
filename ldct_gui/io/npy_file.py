"""NumPy's .npy files, mapped into memory."""

import math
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ldct_gui.io.reading import check_array, check_length, reading


def map_npy(path: Path) -> np.ndarray:
    """The array, read only as it is used."""
    with reading(path), path.open("rb") as file:
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        check_array(path, shape, dtype)
        check_length(path, file.tell() + math.prod(shape) * dtype.itemsize)
        return np.asarray(
            np.memmap(file, dtype, "r", file.tell(), shape, "F" if is_fortran else "C")
        )
