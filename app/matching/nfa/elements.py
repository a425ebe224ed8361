"""The large pieces of evidence: pairs of elements that the pose carries onto each other.

A pair's probability is the share of the background that comes as near as its partner does. Near a
descriptor, that share grows as a power of the distance, so -ln p is a multiple of
ln(chance distance / distance).
"""

import math

import numpy as np

from app.matching.nfa.rareness import squared_distance
from app.runtime.kernel import helper, int32, int64, kernel
from app.shapes.potential.descriptors import EVEN, NORM

SAME_FRAME = 0.4  # frames this close, in their own units, are one element
MAX_DISTANCE = 0.9  # any two descriptors are about 2 apart
MAX_PAIRS = 160  # that are weighed
FLOOR = 0.2  # the squared distance between two good sightings of one element, the norm being 1
COINCIDENCE = 0.3  # what it says that both pictures have a frame there at all
REPEAT = 0.08  # what an element counts that lies on an earlier one, or looks just like it
RESIZED = 0.1  # a change of size is this much of a change of place


@helper
def _distance_in_mirror(one: np.ndarray, other: np.ndarray, mirror_sign: int) -> int:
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
    top, bottom = (ys.min(), ys.max()) if len(ys) else (np.inf, -np.inf)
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
            distance = _distance_in_mirror(
                query_descriptors[element], stored_descriptors[stored], sign
            )
            if distance / NORM**2 < distances[element]:
                distances[element] = distance / NORM**2
                pairs[element] = element, stored, np.int64(sign < 0)
    order = np.flatnonzero(distances < MAX_DISTANCE)
    order = order[np.argsort(distances[order])]
    return pairs[order], distances[order]


@kernel
def element_evidence(
    frames: np.ndarray, descriptors: np.ndarray, distances: np.ndarray, chances: np.ndarray
) -> float:
    """Σ ln(chance distance / distance), over *distinct* elements. Each has a row in every array.

    The second square of a lattice is no surprise, however rare the first was.
    """
    gains = np.log((chances + FLOOR) / (distances + FLOOR)) + COINCIDENCE
    order = np.argsort(-gains)
    discs = np.empty((len(order), 3))
    total = 0.0
    for rank, index in enumerate(order):
        if gains[index] <= 0:
            break
        x, y, ux, uy, vx, vy = frames[index]
        discs[rank, 0], discs[rank, 1], discs[rank, 2] = x, y, math.sqrt(abs(ux * vy - uy * vx))
        nearest = int64(NORM**2)
        for earlier in range(rank):
            nearest = min(
                nearest, squared_distance(descriptors, index, descriptors, order[earlier])
            )
        unlike = min(REPEAT + nearest / NORM**2 / (chances[index] + 1e-3), 1)
        total += novelty(discs, rank) * unlike * gains[index]
    return total


@kernel
def distances_elsewhere(
    frames: np.ndarray, descriptors: np.ndarray, elements: np.ndarray
) -> np.ndarray:
    """From each of these elements to the nearest one at another place of its own page."""
    nearest = np.full(len(elements), NORM**2)
    for row, element in enumerate(elements):
        x, y, ux, uy, vx, vy = frames[element]
        for other in range(len(frames)):
            if (frames[other, 0] - x) ** 2 + (frames[other, 1] - y) ** 2 > abs(ux * vy - uy * vx):
                distance = squared_distance(descriptors, element, descriptors, other)
                nearest[row] = min(nearest[row], distance)
    return nearest / NORM**2


@helper
def novelty(discs: np.ndarray, rank: int) -> float:
    """How much of this element, a centre and a size, is not covered by the earlier ones.

    Parallel lines and neighbouring frames repeat one match, and each repeat would count anew.
    """
    x, y, size = discs[rank, 0], discs[rank, 1], discs[rank, 2]
    share = 1.0
    for earlier in range(rank):
        apart = (x - discs[earlier, 0]) ** 2 + (y - discs[earlier, 1]) ** 2
        apart += RESIZED * (size - discs[earlier, 2]) ** 2
        share = min(share, REPEAT + 3 * apart / (size * discs[earlier, 2]))
    return share
