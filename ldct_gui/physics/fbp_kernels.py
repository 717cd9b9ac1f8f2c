"""Compiled loops of FBP's back-projection. Arrays end in an axis of `LANES` images."""

import numpy as np

from ldct_gui.physics.compiling import compiled, inlined
from ldct_gui.physics.kernels import TILE
from ldct_gui.physics.rays import locate
from ldct_gui.physics.simd import (
    LANES,
    add_converted,
    add_pairs,
    load_groups,
    store,
    whole_zeros,
)

VIEWS_AT_ONCE = 8
_MOST_VALUE, _MOST_WEIGHT = 2**15 - 1, 2**16 // VIEWS_AT_ONCE - 2
"""FBP multiplies in int16, which halves its loads. These keep so many views' sum in an int32."""

_locate = inlined(locate)


@compiled
def backproject(
    filtered: tuple[np.ndarray, np.ndarray],
    cos: np.ndarray,
    sin: np.ndarray,
    detector: tuple[np.float32, np.float32, bool],
    positions: np.ndarray,
    field: np.ndarray,
    turns: int,
    direction: int,
    groups: tuple[int, ...],
    sums: np.ndarray,
    top: int,
    images: np.ndarray,
) -> None:
    """FBP's weighted back-projection, in a row of tiles of the images' first quadrant.

    It also does the three rows that this one becomes when turned by right angles, since the lanes
    of an image are turned so (see `kernels.unpack`). Pixels outside the `field` stay as they are.
    `filtered` holds the pairs and, for each block of views, the units that `quantise` makes.
    `detector` is the axis's place among the pairs, the convergence, and whether it is an arc.
    `sums` is room for (4, pixels of a tile, lanes). There are `LANES` for each item of `groups`.
    """
    size = len(positions)
    half = (size + 1) // 2
    for first in range(0, half, TILE):
        rows, columns = np.nonzero(
            field[top : min(top + TILE, half), first : min(first + TILE, half)]
        )
        if not len(rows):
            continue
        rows, columns, sums[:] = rows + top, columns + first, 0
        # A weight is largest where the source comes nearest. A whole scale keeps 1 exact.
        nearest = 1 - np.hypot(positions[rows], positions[columns]).max() * detector[1]
        scale = np.float32(max(np.floor(_MOST_WEIGHT * nearest**2), 1))
        for quadrant in range(4):
            x, y = positions[columns], -positions[rows]
            _add_views(*filtered, cos, sin, detector, scale, x, y, groups, sums[quadrant])
            rows, columns = columns, size - 1 - rows
        for quadrant in range(4):
            # Of an odd size, two threads make the middle row. So each pixel is set in one write.
            for pixel in range(len(rows)):
                for i in range(len(images)):
                    total = np.float32(0)
                    for k in range(turns):
                        total += sums[(quadrant + k * direction) & 3, pixel, turns * i + k]
                    images[i, np.uintp(rows[pixel]), np.uintp(columns[pixel])] = total / scale
            rows, columns = columns, size - 1 - rows


@compiled
def _add_views(
    pairs: np.ndarray,
    units: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    detector: tuple[np.float32, np.float32, bool],
    scale: np.float32,
    x: np.ndarray,
    y: np.ndarray,
    groups: tuple[int, ...],
    sums: np.ndarray,
) -> None:
    views, channels, _ = pairs.shape
    axis_channel, convergence, arc = detector
    # The spare cache line keeps the views' rows in different cache sets.
    index = np.empty((VIEWS_AT_ONCE, TILE * TILE + 16), np.uint32)
    weights = np.empty((VIEWS_AT_ONCE, TILE * TILE + 16), np.int32)
    last, half = np.float32(channels - 1), np.float32(0.5)
    for block in range(0, views, VIEWS_AT_ONCE):
        for k in range(VIEWS_AT_ONCE):
            view = min(block + k, views - 1)
            share = scale * np.float32(block + k < views)
            view_cos, view_sin, row = cos[view], sin[view], np.int32(view * channels)
            for pixel in range(len(x)):
                u, weight = _locate(x[pixel], y[pixel], view_cos, view_sin, convergence, arc)
                u = min(max(u + axis_channel, np.float32(0)), last)
                channel = np.int32(u)
                index[k, pixel] = min(max(channel, np.int32(0)), np.int32(last)) + row
                right = np.int32(share * weight * (u - np.float32(channel)) + half)
                weights[k, pixel] = np.int32(share * weight + half) - right + (right << 16)
        for pixel in range(len(x)):
            total = whole_zeros(groups)
            for k in range(VIEWS_AT_ONCE):
                total = add_pairs(total, weights[k, pixel], pairs, index[k, pixel])
            unit = load_groups(units, block // VIEWS_AT_ONCE, groups)
            store(sums, pixel, add_converted(load_groups(sums, pixel, groups), unit, total))


@compiled
def quantise(lanes: np.ndarray, units: np.ndarray, pairs: np.ndarray) -> None:
    """Round (lanes, views, channels) to int16 multiples of each lane's unit, which is set here.

    `pairs`, (views, channels + 2, lanes), gets each channel with the one before, as one int32.
    """
    count, views, channels = lanes.shape
    for lane in range(count):
        # As integers, magnitudes keep their order, and NaN is the largest.
        bits = np.int32(0)
        for view in range(views):
            for value in lanes[lane, view].view(np.int32):
                bits = np.int32(max(bits, np.int32(value & 0x7FFFFFFF)))
        units[lane] = np.int32(bits).view(np.float32) / _MOST_VALUE
    whole = np.zeros((LANES, channels + 2), np.int32)
    for view in range(views):
        for first in range(0, count, LANES):
            some = min(LANES, count - first)
            for lane in range(some):
                unit, source = units[first + lane], lanes[first + lane, view]
                factor = np.float32(1 / unit if unit > 1e-36 else 0)
                for c in range(channels):
                    whole[lane, c + 1] = np.int32(np.rint(source[c] * factor))
            for c in range(channels + 1):
                target = pairs[view, c, first:]
                for lane in range(some):
                    target[lane] = whole[lane, c] & 0xFFFF | whole[lane, c + 1] << 16
