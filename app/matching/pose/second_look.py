"""Second poses, from the elements that lie near each other under a first one.

Closest points can lock onto the wrong line of a text, or onto the middle of a bottle, and stay
there. Elements know their partners from further away.
"""

from typing import NamedTuple

import cv2
import numpy as np

from app.matching.pose.contours import Contours
from app.matching.pose.homographies import carried, carried_frame, inverse, placed_frames
from app.matching.pose.hypotheses import Hypothesis
from app.runtime.kernel import kernel
from app.shapes.potential.descriptors import NORM, distance_in_mirror

REACH = 0.15  # of the side of what is matched: how far a partner is looked for
SAME_AXES = 0.5  # in the frame's own units
MAX_DISTANCE = 0.6  # squared, between the descriptors
MOST_SOUGHT, MOST_PAIRS = 600, 400  # of the page's elements, and of the pairs from each source
MIN_GAIN, MIN_EXTRA = 1.1, 2.0  # a second pose must win over this many times the pairs, and more
MIN_CONSENSUS = 7  # pairs; any four give a homography
TOLERANCE = 0.012  # of the side


class Correspondences(NamedTuple):
    """Centres of frames, in the working pixels of the query and of the page."""

    seen: np.ndarray
    kept: np.ndarray
    tolerance_px: float


def correspondences(
    query: Contours, stored: Contours, hypothesis: Hypothesis, pose: np.ndarray
) -> Correspondences:
    """The shortlist's pairs, best first, after those that the pose suggests."""
    side = min(hypothesis.zoom * max(stored.size), max(query.size))
    near = _near_pairs(
        query.frames, query.descriptors, stored.frames, stored.descriptors, pose, REACH * side
    )
    pairs = np.concatenate([near[:MOST_PAIRS], hypothesis.votes.pairs[:MOST_PAIRS, :2]])
    pairs = pairs[np.sort(np.unique(pairs @ [len(stored.frames), 1], return_index=True)[1])]
    return Correspondences(
        query.frames[pairs[:, 0], :2], stored.frames[pairs[:, 1], :2], max(TOLERANCE * side, 2.0)
    )


def by_consensus(hypothesis: Hypothesis, pairs: Correspondences) -> Hypothesis | None:
    """The homography that most of the pairs share."""
    if len(pairs.seen) < MIN_CONSENSUS:
        return None
    pose, agrees = cv2.findHomography(
        pairs.kept, pairs.seen, cv2.RHO, pairs.tolerance_px, maxIters=500
    )
    if pose is None or agrees.sum() < MIN_CONSENSUS or not np.isfinite(inverse(pose)).all():
        return None
    return trusted_at(hypothesis, pose, pairs.seen[agrees.ravel() > 0])


def trusted_at(hypothesis: Hypothesis, pose: np.ndarray, seen: np.ndarray) -> Hypothesis:
    x, y = seen.mean(axis=0).tolist()
    radius = max(1.5 * float(np.linalg.norm(seen.std(axis=0))), 20.0)
    return hypothesis._replace(pose=pose, centre=(x, y), radius=radius)


def weights_of(squares: np.ndarray, scale: float = 1.0) -> np.ndarray:
    return 1 / (1 + squares / scale**2) ** 2


def is_better(squares: np.ndarray, than: np.ndarray) -> bool:
    """By their misfits."""
    return bool(weights_of(squares).sum() >= MIN_GAIN * weights_of(than).sum() + MIN_EXTRA)


def misfits(pairs: Correspondences, pose: np.ndarray) -> np.ndarray:
    """Squared, in tolerances."""
    return ((carried(pairs.kept, pose) - pairs.seen) ** 2).sum(axis=1) / pairs.tolerance_px**2


@kernel
def _near_pairs(
    query_frames: np.ndarray,
    query_descriptors: np.ndarray,
    stored_frames: np.ndarray,
    stored_descriptors: np.ndarray,
    pose: np.ndarray,
    reach: float,
) -> np.ndarray:
    """For each stored element, the likest one within reach that is turned and sized alike."""
    pairs = np.empty((len(stored_frames), 2), np.int64)
    distances = np.full(len(stored_frames), np.inf)
    placed = placed_frames(query_frames)
    for stored in range(0, len(stored_frames), 1 + len(stored_frames) // MOST_SOUGHT):
        x, y, ux, uy, vx, vy = carried_frame(stored_frames, stored, pose)
        pairs[stored, 1] = stored
        for element, seen in enumerate(placed):
            if (seen.x - x) ** 2 + (seen.y - y) ** 2 > reach * reach:
                continue
            if (seen.vx - vx) ** 2 + (seen.vy - vy) ** 2 > SAME_AXES**2 * (vx * vx + vy * vy):
                continue
            sign = 1 if seen.ux * ux + seen.uy * uy >= 0 else -1
            distance = distance_in_mirror(
                query_descriptors[element], stored_descriptors[stored], sign
            )
            if distance < distances[stored]:
                pairs[stored, 0], distances[stored] = element, distance
    order = np.argsort(distances)
    return pairs[order[distances[order] < MAX_DISTANCE * NORM**2]]
