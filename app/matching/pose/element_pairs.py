"""The pairs of elements that a pose carries onto each other, or near each other."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.pose.homographies import carried_frame
from app.runtime.kernel import float32, helper, kernel
from app.shapes.potential.descriptors import NORM, distance_in_mirror

SAME_FRAME = 0.4  # frames this close, in their own units, are one element
MAX_DISTANCE = 0.9  # any two descriptors are about 2 apart
MOST_CARRIED = 600  # of the stored elements, when their partners are sought afar


class SortedFrames(NamedTuple):
    """From left to right, a row for each coordinate, so that a strip is scanned in vectors."""

    elements: np.ndarray
    coordinates: np.ndarray

    @classmethod
    def of(cls, frames: np.ndarray) -> "SortedFrames":
        elements = np.argsort(frames[:, 0])
        return cls(elements, frames[elements].T.copy())


@kernel
def agreeing_pairs(
    seen: SortedFrames,
    query_descriptors: np.ndarray,
    stored_frames: np.ndarray,
    stored_descriptors: np.ndarray,
    pose: np.ndarray,
    slack_px: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs, nearest first, and the distances between their descriptors.

    A pair is a query element, a stored one, and whether one's x axis is reversed. Their centres
    may lie `slack_px` further apart than those of one frame would.
    """
    xs, ys, count = seen.coordinates[0], seen.coordinates[1], len(seen.elements)
    top, bottom = (ys.min(), ys.max()) if count else (np.inf, -np.inf)
    pairs, distances = np.zeros((count, 3), np.int64), np.full(count, np.inf)
    gaps = np.empty(count, np.float32)
    for stored in range(
        0, len(stored_frames), 1 + (slack_px > 0) * len(stored_frames) // MOST_CARRIED
    ):
        x, y, ux, uy, vx, vy = frame = carried_frame(stored_frames, stored, pose)
        tolerance = SAME_FRAME * math.sqrt((ux * ux + uy * uy + vx * vx + vy * vy) / 2)
        reach = tolerance + slack_px
        if not (top - reach <= y <= bottom + reach and xs[0] - reach <= x <= xs[-1] + reach):
            continue
        first, end = _count_below(xs, x - reach), _count_below(xs, x + reach)
        if not _measure_gaps(seen.coordinates, first, end, frame, reach, 2 * tolerance, gaps):
            continue
        for place in range(first, end):
            if gaps[place] > 1:
                continue
            element = seen.elements[place]
            is_reversed = seen.coordinates[2, place] * ux + seen.coordinates[3, place] * uy < 0
            distance = distance_in_mirror(
                query_descriptors[element], stored_descriptors[stored], 1 - 2 * is_reversed
            )
            if distance / NORM**2 < distances[element]:
                distances[element] = distance / NORM**2
                pairs[element] = element, stored, np.int64(is_reversed)
    order = np.flatnonzero(distances < MAX_DISTANCE)
    order = order[np.argsort(distances[order])]
    return pairs[order], distances[order]


@helper
def _count_below(ordered: np.ndarray, value: float) -> int:
    """A bisection with no branch to mispredict."""
    low, size = 0, len(ordered)
    while size > 1:
        half = size >> 1
        low += half * (ordered[np.uint64(low + half - 1)] < value)
        size -= half
    return low + (ordered[low] < value)


@helper
def _measure_gaps(
    coordinates: np.ndarray,
    first: int,
    end: int,
    frame: tuple[float, float, float, float, float, float],
    centre_px: float,
    axis_px: float,
    gaps: np.ndarray,
) -> int:
    """Squared, in those tolerances, with x either way round. Returns how many are within them."""
    x, y, ux, uy = float32(frame[0]), float32(frame[1]), float32(frame[2]), float32(frame[3])
    vx, vy, count = float32(frame[4]), float32(frame[5]), 0
    per_centre, per_axis = float32(centre_px**-2), float32(axis_px**-2)
    for offset in range(end - first):
        at = np.uint64(first + offset)  # unsigned, or numba tests it for wrapping round
        centres = (coordinates[0, at] - x) ** 2 + (coordinates[1, at] - y) ** 2
        direct = (coordinates[2, at] - ux) ** 2 + (coordinates[3, at] - uy) ** 2
        reversed_ = (coordinates[2, at] + ux) ** 2 + (coordinates[3, at] + uy) ** 2
        axes = (coordinates[4, at] - vx) ** 2 + (coordinates[5, at] - vy) ** 2
        gaps[at] = centres * per_centre + (axes + min(direct, reversed_)) * per_axis
        count += gaps[at] <= 1
    return count
