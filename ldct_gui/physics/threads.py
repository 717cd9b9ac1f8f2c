"""Sharing work between the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

CORES: int = numba.config.NUMBA_NUM_THREADS


def on_all_cores(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `work`, which should release the GIL, over the items.

    Plain threads, unlike numba's own threading layers, may be used from several callers at once.
    """
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))
