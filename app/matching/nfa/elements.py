"""The large pieces of evidence: pairs of elements that the pose carries onto each other.

A pair's probability is the share of the background that comes as near as its partner does. Near a
descriptor, that share grows as a power of the distance, so -ln p is a multiple of
ln(chance distance / distance).
"""

import numpy as np

from app.matching.pose.homographies import placed_frames
from app.matching.pose.repeats import novelty, room_for
from app.runtime.kernel import int64, kernel
from app.shapes.potential.descriptors import NORM, distance_in_mirror

MAX_PAIRS = 160  # that are weighed
FLOOR = 0.2  # the squared distance between two good sightings of one element, the norm being 1
COINCIDENCE = 0.3  # what it says that both pictures have a frame there at all
AS_IT_IS = int64(1)


@kernel
def element_evidence(
    frames: np.ndarray, descriptors: np.ndarray, distances: np.ndarray, chances: np.ndarray
) -> float:
    """Σ ln(chance distance / distance), over *distinct* elements. Each has a row in every array.

    The second tooth of a gear is no surprise, however rare the first was.
    """
    gains = np.log((chances + FLOOR) / (distances + FLOOR)) + COINCIDENCE
    order = np.argsort(-gains)
    placed, places = placed_frames(frames), room_for(len(frames))
    total = 0.0
    for rank, index in enumerate(order):
        if gains[index] <= 0:
            break
        nearest = int64(NORM**2)
        for earlier in range(rank):
            nearest = min(
                nearest,
                distance_in_mirror(descriptors, index, descriptors, order[earlier], AS_IT_IS),
            )
        unlike = min(max(nearest / NORM**2 - FLOOR, 0) / (chances[index] + 1e-3), 1)
        total += novelty(placed[index], places, int64(0), rank) * unlike * gains[index]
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
                distance = distance_in_mirror(descriptors, element, descriptors, other, AS_IT_IS)
                nearest[row] = min(nearest[row], distance)
    return nearest / NORM**2
