"""What speaks for a pose: the elements that agree with it, and how rare they are."""

import math

import numpy as np

from app.shapes.descriptors import EVEN, NORM
from app.shapes.kernel import brief, helper, int32, kernel

SAME_FRAME = 0.4  # frames this close, in their own units, are one element
MAX_PAIRS = 96
MAX_DISTANCE = 0.9  # any two descriptors are about 2 apart
FLOOR = 0.08  # squared distance between two sightings of one element, the norm being 1


@helper
def _squared_distance(one: np.ndarray, other: np.ndarray, mirror_sign: int) -> int:
    total = int32(0)
    for column in range(EVEN):
        even = int32(int32(one[column]) - int32(other[column]))
        odd = int32(int32(one[EVEN + column]) * int32(mirror_sign) - int32(other[EVEN + column]))
        total = int32(total + even * even + odd * odd)
    return total


@kernel
def agreeing_pairs(
    query_frames: np.ndarray,
    query_descriptors: np.ndarray,
    by_x: np.ndarray,
    stored_frames: np.ndarray,
    stored_descriptors: np.ndarray,
    pose: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs whose frames the pose carries onto each other, and their descriptors' distances.

    `by_x` orders the query's frames from left to right.
    Nearest first. A pair is a query element, a stored one, and whether one's x axis is reversed.
    """
    xs, ys = query_frames[:, 0][by_x], query_frames[:, 1][by_x]
    top, bottom = ys.min(), ys.max()
    pairs = np.zeros((len(query_frames), 3), np.int64)
    distances = np.full(len(query_frames), np.inf)
    for stored in range(len(stored_frames)):
        x, y, ax, ay, bx, by = stored_frames[stored]
        w = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
        x, y = (
            (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) / w,
            (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) / w,
        )
        a, b = (pose[0, 0] - x * pose[2, 0]) / w, (pose[0, 1] - x * pose[2, 1]) / w
        c, d = (pose[1, 0] - y * pose[2, 0]) / w, (pose[1, 1] - y * pose[2, 1]) / w
        ux, uy, vx, vy = a * ax + b * ay, c * ax + d * ay, a * bx + b * by, c * bx + d * by
        reach = SAME_FRAME * math.sqrt((ux * ux + uy * uy + vx * vx + vy * vy) / 2)
        if not top - reach <= y <= bottom + reach:
            continue
        for place in range(np.searchsorted(xs, x - reach), len(xs)):
            if not xs[place] <= x + reach:
                break
            if abs(ys[place] - y) > reach:
                continue
            element = by_x[place]
            sign = 1 if query_frames[element, 2] * ux + query_frames[element, 3] * uy >= 0 else -1
            gap = (query_frames[element, 4] - vx) ** 2 + (query_frames[element, 5] - vy) ** 2
            gap += (query_frames[element, 2] - sign * ux) ** 2 + (
                query_frames[element, 3] - sign * uy
            ) ** 2
            if (
                gap / 4 + (query_frames[element, 0] - x) ** 2 + (query_frames[element, 1] - y) ** 2
                > reach * reach
            ):
                continue
            distance = _squared_distance(
                query_descriptors[element], stored_descriptors[stored], sign
            )
            if distance / NORM**2 < distances[element]:
                distances[element] = distance / NORM**2
                pairs[element] = element, stored, np.int64(sign < 0)
    order = np.flatnonzero(distances < MAX_DISTANCE)
    order = order[np.argsort(distances[order])[:MAX_PAIRS]]
    return pairs[order], distances[order]


@brief
def element_evidence(frames: np.ndarray, distances: np.ndarray, chance: np.ndarray) -> float:
    """Σ log(chance distance / distance), over *distinct* elements.

    Parallel lines and neighbouring frames repeat one match, and each repeat would count anew.
    """
    gains = np.log((chance + FLOOR) / (distances + FLOOR))
    units = np.sqrt(np.abs(frames[:, 2] * frames[:, 5] - frames[:, 3] * frames[:, 4]))
    order = np.argsort(-gains)
    total = 0.0
    for rank, element in enumerate(order):
        if gains[element] <= 0:
            break
        novelty = 1.0
        for earlier in order[:rank]:
            apart = (frames[element, 0] - frames[earlier, 0]) ** 2 + (
                frames[element, 1] - frames[earlier, 1]
            ) ** 2
            novelty = min(novelty, 0.05 + 3 * apart / (units[element] * units[earlier]))
        total += novelty * gains[element]
    return total
