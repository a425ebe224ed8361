"""A box is x, y, width and height, in whole pixels of a page."""

import math
from collections.abc import Sequence

from app.errors import InvalidRequest

# Two runs never draw quite the same box round a figure. Boxes that share half of their union do
# not hold two figures side by side, nor a figure and a small detail of it.
SHARED_BY_ONE_PLACE = 0.5

Box = tuple[int, int, int, int]


def cut_to_page(region: Sequence[float], page_size: Sequence[int]) -> Box:
    x, y, width, height = region
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + width, page_size[0]), min(y + height, page_size[1])
    if right <= left or bottom <= top:
        raise InvalidRequest(
            f"The region {x:g},{y:g},{width:g},{height:g} holds nothing of the page, "
            f"which is {page_size[0]} x {page_size[1]} pixels."
        )
    left, top = math.floor(left), math.floor(top)
    return left, top, math.ceil(right) - left, math.ceil(bottom) - top


def bounds_of(points: Sequence[Sequence[float]], margin: float = 0) -> list[float]:
    """`margin` is a share of the longer side."""
    xs, ys = zip(*points, strict=True)
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    pad = 1 + margin * max(width, height)
    return [min(xs) - pad, min(ys) - pad, width + 2 * pad, height + 2 * pad]


def rescaled(box: Sequence[float], old: Sequence[float], new: Sequence[float]) -> Box:
    """The same part of a page whose size was `old` and is `new`. It is never empty."""
    scales = (new[0] / old[0], new[1] / old[1])
    x, y = (min(round(box[axis] * scales[axis]), math.ceil(new[axis]) - 1) for axis in (0, 1))
    right, bottom = (round((box[axis] + box[axis + 2]) * scales[axis]) for axis in (0, 1))
    return x, y, max(right - x, 1), max(bottom - y, 1)


def is_same_place(a: Sequence[float], b: Sequence[float]) -> bool:
    width, height = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    shared = max(width, 0) * max(height, 0)
    return shared >= SHARED_BY_ONE_PLACE * (a[2] * a[3] + b[2] * b[3] - shared)
