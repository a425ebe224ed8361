"""Parallel lines and neighbouring frames repeat one match, and each repeat would count anew."""

from typing import Any

import numpy as np

from app.runtime.kernel import inlined, inner
from app.runtime.lanes import LANES, counting, least_of, load, where

REPEAT = 0.08  # what an element counts that lies on an earlier one
APART = 3.0  # it counts in full from the root of the inverse of this, in its own size
RESIZED = 0.1  # a squared change of size is this much of a squared change of place


@inner
def room_for(count: int) -> np.ndarray:
    """Rows of x, y and size, in which `novelty` notes the elements."""
    return np.ones((3, count + LANES), np.float32)


@inlined
def novelty(element: Any, places: np.ndarray, first: int, rank: int) -> float:
    """The share of an element that those from `first` on do not cover. It is noted at `rank`."""
    xs, ys, sizes = places
    shares = counting(0) * 0.0 + 1
    for start in range(first, rank, LANES):
        dx, dy, size = load(xs, start) - element.x, load(ys, start) - element.y, load(sizes, start)
        apart = dx * dx + dy * dy + RESIZED * (size - element.size_px) * (size - element.size_px)
        share = REPEAT + APART * apart / (size * element.size_px)
        shares = where(counting(start) < rank, min(share, shares), shares)
    xs[rank], ys[rank], sizes[rank] = element.x, element.y, element.size_px
    return least_of(shares)
