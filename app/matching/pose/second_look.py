"""Second poses, from the elements that lie near each other under a first one.

Closest points can lock onto the wrong line of a text, or onto the middle of a bottle, and stay
there. Elements know their partners from further away.
"""

from typing import NamedTuple

import cv2
import numpy as np

from app.matching.pose.contours import Contours, Query
from app.matching.pose.element_pairs import agreeing_pairs
from app.matching.pose.homographies import carried, inverse
from app.matching.pose.hypotheses import Hypothesis
from app.runtime.kernel import brief

REACH = 0.15  # of the side of what is matched: how far a partner is looked for
MAX_DISTANCE = 0.6  # squared, between the descriptors
MOST_PAIRS = 400  # from each source
MIN_GAIN, MIN_EXTRA = 1.1, 2.0  # a second pose must win over this many times the pairs, and more
MIN_CONSENSUS = 7  # pairs; any four give a homography
TOLERANCE = 0.012  # of the side


class Correspondences(NamedTuple):
    """Centres of frames, in the working pixels of the query and of the page."""

    seen: np.ndarray
    kept: np.ndarray
    tolerance_px: float


def correspondences(
    query: Query, stored: Contours, hypothesis: Hypothesis, pose: np.ndarray
) -> Correspondences:
    """The shortlist's pairs, best first, after those that the pose suggests."""
    asked = query.contours
    side = min(hypothesis.zoom * max(stored.size), max(asked.size))
    near, distances = agreeing_pairs(
        query.frames, asked.descriptors, stored.frames, stored.descriptors, pose, REACH * side
    )
    sources = near[distances < MAX_DISTANCE], hypothesis.votes.pairs
    pairs = np.concatenate([source[:MOST_PAIRS, :2] for source in sources])
    pairs = pairs[np.sort(np.unique(pairs @ [len(stored.frames), 1], return_index=True)[1])]
    return Correspondences(
        asked.frames[pairs[:, 0], :2], stored.frames[pairs[:, 1], :2], max(TOLERANCE * side, 2.0)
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


@brief
def weight_of[Misfit: (float, np.ndarray)](square: Misfit) -> Misfit:
    return 1 / (1 + square) ** 2


def is_better(squares: np.ndarray, than: np.ndarray) -> bool:
    """By their misfits."""
    return bool(weight_of(squares).sum() >= MIN_GAIN * weight_of(than).sum() + MIN_EXTRA)


def misfits(pairs: Correspondences, pose: np.ndarray) -> np.ndarray:
    """Squared, in tolerances."""
    return ((carried(pairs.kept, pose) - pairs.seen) ** 2).sum(axis=1) / pairs.tolerance_px**2
