"""Parallel lines and neighbouring frames repeat one match, and each repeat would count anew."""

import numpy as np

from app.runtime.kernel import helper

REPEAT = 0.08  # what an element counts that lies on an earlier one
APART = 3.0  # it counts in full from the root of the inverse of this, in its own size
RESIZED = 0.1  # a squared change of size is this much of a squared change of place


@helper
def novelty(elements: np.ndarray, row: int, earlier_rows: np.ndarray) -> float:
    """The share of an element that the earlier ones do not cover. Each has x, y and size."""
    element, share = elements[row], 1.0
    for earlier in earlier_rows:
        other = elements[earlier]
        apart = (element.x - other.x) ** 2 + (element.y - other.y) ** 2
        apart += RESIZED * (element.size_px - other.size_px) ** 2
        share = min(share, REPEAT + APART * apart / (element.size_px * other.size_px))
    return share
