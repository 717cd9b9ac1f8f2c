"""Arrays too large to read, or to hold, all at once."""

import math
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from ldct_gui.core.errors import LdctError
from ldct_gui.core.folders import user_folder
from ldct_gui.core.slabs import slabs

MAX_SIDE = 32768
MAX_PLANE_VALUES = 2**27
MAX_VALUES = 12 * 10**9

_MEMORY_BYTES = 2**30
_SLAB_VALUES = 2**25


@dataclass(frozen=True)
class LazyArray:
    """An array in a file. `read` takes one slice for each axis."""

    shape: tuple[int, ...]
    read: Callable[[tuple[slice, ...]], np.ndarray]

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return self.read(index + (slice(None),) * (len(self.shape) - len(index)))


Array = np.ndarray | LazyArray


def check_size(shape: tuple[int, ...], what: str) -> None:
    """Refuse a declared shape that no scanner produces, before anything is allocated."""
    size = " × ".join(map(str, shape))
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise LdctError(
            f"{what} holds an array of shape ({size}). Save a 2D slice or a 3D stack of slices."
        )
    plane, values = math.prod(shape[-2:]), math.prod(shape)
    if max(shape) > MAX_SIDE or plane > MAX_PLANE_VALUES or values > MAX_VALUES:
        raise LdctError(
            f"{what} declares {size} values, over the limit of {MAX_SIDE:,} along an axis, "
            f"{MAX_PLANE_VALUES:,} in a slice and {MAX_VALUES:,} in all. "
            "If the header is not damaged, split the data into smaller files."
        )


def check_finite(stack: np.ndarray, what: str, numbers: range | None = None) -> None:
    """Refuse NaN and infinity, naming the first. `numbers` are the slices' places in the file."""
    if stack.dtype.kind != "f":
        return
    for number, plane in zip(numbers or range(len(stack)), stack, strict=True):
        if not (finite := np.isfinite(plane)).all():
            row, column = np.argwhere(~finite)[0]
            kind = "NaN" if np.isnan(plane[row, column]) else "infinity"
            raise LdctError(
                f"{what} holds a value that is not finite ({kind}) at slice {number}, row {row}, "
                f"column {column}, counting from 0. Replace such values, or export the data again."
            )


def chosen(count: int, slices: slice) -> range:
    """The numbers of the slices that were asked for; refuses an empty choice."""
    if not (numbers := range(count)[slices]) or numbers.step < 0:
        raise LdctError(f"The slice range is empty. Choose slices from 0 to {count - 1}.")
    return numbers


def pieces(numbers: range, slice_values: int) -> list[tuple[slice, slice]]:
    """Runs of slices that fit in memory: each one's place among `numbers`, and in the file."""
    runs = slabs(len(numbers), max(1, _SLAB_VALUES // slice_values))
    return [(run, as_slice(numbers[run])) for run in runs]


def as_slice(numbers: range) -> slice:
    return slice(numbers.start, numbers.stop, numbers.step)


def new_stack(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeros, in memory if they are few, else in a nameless file that goes with the array."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= _MEMORY_BYTES:
        return np.zeros(shape, dtype)
    folder = user_folder()
    if size > shutil.disk_usage(folder).free:
        raise LdctError(
            f"Opening this needs {size / 1e9:.1f} GB of free space in {folder}. "
            "Make room there, or open fewer slices."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.memmap(file, dtype, "w+", shape=shape)
