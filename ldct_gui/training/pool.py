"""Training patches for the image networks, from a pool of slabs that is renewed as training goes.

Preparing a slab costs far more than a step, so each serves many steps. Which slabs are in the
pool depends only on the step, and memory doesn't grow with the amount of training data.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from ldct_gui.core.scan import Case, Scan
from ldct_gui.core.volume import BODY_HU, Volume
from ldct_gui.networks.neighbours import neighbourhood
from ldct_gui.runtime.devices import fitting, upload
from ldct_gui.runtime.sharding import shard
from ldct_gui.runtime.slabs import slabs
from ldct_gui.runtime.stacks import release_mapped_pages

PATCH = 64
_SLAB_SLICES = 12
_POOL_PIXELS = 160 * 512**2
_MOST_SLABS = 32
_PIXELS_PER_STEP = 13_000
_MOST_POOLS_ON_GPU = 16
"""A GPU's larger batches would soon learn a small pool by heart."""

_BYTES_PER_PIXEL = 64
"""Twice what a slab takes, which leaves half of the memory free."""

_HELD_OUT_ONE_IN = 23
_SHARE_IN_BODY = 0.85
_SHARE_ALONE = 0.08


@dataclass(frozen=True)
class Slab:
    """Neighbouring slices, prepared for a loss."""

    planes: Tensor
    """(kinds, slices, rows, columns); the first kind is an image in HU."""

    facts: Tensor
    """(slices, facts): numbers that the loss needs about each slice."""

    heights_mm: np.ndarray | None


class Batch(NamedTuple):
    planes: Tensor
    """(patches, kinds, neighbourhood, side, side)"""

    facts: Tensor
    """(patches, facts), and then the neighbours' closeness."""

    counted: Tensor
    """(patches, side, side): 1 where a pixel's error counts."""


@dataclass(frozen=True)
class _Entry:
    slab: Slab
    held_out: Tensor
    body: np.ndarray
    around: Tensor
    """(2, slices, neighbourhood): each slice with its neighbours, and as if it had none."""

    facts: Tensor
    """(2, slices, facts), likewise, with the closeness as the last fact."""


def pieces[C: (Scan, Volume)](cases: Sequence[C], seed: int) -> list[C]:
    """The cases cut into short runs of slices, shuffled."""
    cut = [
        case.select(run)
        for case in cases
        for run in slabs(len(case), -(-len(case) // -(-len(case) // _SLAB_SLICES)))
    ]
    return [cut[i] for i in np.random.default_rng(seed).permutation(len(cut))]


class Pool:
    """`prepare` takes a piece's index and a generator for its noise, and returns its slab.

    Scattered tiles of every piece are held out, for a score. Slabs that aren't `costly` are
    renewed at once. A pool that is `complete` holds every piece from the start, and renews none.
    """

    def __init__(
        self,
        parts: Sequence[Case],
        prepare: Callable[[int, np.random.Generator], Slab],
        seed: int,
        device: torch.device,
        *,
        costly: bool = True,
        complete: bool = False,
    ) -> None:
        shapes = [
            (len(part), *(part.geometry.image_size,) * 2)
            if isinstance(part, Scan)
            else part.values.shape
            for part in parts
        ]
        pixels = np.mean([np.prod(shape) for shape in shapes])
        self.side = min(PATCH, *(min(shape[1:]) for shape in shapes))
        usual = int(np.clip(_POOL_PIXELS / pixels, 2, _MOST_SLABS))
        self.size = usual * fitting(device, _POOL_PIXELS * _BYTES_PER_PIXEL, _MOST_POOLS_ON_GPU)
        self.has_few_pieces = len(parts) <= usual
        self.steps_per_slab = max(round(pixels / _PIXELS_PER_STEP), 10) if costly else 2
        self.pieces, self.newest, self.complete = len(parts), 0, complete
        if complete:
            self.size = len(parts)

        @lru_cache(maxsize=self.size)
        def entry(number: int) -> _Entry:
            piece = number % len(parts)
            slab = prepare(piece, np.random.default_rng([seed, number, 1]))
            release_mapped_pages()
            return _entry(slab, piece, side)

        side, self.entry = self.side, entry

    def draw(self, count: int, step: int, rng: np.random.Generator) -> Batch:
        """Patches, mostly inside the body, randomly turned and mirrored."""
        self.newest = self.size - 1 if self.complete else step // self.steps_per_slab
        numbers = range(max(self.newest - self.size + 1, 0), self.newest + 1)
        entries = [self.entry(number) for number in numbers]
        # Long slabs are drawn more often, but less than in proportion: variety matters too.
        odds = np.sqrt([entry.slab.planes.shape[1] for entry in entries])
        count, own = shard(count, rng)
        choices = []
        for index in rng.choice(len(entries), count, p=odds / odds.sum()):
            entry = entries[index]
            _, slices, *shape = entry.slab.planes.shape
            in_body = len(entry.body) and rng.random() < _SHARE_IN_BODY
            centre = (
                rng.choice(entry.body) + rng.integers(8, size=2) if in_body else rng.integers(shape)
            )
            alone = rng.random() < _SHARE_ALONE
            place = entry, int(rng.integers(slices)), centre, alone
            flips = [axis for axis in (-1, -2) if rng.random() < 0.5]
            choices.append((place, flips, [-3] * int(rng.integers(2)), rng.random() < 0.5))
        patches = []
        for place, flips, backwards, is_turned in choices[own]:
            planes, facts, held_out = self._cut(*place)
            planes, held_out = planes.flip(flips + backwards), held_out.flip(flips)
            patches.append(
                (planes.mT, facts, held_out.mT) if is_turned else (planes, facts, held_out)
            )
        planes, facts, held_out = map(torch.stack, zip(*patches, strict=True))
        return Batch(planes, facts, 1 - held_out)

    def held_out(self, most: int) -> Iterator[Batch]:
        """Patches in which only held-out pixels count, from the slabs in the pool now."""
        numbers = range(self.newest, max(self.newest - min(self.size, self.pieces), -1), -1)
        places = [
            (entry, index, centre)
            for entry in map(self.entry, numbers)
            for centre in _held_out_centres(entry, self.side // 2)
            for index in range(entry.slab.planes.shape[1])
        ]
        places = places[:: -(-len(places) // most)]
        for some in batched(places, 8, strict=False):
            patches = [self._cut(*place, alone=False) for place in some]
            yield Batch(*map(torch.stack, zip(*patches, strict=True)))

    def _cut(
        self, entry: _Entry, index: int, centre: np.ndarray, alone: bool
    ) -> tuple[Tensor, ...]:
        shape = entry.held_out.shape
        top, left = (
            min(max(int(at) - self.side // 2, 0), size - self.side)
            for at, size in zip(centre, shape, strict=True)
        )
        window = ..., slice(top, top + self.side), slice(left, left + self.side)
        planes = entry.slab.planes[window].index_select(1, entry.around[int(alone), index])
        return planes, entry.facts[int(alone), index], entry.held_out[window]


def _entry(slab: Slab, piece: int, side: int) -> _Entry:
    image = slab.planes[0, slab.planes.shape[1] // 2]
    rows, columns = (torch.arange(n, device=image.device) // (side // 2) for n in image.shape)
    tiles = rows[:, None] * 5 + columns
    middle = tiles[len(rows) // 2, len(columns) // 2]
    shift = piece * 7 if min(image.shape) >= 4 * side else -middle
    smooth = avg_pool2d(image[None], 8)[0]
    body = (smooth > BODY_HU).nonzero().cpu().numpy() * 8
    indices = range(slab.planes.shape[1])
    both = [[neighbourhood(i, heights) for i in indices] for heights in (slab.heights_mm, None)]
    around = upload([[one.slices for one in row] for row in both], image.device, torch.int64)
    near = upload([[[one.closeness] for one in row] for row in both], image.device)
    facts = torch.cat([slab.facts.expand(2, -1, -1), near], dim=2)
    held_out = ((tiles + shift) % _HELD_OUT_ONE_IN == 0).float()
    return _Entry(slab, held_out, body, around, facts)


def _held_out_centres(entry: _Entry, tile: int) -> np.ndarray:
    """Centres of the held-out tiles that touch the body, or of all if none does."""
    held = entry.held_out[::tile, ::tile].cpu().numpy() > 0
    in_body = np.zeros_like(held)
    in_body[*(entry.body // tile).T] = True
    return np.argwhere(held & in_body if (held & in_body).any() else held) * tile + tile // 2
