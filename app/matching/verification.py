"""The second stage for one page: from a first pose to a homography and its score.

A whole fit is one kernel, so that threads verify side by side and do not queue for the GIL.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

import app.matching.alignment as align
from app.matching.contours import (
    Contours,
    Query,
    alike_octaves,
    box_of,
    contours_of,
    octave_of,
    unpacked,
)
from app.matching.edges import edges_of
from app.matching.evidence import agreeing_pairs, element_evidence
from app.matching.hypotheses import Hypothesis, zoom_of
from app.matching.overlay import Overlay, overlay
from app.matching.poses import inverse, jacobian
from app.matching.rareness import NOBODY, RarenessSample, chance_distances
from app.matching.score import group_score, wholeness
from app.shapes import Shapes
from app.shapes.kernel import brief, int64, kernel

# A pose's error grows with the figure, so it is fitted where the figure is about this small.
FIRST_FIT_RADIUS_PX = 60
FIRST_FIT_POINTS = int64(128)
FIRST_FIT_STEPS, FINE_FIT_STEPS = int64(8), int64(10)
COARSE_SIDE_PX = 160
MIN_CONSENSUS = 7  # pairs; any four give a homography
MEASURED_OCTAVES = 2  # the finest tells copies from look-alikes; the next forgives blur
HOPELESS_SCORE, HOPELESS_SHARE = -13.0, 0.2  # at a coarse octave: the finer one is not tried


class Candidate(NamedTuple):
    """A hypothesis whose pose has had a quick look."""

    promise: float
    hypothesis: Hypothesis


class Fit(NamedTuple):
    score: float
    overlay: Overlay
    pairs: np.ndarray  # the elements that agree, nearest first
    distances: np.ndarray
    page: int
    stored: Shapes

    def score_against(self, query: Shapes, rareness: RarenessSample, ignored: int) -> float:
        witnesses = contours_of(query), self.pairs, self.distances
        return group_score(self.overlay.traits, _evidence(*witnesses, rareness, ignored))


def quick_look(query: Query, hypothesis: Hypothesis) -> Candidate:
    votes, pose, centre, radius, support, zoom, rank = hypothesis
    pose, share = first_fit(query, contours_of(votes.stored), pose, centre, radius, zoom)
    looked_at = Hypothesis(votes, pose, centre, radius, support, zoom, rank)
    return Candidate(support**0.8 * max(share, 0.01), looked_at)


def best_fit(
    query: Query,
    hypothesis: Hypothesis,
    rareness: RarenessSample,
    model: int = align.HOMOGRAPHY,
    enough: float = math.inf,
) -> Fit | None:
    """Refine the pose from coarse to fine, and score its finest octaves until one is `enough`."""
    (page, stored, _, _), pose, centre, radius, *_ = hypothesis
    found = _best_fit(query, contours_of(stored), rareness, pose, centre, radius, model, enough)
    return Fit(*found, page, stored) if found else None


def by_consensus(query: Contours, hypothesis: Hypothesis) -> Hypothesis | None:
    """The homography that most of the pairs' centres share.

    Under strong perspective, closest points can lock onto the wrong line of a text and stay there.
    """
    _, stored, pairs, _ = hypothesis.votes
    if len(pairs) < MIN_CONSENSUS:
        return None
    seen, kept = query.frames[pairs[:, 0], :2], stored.frames[pairs[:, 1], :2]
    pose, agrees = cv2.findHomography(kept, seen, cv2.RHO, 0.008 * max(query.size), maxIters=500)
    if pose is None or agrees.sum() < MIN_CONSENSUS or not np.isfinite(inverse(pose)).all():
        return None
    inliers = seen[agrees.ravel() > 0]
    x, y = inliers.mean(axis=0).tolist()
    radius = max(float(np.linalg.norm(inliers.std(axis=0))), 20.0)
    return hypothesis._replace(pose=pose, centre=(x, y), radius=radius)


@kernel
def first_fit(
    query: Query,
    stored: Contours,
    pose: np.ndarray,
    centre: tuple[float, float],
    radius: float,
    zoom: float,
) -> tuple[np.ndarray, float]:
    """Grow a pose on a few of the page's points: it, and the share that agrees beyond chance."""
    seen, kept, coarser = alike_octaves(zoom, query.contours, stored, radius / FIRST_FIT_RADIUS_PX)
    seen, kept = seen + coarser, kept + coarser
    (_, fixed, (left, top, right, bottom), _), maps = octave_of(query, seen)
    x, y, radius = centre[0] / (1 << seen), centre[1] / (1 << seen), radius / (1 << seen)
    reach, most = 4 * radius, align.SCANNED_PER_POINT * FIRST_FIT_POINTS
    near = max(left, x - reach), max(top, y - reach), min(right, x + reach), min(bottom, y + reach)
    scaled = align.between_octaves(pose, seen, kept)
    edges = edges_of(stored.points, stored.lines, kept, box_of(stored, kept), most)
    sample = align.carry(edges, scaled, near, FIRST_FIT_POINTS)
    if len(sample) < align.MIN_POINTS:
        return pose, 0.0
    tolerance = min(max(0.09 * radius, 3.0), 10.0)
    motion = align.grow(
        sample, fixed, maps, (x, y), radius, tolerance, FIRST_FIT_STEPS, align.AFFINE
    )
    here = align.gaps(sample, fixed, maps, align.IN_PLACE, int64(1))
    astray = align.gaps(sample, fixed, maps, align.ASTRAY, int64(1))
    excess = signed = 0.0
    for index in range(len(sample)):
        agrees = max(1 - here[0, index] / 12, 0) ** 2 * here[1, index]
        excess += abs(agrees) - 0.8 * max(1 - astray[0, index] / 12, 0) ** 2 * abs(astray[1, index])
        signed += agrees
    pose = align.between_octaves(align.compose(motion, scaled), -seen, -kept)
    return pose, (0.7 * excess + 0.3 * abs(signed)) / len(sample)


@kernel
def _best_fit(
    query: Query,
    stored: Contours,
    rareness: RarenessSample,
    pose: np.ndarray,
    centre: tuple[float, float],
    radius: float,
    model: int,
    enough: float,
) -> tuple[float, Overlay, np.ndarray, np.ndarray] | None:
    zoom, asked = zoom_of(*jacobian(pose, centre)), query.contours
    if not zoom:
        return None
    side = min(zoom * max(stored.size), max(asked.size))
    finest_seen, finest_kept, coarser = alike_octaves(zoom, asked, stored, side / COARSE_SIDE_PX)
    best, best_score = None, -np.inf
    for step in range(coarser, -1, -1):
        seen, maps = octave_of(query, finest_seen + step)
        kept, unit = unpacked(stored, finest_kept + step), 1 << seen.number
        scaled = align.between_octaves(pose, seen.number, kept.number)
        sample = align.carry(kept.edges, scaled, seen.box, align.FINE_FIT_POINTS)
        middle, reach = (centre[0] / unit, centre[1] / unit), 1.5 * radius / unit
        motion = align.grow(sample, seen.edges, maps, middle, reach, 5.0, FINE_FIT_STEPS, model)
        pose = align.between_octaves(align.compose(motion, scaled), -seen.number, -kept.number)
        if step >= MEASURED_OCTAVES:
            continue
        laid = overlay(seen, maps, kept, pose, model)
        if not len(laid.agreeing):
            continue
        pairs, distances = np.empty((0, 3), np.int64), np.empty(0)
        if wholeness(laid.traits):  # or no evidence could raise its score
            pairs, distances = agreeing_pairs(
                asked.frames,
                asked.descriptors,
                query.elements_by_x,
                stored.frames,
                stored.descriptors,
                laid.pose,
            )
        score = group_score(laid.traits, _evidence(asked, pairs, distances, rareness, NOBODY))
        if score > best_score:
            best, best_score = (score, laid, pairs, distances), score
        if score > enough or (score < HOPELESS_SCORE and laid.traits.explained < HOPELESS_SHARE):
            break
    return best


@brief
def _evidence(
    query: Contours,
    pairs: np.ndarray,
    distances: np.ndarray,
    rareness: RarenessSample,
    ignored: int,
) -> float:
    elements = pairs[:, 0]
    chance = chance_distances(query.descriptors[elements], rareness, ignored)
    return element_evidence(query.frames[elements], distances, chance)
