"""The CPU projector: packs images into vector lanes and shares the kernels between the cores.

A full turn is four quarter turns of a rotated image, so that even one slice fills four lanes.
Half a turn is two.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from ldct_gui.core.geometry import Geometry
from ldct_gui.physics import fbp_kernels, kernels
from ldct_gui.physics.fbp_kernels import VIEWS_AT_ONCE
from ldct_gui.physics.rays import pixel_positions, quarter_turns, trace
from ldct_gui.physics.simd import LANES, aligned
from ldct_gui.runtime.threads import parallel_map

type Rows = Callable[[slice, np.ndarray], np.ndarray]
"""Gives (slices, views, channels) for some slices and the numbers of some views."""

_WIDE = 4
"""So many groups of lanes take two thirds of the time for each, in FBP."""

_WIDE_VALUES = 2**26
"""The most that its filtered rows may then hold."""

_VIEWS_PER_TASK = 8
_ROWS_PER_TASK = 16


class CpuProjector:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.turns, self.direction = quarter_turns(geometry)
        self.views, self.at_once = geometry.views // self.turns, LANES // self.turns

    @cached_property
    def rays(self) -> list[np.ndarray]:
        return [part.ravel() for part in trace(self.geometry, self.views)]

    def forward(self, images: np.ndarray) -> np.ndarray:
        size, channels = self.geometry.image_size, self.geometry.channels
        sinograms = np.empty((len(images), self.geometry.views, channels), np.float32)
        planes = aligned(2, size, size + 3)

        def project(packed: np.ndarray, first: int) -> None:
            views = slice(first, first + _VIEWS_PER_TASK)
            rays = slice(views.start * channels, views.stop * channels)
            sums = aligned(min(_VIEWS_PER_TASK, self.views - first), channels)
            kernels.project(planes, *(part[rays] for part in self.rays), sums.reshape(-1, LANES))
            packed[:, views] = np.moveaxis(sums, -1, 0)[: len(packed)]

        for batch in self._batches(len(images)):
            turned = [
                np.rot90(images[batch], -k * self.direction, (1, 2)) for k in range(self.turns)
            ]
            lanes = np.stack(turned, axis=1).reshape(-1, size, size)
            kernels.interleave(lanes, 1, planes[1])
            planes[0, :, 1:-2] = planes[1, :, 1:-2].swapaxes(0, 1)
            packed = sinograms[batch].reshape(-1, self.views, channels)
            parallel_map(partial(project, packed), range(0, self.views, _VIEWS_PER_TASK))
        return sinograms

    def adjoint(self, sinograms: np.ndarray) -> np.ndarray:
        size = self.geometry.image_size
        images = np.empty((len(sinograms), size, size), np.float32)
        sums = aligned(len(self.rays[0]))

        def spread(planes: np.ndarray, top: int) -> None:
            kernels.spread(sums, *self.rays, top, min(top + _ROWS_PER_TASK, size), planes)

        for batch in self._batches(len(sinograms)):
            lanes = sinograms[batch].reshape(-1, len(sums))
            sums[:, : len(lanes)] = lanes.T
            planes = aligned(2, size, size + 3)
            parallel_map(partial(spread, planes), range(0, size, _ROWS_PER_TASK))
            packed = planes[1, :, 1:-2] + planes[0, :, 1:-2].swapaxes(0, 1)
            unpack = partial(kernels.unpack, packed, self.turns, self.direction, images[batch])
            parallel_map(unpack, range(0, size, kernels.TILE))
        return images

    def backproject(self, slices: int, filtered_rows: Rows, field: np.ndarray) -> np.ndarray:
        """FBP's back-projection within a round `field`, with zeros outside it.

        Rows are asked for a few at a time, and used from the cache.
        """
        geometry, size = self.geometry, self.geometry.image_size
        images = np.zeros((slices, size, size), np.float32)
        angles = np.array(geometry.angles_rad[: self.views])
        detector = (
            np.float32(geometry.axis_channel + 1),
            np.float32(geometry.convergence_per_mm * geometry.axis_pitch_mm),
            geometry.beam == "fan-arc",
        )
        cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        constants = cos, sin, detector, pixel_positions(geometry), field, self.turns, self.direction
        by_turn = np.arange(geometry.views).reshape(self.turns, -1)

        def pack(batch: slice, pairs: np.ndarray, units: np.ndarray, block: int) -> None:
            views = slice(block * VIEWS_AT_ONCE, (block + 1) * VIEWS_AT_ONCE)
            rows = filtered_rows(batch, by_turn[:, views].ravel())
            lanes = rows.reshape(-1, len(pairs[views]), geometry.channels)
            fbp_kernels.quantise(lanes, units[block], pairs[views])

        def add(batch: slice, pairs: np.ndarray, units: np.ndarray, top: int) -> None:
            groups = (0,) * (pairs.shape[-1] // LANES)
            sums = aligned(4, kernels.TILE**2, len(groups)).reshape(4, kernels.TILE**2, -1)
            fbp_kernels.backproject((pairs, units), *constants, groups, sums, top, images[batch])

        shape, blocks = (self.views, geometry.channels + 2), -(-self.views // VIEWS_AT_ONCE)
        can_widen = math.prod(shape) * LANES * _WIDE <= _WIDE_VALUES
        # The longest rows of tiles go first, so that the cores finish together.
        tops = range(0, (size + 1) // 2, kernels.TILE)[::-1]
        done = 0
        while done < slices:
            groups = _WIDE if can_widen and slices - done > self.at_once * _WIDE // 2 else 1
            batch = slice(done, done := min(done + groups * self.at_once, slices))
            pairs = aligned(*shape, groups).reshape(*shape, -1).view(np.int32)
            units = aligned(blocks, groups).reshape(blocks, -1)
            parallel_map(partial(pack, batch, pairs, units), range(blocks))
            parallel_map(partial(add, batch, pairs, units), tops)
        return images

    def _batches(self, slices: int) -> Iterator[slice]:
        return (slice(first, first + self.at_once) for first in range(0, slices, self.at_once))
