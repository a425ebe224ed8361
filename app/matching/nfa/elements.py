"""The large pieces of evidence: pairs of elements that the pose carries onto each other.

A pair's probability is the share of the background that comes as near as its partner does. Near a
descriptor, that share grows as a power of the distance, so -ln p is a multiple of
ln(chance distance / distance).
"""

import math

import numpy as np

from app.matching.nfa.rareness import squared_distance
from app.matching.pose.homographies import carried_frame, placed_frames
from app.matching.pose.repeats import REPEAT, novelty
from app.runtime.kernel import int64, kernel
from app.shapes.potential.descriptors import NORM, distance_in_mirror

SAME_FRAME = 0.4  # frames this close, in their own units, are one element
MAX_DISTANCE = 0.9  # any two descriptors are about 2 apart
MAX_PAIRS = 160  # that are weighed
FLOOR = 0.2  # the squared distance between two good sightings of one element, the norm being 1
COINCIDENCE = 0.3  # what it says that both pictures have a frame there at all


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
    placed = placed_frames(query_frames)
    xs, ys = placed["x"][by_x], placed["y"][by_x]
    top, bottom = (ys.min(), ys.max()) if len(ys) else (np.inf, -np.inf)
    pairs = np.zeros((len(query_frames), 3), np.int64)
    distances = np.full(len(query_frames), np.inf)
    for stored in range(len(stored_frames)):
        x, y, ux, uy, vx, vy = carried_frame(stored_frames, stored, pose)
        reach = SAME_FRAME * math.sqrt((ux * ux + uy * uy + vx * vx + vy * vy) / 2)
        if not top - reach <= y <= bottom + reach:
            continue
        for place in range(np.searchsorted(xs, x - reach), len(xs)):
            if not xs[place] <= x + reach:
                break
            if abs(ys[place] - y) > reach:
                continue
            element = by_x[place]
            seen = placed[element]
            sign = 1 if seen.ux * ux + seen.uy * uy >= 0 else -1
            gap = (seen.vx - vx) ** 2 + (seen.vy - vy) ** 2
            gap += (seen.ux - sign * ux) ** 2 + (seen.uy - sign * uy) ** 2
            if gap / 4 + (seen.x - x) ** 2 + (seen.y - y) ** 2 > reach * reach:
                continue
            distance = distance_in_mirror(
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
    placed = placed_frames(frames)
    total = 0.0
    for rank, index in enumerate(order):
        if gains[index] <= 0:
            break
        nearest = int64(NORM**2)
        for earlier in range(rank):
            nearest = min(
                nearest, squared_distance(descriptors, index, descriptors, order[earlier])
            )
        unlike = min(REPEAT + nearest / NORM**2 / (chances[index] + 1e-3), 1)
        total += novelty(placed, index, order[:rank]) * unlike * gains[index]
    return total


@kernel
def distances_elsewhere(
    frames: np.ndarray, descriptors: np.ndarray, elements: np.ndarray
) -> np.ndarray:
    """From each of these elements to the nearest one at another place of its own page."""
    nearest = np.full(len(elements), NORM**2)
    placed = placed_frames(frames)
    for row, element in enumerate(elements):
        own = placed[element]
        for other, frame in enumerate(placed):
            if (frame.x - own.x) ** 2 + (frame.y - own.y) ** 2 > own.size_px**2:
                distance = squared_distance(descriptors, element, descriptors, other)
                nearest[row] = min(nearest[row], distance)
    return nearest / NORM**2
