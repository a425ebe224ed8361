"""What two pictures share, once chance is ruled out: all of either, their overlap, or a part."""

from collections.abc import Sequence
from statistics import median_low

import cv2
import numpy as np

from app.matching.nfa.evidence import CLUTTERS
from app.matching.nfa.overlay import Overlay
from app.matching.pose.contours import Contours
from app.matching.pose.homographies import carried, inverse
from app.matching.records import Relation
from app.shapes.record import STEPS_PER_PX, places

# Pairs are for two drawings, and for a photo. A drawing shows all that it has. In a photo, glare,
# blur and the curve of a bottle hide some.
SHOWN = 0.57, 0.31
CONCORD = 0.77, 0.47
SPANNED, SPANNED_ON_A_BOTTLE = 0.28, 0.14
# A few arcs agree anywhere. Where little agrees, a small best part that holds much of it decides.
# One that holds nearly all of it may be larger.
LITTLE_SHOWN, PART_EVIDENCE = 0.55, 0.3
NEARLY_ALL, PART_SPANNED = (0.85, 0.9), (0.13, 0.22)
CLOSE_ELEMENTS, SPOT_ELEMENTS, STRAY_ELEMENTS = 0.5, 10, 0.1  # a distance, a count, and a share
RICH_ELEMENTS = 8.0  # with this evidence, a worn print may be whole though less of it agrees
FRAME_DIRECTIONS, FRAME_SHARE = 3.5, 0.5  # at most
ON_THE_RIM, RIM = 0.75, 0.005  # so much of what agrees lies within this share of the perimeter
WHOLE = 0.85  # with less of a picture in view, the other shows only some of it
ALIKE = 0.6  # of what is shown of the one, must be shown of the other, for both to be whole
LEAST_OVERLAP, OVERLAP_CONCORD, OVERLAP_CUTS = 0.25, 0.7, 4


def clutter_of(octaves: Sequence[np.ndarray]) -> float:
    """Of the more cluttered picture. A thin spot opens a drawn line, but seldom at two octaves."""
    return median_low(max(extents["clutter"].tolist()) for extents in octaves)


def relation_of(surest: np.ndarray, octaves: Sequence[np.ndarray], clutter: float) -> Relation:
    """From the `EXTENT` of the stored page and of the query, at each octave that was read."""
    relations = (_at_one_octave(extents, clutter) for extents in (surest, *octaves))
    return next((relation for relation in relations if relation != "part"), "part")


def _at_one_octave(extents: np.ndarray, clutter: float) -> Relation:
    (stored, query), (concord, _), in_view, _, cuts = zip(*extents.tolist(), strict=True)
    enough, agreed = (np.interp(clutter, CLUTTERS, pair) for pair in (SHOWN, CONCORD))
    if concord < agreed:
        return "part"
    if max(in_view) < WHOLE and concord >= OVERLAP_CONCORD:
        # Two marks that stand beside different ones overlap too, but no line runs out of view.
        if min(cuts) >= OVERLAP_CUTS:
            return "overlap" if max(in_view) >= LEAST_OVERLAP else "part"
        if clutter <= CLUTTERS[0]:
            return "part"
    if max(stored, query) < enough:
        return "part"
    if min(in_view) >= WHOLE and min(stored, query) >= ALIKE * max(stored, query):
        return "whole"
    return "image_in_query" if stored > query else "query_in_image"


def is_a_corner(laid: Overlay, query: Contours, stored: Contours, is_rolled: bool) -> bool:
    """What agrees spans little of both: a watermark may be a soft photo's strongest part."""
    areas, back = (_area(query), _area(stored)), inverse(laid.pose)

    def span(points: np.ndarray) -> float:
        outline = cv2.convexHull(points)[:, 0]
        carried_back = carried(outline, back).astype(np.float32)
        return max(cv2.contourArea(outline) / areas[0], cv2.contourArea(carried_back) / areas[1])

    if span(laid.agreeing) < (SPANNED_ON_A_BOTTLE if is_rolled else SPANNED):
        return True
    everywhere, in_part = laid.tallies["evidence"].reshape(2, 2).sum(axis=1)
    is_gathered = (
        laid.extents["shown"].max() < LITTLE_SHOWN and in_part > PART_EVIDENCE * everywhere
    )
    spanned = np.interp(in_part / (everywhere + 1e-9), NEARLY_ALL, PART_SPANNED)
    return bool(is_gathered and span(agreeing_in_part(laid)) < spanned)


def is_one_spot(
    laid: Overlay, octaves: Sequence[np.ndarray], query: Contours, stored: Contours
) -> bool:
    """The elements that agree lie together, and at most octaves the rest differs.

    Round a shared watermark, two busy photos may agree by chance at their coarsest octave.
    """
    close = laid.paired.pairs[laid.paired.distances < CLOSE_ELEMENTS]
    concord = median_low(extents["concord"][0] for extents in octaves)
    if len(close) < SPOT_ELEMENTS or concord >= CONCORD[1]:
        return False

    def span(page: Contours, elements: np.ndarray) -> float:
        frames = page.frames[elements]
        radii = np.sqrt(np.abs(np.linalg.det(frames[:, 2:].reshape(-1, 2, 2))))[:, None] / 2
        low = np.quantile(frames[:, :2] - radii, STRAY_ELEMENTS, axis=0)
        high = np.quantile(frames[:, :2] + radii, 1 - STRAY_ELEMENTS, axis=0)
        return (high - low).prod() / _area(page)

    return bool(max(span(query, close[:, 0]), span(stored, close[:, 1])) < PART_SPANNED[0])


def is_a_badge(laid: Overlay, clutter: float) -> bool:
    """Two drawings agree in many patches, as along a shared disc, but little in what is rare."""
    is_poor = laid.tallies["share"][:2].max() < SHOWN[0] and laid.paired.evidence < RICH_ELEMENTS
    return bool(clutter <= CLUTTERS[0] and is_poor)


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
