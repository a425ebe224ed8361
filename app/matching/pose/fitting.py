"""From a first pose to a homography: a quick look on a few points, then a fit at each octave."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import app.matching.pose.alignment as align
from app.matching.pose.contours import (
    Contours,
    Octave,
    Query,
    alike_octaves,
    box_of,
    contours_of,
    octave_of,
)
from app.matching.pose.edges import edges_of
from app.matching.pose.hypotheses import Hypothesis
from app.matching.pose.partners import ASTRAY, IN_PLACE, MIN_COSINE, Partners, find_partners
from app.runtime.kernel import inlined, inner, int64, kernel
from app.runtime.lanes import LANES, Lanes, counting, rows_from, total_of, where
from app.shapes.potential.edge_maps import Maps

# A pose's error grows with the figure, so it is fitted where the figure is about this small.
FIRST_FIT_RADIUS_PX = 60
FIRST_FIT_POINTS = int64(128)
FIRST_FIT_STEPS, FINE_FIT_STEPS = int64(8), int64(10)


class Candidate(NamedTuple):
    """A hypothesis whose pose has had a quick look."""

    promise: float
    hypothesis: Hypothesis


def quick_look(query: Query, hypothesis: Hypothesis) -> Candidate:
    votes, pose, centre, radius, support, zoom, rank = hypothesis
    pose, share = first_fit(query, contours_of(votes.stored), pose, centre, radius, zoom)
    looked_at = Hypothesis(votes, pose, centre, radius, support, zoom, rank)
    return Candidate(support**0.8 * max(share, 0.01), looked_at)


def quick_looks(query: Query, hypotheses: Sequence[Hypothesis]) -> list[Candidate]:
    return [quick_look(query, hypothesis) for hypothesis in hypotheses]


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
    (_, fixed, (left, top, right, bottom)), maps = octave_of(query, seen)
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
    excess = signed = 0.0
    for first in range(0, len(sample), LANES):
        rows, is_new = rows_from(first, len(sample)), counting(first) < len(sample)
        here = _loosely(find_partners(sample, rows, fixed, maps, int64(0), IN_PLACE))
        astray = _loosely(find_partners(sample, rows, fixed, maps, int64(0), ASTRAY))
        excess += total_of(where(is_new, abs(here) - 0.8 * abs(astray), 0))
        signed += total_of(where(is_new, here, 0))
    pose = align.between_octaves(align.compose(motion, scaled), -seen, -kept)
    return pose, (0.7 * excess + 0.3 * abs(signed)) / len(sample)


@inner
def refined(
    pose: np.ndarray,
    seen: Octave,
    maps: Maps,
    kept: Octave,
    centre: tuple[float, float],
    radius: float,
    model: int,
) -> np.ndarray:
    """The pose, grown at these octaves from the disc of the query in which it is trusted."""
    scaled, unit = align.between_octaves(pose, seen.number, kept.number), 1 << seen.number
    sample = align.carry(kept.edges, scaled, seen.box, align.FINE_FIT_POINTS)
    middle, reach = (centre[0] / unit, centre[1] / unit), 1.5 * radius / unit
    motion = align.grow(sample, seen.edges, maps, middle, reach, 5.0, FINE_FIT_STEPS, model)
    return align.between_octaves(align.compose(motion, scaled), -seen.number, -kept.number)


@inlined
def _loosely(partners: Partners) -> Lanes:
    """From 0 to 1, and negative where the dark sides differ."""
    parallel = min(max((abs(partners.cosine) - MIN_COSINE) * 10, 0), 1)
    closeness = max(1 - partners.square * (1 / 12), 0)
    return closeness * closeness * where(partners.cosine < 0, 0 - parallel, parallel)
