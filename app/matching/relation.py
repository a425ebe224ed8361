"""What two pictures share, once chance is ruled out: all of either, their overlap, or a part.

A poor sighting agrees a little everywhere. A shared part agrees well in one place, and round it
both pictures show something else. The log-odds between the two are linear in the `TRAITS`, with one
set of weights for two drawings, and one for a photo, where glare, blur or a bottle hide some.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from statistics import median_low

import cv2
import numpy as np

from app.matching.extent import Extent, elements_span, extent_of
from app.matching.nfa.evidence import as_photo
from app.matching.nfa.overlay import STORED_PART, Overlay
from app.matching.pose.contours import Contours
from app.matching.pose.homographies import carried, inverse
from app.matching.records import Relation
from app.shapes.record import STEPS_PER_PX, places

RELATION_FILE = files("app.matching") / "relation.json"
# None grows with the evidence or hangs on the background: a weight on those made parts of crops of
# rich, common things, such as text.
TRAITS = (
    "one",
    "arcs_span",
    "elements_span",
    # The rest are means over the octaves, for the picture of which more is shown.
    "shown",
    "concord",
    "covered",
    "middle",
    "exact_beside_nothing",
    "exact_beside_conflict",
    "part_share",
    "part_size",
    "cuts",
    "wide_conflict",  # tells another mark beside it from a stamp on it
)
MANY_CUTS = 8
FRAME_DIRECTIONS, FRAME_SHARE = 3.5, 0.5  # at most
ON_THE_RIM, RIM = 0.75, 0.005  # so much of what agrees lies within this share of the perimeter
WHOLE = 0.85  # with less of a picture in view, the other shows only some of it
ALIKE = 0.6  # of what is shown of the one, must be shown of the other, for both to be whole
OVERLAP_CUTS = 4


def clutter_of(octaves: Sequence[Overlay]) -> float:
    """Of the more cluttered picture. A thin spot opens a drawn line, but seldom at two octaves."""
    return median_low(max(laid.tallies["clutter"][:2].tolist()) for laid in octaves)


def traits_of(
    surest: Overlay, octaves: Sequence[Overlay], query: Contours, stored: Contours
) -> np.ndarray:
    """A row for two drawings and a row for a photo, each weighed by how far the pair is such."""
    means = np.mean([_traits_at(laid) for laid in octaves], axis=0)
    mean = dict(zip(TRAITS[3:-1], means, strict=True))
    wide_conflict = mean["exact_beside_conflict"] * (1 - mean["covered"])
    arcs = surest.arcs[_more_shown(extent_of(surest.arcs, surest.tallies))]
    paired = query.frames[surest.paired.pairs[:, 0]], surest.paired.distances
    spans = _arcs_span(surest, query, stored), elements_span(*paired, arcs)
    photo = as_photo(clutter_of(octaves))
    return np.outer([1 - photo, photo], [1, *spans, *means, wide_conflict])


def relation_of(surest: Overlay, traits: np.ndarray) -> Relation:
    if np.vdot(traits, fitted_weights()) < 0:
        return "part"
    stored, query, *_ = extent_of(surest.arcs, surest.tallies)
    in_view = surest.tallies["in_view"][:2]
    if in_view.max() < WHOLE and surest.cuts >= OVERLAP_CUTS:
        return "overlap"
    if in_view.min() >= WHOLE and min(stored, query) >= ALIKE * max(stored, query):
        return "whole"
    return "image_in_query" if stored > query else "query_in_image"


@cache
def fitted_weights() -> np.ndarray:
    read = json.loads(RELATION_FILE.read_text())
    return np.array([read[name] for name in TRAITS]).T


def _traits_at(laid: Overlay) -> tuple[float, ...]:
    extent = extent_of(laid.arcs, laid.tallies)
    side, tallies = _more_shown(extent), laid.tallies
    exactly = tallies["exactly"][side]
    return (
        extent[side],
        extent.concord,
        extent.covered,
        extent.middle,
        exactly * (1 - extent[side]),
        exactly * extent.worst_conflict,
        tallies["share"][STORED_PART + side],
        max(tallies["in_view"][STORED_PART:]),
        min(laid.cuts / MANY_CUTS, 1),
    )


def _more_shown(extent: Extent) -> int:
    return int(extent.query_shown > extent.stored_shown)


def _arcs_span(laid: Overlay, query: Contours, stored: Contours) -> float:
    """ln of the share that the hull of what agrees covers, of the picture that it covers more."""
    outline = cv2.convexHull(laid.agreeing)[:, 0]
    carried_back = carried(outline, inverse(laid.pose)).astype(np.float32)
    shares = cv2.contourArea(outline) / _area(query), cv2.contourArea(carried_back) / _area(stored)
    return math.log(min(max(*shares, 1e-3), 1))


def is_a_frame(laid: Overlay) -> bool:
    """Little agrees but a straight-sided rim, which a homography lays on any other."""
    whole = laid.tallies[:2]
    if whole["directions"].max() > FRAME_DIRECTIONS or whole["share"].max() > FRAME_SHARE:
        return False
    hull, points = cv2.convexHull(laid.agreeing), laid.agreeing[:: 1 + len(laid.agreeing) // 100]
    depths = [cv2.pointPolygonTest(hull, point, True) for point in points.tolist()]
    return bool(np.quantile(depths, ON_THE_RIM) < RIM * cv2.arcLength(hull, True))


def agreeing_in_part(laid: Overlay) -> np.ndarray:
    inside = ((laid.agreeing >= laid.part[:2]) & (laid.agreeing <= laid.part[2:])).all(axis=1)
    return laid.agreeing[inside] if inside.any() else laid.agreeing


def _area(page: Contours) -> float:
    """Within the hull of its finest lines."""
    octave = page.lines["octave"][0]
    points = page.points[: page.lines["end"][page.lines["octave"] == octave][-1]]
    hull = cv2.convexHull(places(points[:: 1 + len(points) // 500]).astype(np.float32))
    return max(cv2.contourArea(hull) * (2**octave / STEPS_PER_PX) ** 2, 1.0)
