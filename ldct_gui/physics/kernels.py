"""Compiled loops of the CPU projector. Arrays end in an axis of `LANES` images.

Forward projection is that of Joseph 1982 (IEEE Trans Med Imaging 1:192).
"""

import numpy as np

from ldct_gui.physics.compiling import compiled, inlined
from ldct_gui.physics.simd import (
    add_scaled,
    load,
    store,
    zeros,
)

TILE = 16
"""Side of the image tiles that stay in the cache."""

BAND = 32
"""Rows that every ray crosses before any goes on, so that they stay in the cache."""


@inlined
def _rows_crossed(start: float, slope: float, size: int, top: int, bottom: int) -> range:
    """The rows from `top` to `bottom` in which a ray is within one pixel of the image."""
    slope = slope if abs(slope) > 1e-9 else 1e-9
    a, b = (-1.0 - start) / slope, (size - start) / slope
    first = min(max(np.ceil(min(a, b)), top), bottom)
    return range(int(first), int(max(min(np.ceil(max(a, b)), bottom), first)))


@compiled
def project(
    images: np.ndarray,
    steep: np.ndarray,
    start: np.ndarray,
    slope: np.ndarray,
    length: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add Joseph's line integrals of the given rays to `sums`, (rays, lanes).

    `images` is (2, size, size + 3, lanes): transposed, then upright, with one column of zeros
    before each row and two after it.
    """
    _, size, width, _ = images.shape
    for top in range(0, size, BAND):
        for ray in range(len(sums)):
            origin, step, plane = start[ray] + np.float32(1), slope[ray], steep[ray] * size
            total, other = zeros(), zeros()
            for row in _rows_crossed(start[ray], step, size, top, min(top + BAND, size)):
                column = origin + step * np.float32(row)
                whole = np.int32(column)
                part, at = column - np.float32(whole), (plane + row) * width + whole
                total = add_scaled(total, np.float32(1) - part, load(images, at))
                other = add_scaled(other, part, load(images, at + 1))
            both = add_scaled(total, np.float32(1), other)
            store(sums, ray, add_scaled(load(sums, ray), length[ray], both))


@compiled
def spread(
    sums: np.ndarray,
    steep: np.ndarray,
    start: np.ndarray,
    slope: np.ndarray,
    length: np.ndarray,
    top: int,
    bottom: int,
    images: np.ndarray,
) -> None:
    """The transpose of `project`, added to rows `top` to `bottom` of both planes of `images`."""
    _, size, width, _ = images.shape
    for ray in range(len(sums)):
        origin, step, plane = start[ray] + np.float32(1), slope[ray], steep[ray] * size
        value = add_scaled(zeros(), length[ray], load(sums, ray))
        for row in _rows_crossed(start[ray], step, size, top, bottom):
            column = origin + step * np.float32(row)
            whole = np.int32(column)
            part, at = column - np.float32(whole), (plane + row) * width + whole
            store(images, at, add_scaled(load(images, at), np.float32(1) - part, value))
            store(images, at + 1, add_scaled(load(images, at + 1), part, value))


@compiled
def unpack(packed: np.ndarray, turns: int, direction: int, images: np.ndarray, top: int) -> None:
    """Set one row of tiles of each image to the sum of its lanes, each turned back.

    Lane `turns * i + k` holds a part of image i, turned by -k right angles in `direction`.
    """
    count, size, _ = images.shape
    for first in range(0, size, TILE):
        for r in range(top, min(top + TILE, size)):
            for i in range(count):
                for c in range(first, min(first + TILE, size)):
                    total = packed[r, c, turns * i]
                    if turns == 2 and direction == 1:
                        total += packed[c, size - 1 - r, 2 * i + 1]
                    elif turns == 2:
                        total += packed[size - 1 - c, r, 2 * i + 1]
                    elif turns == 4:
                        total += packed[c, size - 1 - r, 4 * i + 2 - direction]
                        total += packed[size - 1 - r, size - 1 - c, 4 * i + 2]
                        total += packed[size - 1 - c, r, 4 * i + 2 + direction]
                    images[i, r, c] = total


@compiled
def interleave(lanes: np.ndarray, margin: int, packed: np.ndarray) -> None:
    """Copy (lanes, rows, columns) into (rows, `margin` + columns + more, lanes)."""
    count, rows, columns = lanes.shape
    for r in range(rows):
        for first in range(0, columns, 32):
            for lane in range(count):
                source, target = lanes[lane, r, first:], packed[r, margin + first :, lane]
                for c in range(min(32, columns - first)):
                    target[c] = source[c]
