"""Generated examples: the same ones on every run. LDCT_EXAMPLES=50 tries 50 times as many."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

SCALE = int(os.environ.get("LDCT_EXAMPLES", 1))


def examples(count):
    return settings(
        max_examples=count * SCALE,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def between(low, high):
    return st.floats(low, high, allow_subnormal=False)


ODD_NUMBERS = [0, -1, 1, 0.5, 1e-30, 1e30, -1e30, 1e300, 2**31, float("nan"), float("inf")]
ODD_VALUES = [*ODD_NUMBERS, None, True, "", "x", "\0", "1", [], [0], [[1, 2]], {}, {"a": 1}]


def spoiled(content, rng):
    """A copy of JSON content with one field changed or left out, and which one that is."""
    content = parent = copy.deepcopy(content)
    trail = []
    while True:
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        trail.append(key := keys[rng.integers(len(keys))])
        if not (isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.85):
            break
        parent = parent[key]
    if rng.random() < 0.1:
        del parent[key]
        return content, (trail, "left out")
    parent[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return content, (trail, parent[key])
