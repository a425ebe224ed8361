"""The pairs of elements that a pose carries onto each other, or near each other."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.pose.homographies import carried_frame
from app.runtime.kernel import helper, inlined, kernel
from app.runtime.lanes import LANES, bits, load, lowest_bit
from app.shapes.potential.descriptors import NORM, distance_in_mirror

SAME_FRAME = 0.4  # frames this close, in their own units, are one element
MAX_DISTANCE = 0.9  # any two descriptors are about 2 apart
MOST_CARRIED = 600  # of the stored elements, when their partners are sought afar
BEYOND_PX = 1e9  # the frames that fill up the last lanes lie here


class SortedFrames(NamedTuple):
    """From left to right, a row for each coordinate, so that a strip is scanned in vectors."""

    elements: np.ndarray
    coordinates: np.ndarray
    least_axes_px: float  # the norm of a frame's two axes together

    @classmethod
    def of(cls, frames: np.ndarray) -> SortedFrames:
        elements = np.argsort(frames[:, 0])
        coordinates = np.full((frames.shape[1], len(frames) + LANES), BEYOND_PX, np.float32)
        coordinates[:, : len(frames)] = frames[elements].T
        return cls(
            elements,
            coordinates,
            float(np.linalg.norm(frames[:, 2:], axis=1).min(initial=BEYOND_PX)),
        )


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
    top, bottom = (ys[:count].min(), ys[:count].max()) if count else (np.inf, -np.inf)
    # A frame with a smaller one differs too much in its axes from even the query's smallest.
    least_tolerance = seen.least_axes_px / (math.sqrt(2) / SAME_FRAME + 2)
    pairs, distances = np.zeros((count, 3), np.int64), np.full(count, np.inf)
    for stored in range(
        0, len(stored_frames), 1 + (slack_px > 0) * len(stored_frames) // MOST_CARRIED
    ):
        x, y, ux, uy, vx, vy = frame = carried_frame(stored_frames, stored, pose)
        tolerance = SAME_FRAME * math.sqrt((ux * ux + uy * uy + vx * vx + vy * vy) / 2)
        reach = tolerance + slack_px
        is_in_view = (
            top - reach <= y <= bottom + reach and xs[0] - reach <= x <= xs[count - 1] + reach
        )
        if not is_in_view or tolerance < least_tolerance:
            continue
        for first in range(_count_below(xs, x - reach), count, LANES):
            if xs[first] > x + reach:
                break
            near = _near(seen.coordinates, first, frame, reach, 2 * tolerance)
            while near:
                place, near = first + lowest_bit(near), near & near - 1
                element = seen.elements[place]
                is_reversed = seen.coordinates[2, place] * ux + seen.coordinates[3, place] * uy < 0
                distance = distance_in_mirror(
                    query_descriptors, element, stored_descriptors, stored, 1 - 2 * is_reversed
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


@inlined
def _near(
    coordinates: np.ndarray,
    first: int,
    frame: tuple[float, float, float, float, float, float],
    centre_px: float,
    axis_px: float,
) -> int:
    """A bit for each of the next frames: is it within those tolerances, with x either way round?"""
    x, y, ux, uy, vx, vy = frame
    dx, dy = load(coordinates[0], first) - x, load(coordinates[1], first) - y
    own_x, own_y = load(coordinates[2], first), load(coordinates[3], first)
    off_x, off_y = load(coordinates[4], first) - vx, load(coordinates[5], first) - vy
    axes = own_x * own_x + own_y * own_y + (ux * ux + uy * uy) - 2 * abs(own_x * ux + own_y * uy)
    axes = axes + off_x * off_x + off_y * off_y
    return bits((dx * dx + dy * dy) * centre_px**-2 + axes * axis_px**-2 <= 1)
