"""Lay a page over the query under a pose, and measure what agrees."""

from typing import NamedTuple

import numpy as np

import app.matching.alignment as align
from app.matching.agreement import CHANCE_STRIDE, Tally, missing, tally, weights
from app.matching.contours import EVERY_POINT, Octave
from app.matching.edges import X, Y, bounds
from app.matching.poses import distortion_of, inverse
from app.matching.score import NO_TRAITS, Traits
from app.shapes.edge_maps import Maps, nearest_edge_maps
from app.shapes.kernel import helper, inner, int64

MAX_DISTORTION = 2.2  # no view is more slanted; a pose that is has collapsed onto a line
AGREEING_GAP_PX = 3**0.5
_ONE_LEVEL = _EACH_POINT = int64(1)


class Overlay(NamedTuple):
    pose: np.ndarray  # stored to query working pixels
    traits: Traits
    agreeing: np.ndarray  # (n, 2) points of contour, in query working pixels
    query_explained: float
    image_explained: float
    inverted: bool


@inner
def overlay(
    query: Octave, query_maps: Maps, stored: Octave, pose: np.ndarray, model: int
) -> Overlay:
    """It has no agreeing point if the pose leaves next to nothing in common."""
    nothing = Overlay(pose, NO_TRAITS, np.empty((0, 2), np.float32), 0.0, 0.0, False)
    pose = align.between_octaves(pose, query.number, stored.number)
    moved = align.carry(stored.edges, pose, query.box, EVERY_POINT)
    covered = align.within(query.edges, inverse(pose), stored.box, EVERY_POINT)
    if min(len(moved), len(covered)) < align.MIN_POINTS:
        return nothing
    left, top, right, bottom = extent = bounds(moved)
    centre, side = ((left + right) / 2, (top + bottom) / 2), max(right - left, bottom - top, 1.0)
    moved_maps = nearest_edge_maps(moved, extent, _ONE_LEVEL)
    if len(covered) < 0.8 * len(moved):  # clutter drags a fit: the cleaner side has the last word
        sample = align.within(covered, np.eye(3), extent, align.FINE_FIT_POINTS)
        motion = align.grow(sample, moved, moved_maps, centre, side, 3.4, int64(5), model)
        back = inverse(motion)
        pose = align.compose(back, pose)
        align.move(moved, back)
        moved_maps = nearest_edge_maps(moved, extent, _ONE_LEVEL)
    distortion, handedness = distortion_of(pose, centre, side)
    if not distortion < MAX_DISTORTION:
        return nothing

    moved_weight, covered_weight = weights(moved), weights(covered)
    image, _ = _against(moved, moved_weight, query.edges, query_maps)
    asked, _ = _against(covered, covered_weight, moved, moved_maps)
    bending = align.bend(moved, query.edges, query_maps, extent)
    image_bent, image_gaps = _against(moved, moved_weight, query.edges, query_maps)
    moved_maps = nearest_edge_maps(moved, extent, _ONE_LEVEL)
    asked_bent, gaps = _against(covered, covered_weight, moved, moved_maps)
    agreeing = _agreeing(covered, gaps, query.number)
    if len(agreeing) < align.MIN_POINTS:
        return nothing
    only_stored = missing(moved, moved_weight, image_gaps, extent)
    only_asked = missing(covered, covered_weight, gaps, extent)
    conflict = 0.0
    for patch in range(len(only_stored)):
        conflict += min(only_stored[patch], only_asked[patch])

    in_view = max(image.total / stored.weight, asked.total / query.weight)
    clutter = image.broken / (image.total + 1), asked.broken / (asked.total + 1)
    image_explained = _explained(image_bent, stored.weight)
    query_explained = _explained(asked_bent, query.weight)
    # A photo keeps only its strongest lines, and a crop of it keeps more: between two photos,
    # it is enough that the lines of the overlap agree.
    in_overlap = max(_explained(image, 0.0), _explained(asked, 0.0))
    texture = 0.8 * in_view * min(1, 2 * min(clutter)) * in_overlap
    traits = Traits(
        precise=max(0, min(image.close - 0.15 * image.chance, asked.close - 0.15 * asked.chance)),
        explained=max(texture, _explained(image, stored.weight), _explained(asked, query.weight)),
        spread=max(image.spread, asked.spread),
        in_view=min(1, in_view),
        one_cluttered=max(clutter),
        both_cluttered=min(clutter),
        distortion=distortion,
        bending=bending,
        both_explained=min(image_explained, query_explained),
        conflict=conflict / (min(image_bent.total, asked_bent.total) + 1),
        polarity=(abs(image.signed) / (image.loose + 1) + abs(asked.signed) / (asked.loose + 1))
        / 2,
    )
    inverted = image.signed * handedness < 0  # a mirror reverses the way round a curve as well
    pose = align.between_octaves(pose, -query.number, -stored.number)
    return Overlay(pose, traits, agreeing, query_explained, image_explained, inverted)


@inner
def _against(
    edges: np.ndarray, weight: np.ndarray, other: np.ndarray, maps: Maps
) -> tuple[Tally, np.ndarray]:
    gaps = align.gaps(edges, other, maps, align.IN_PLACE, _EACH_POINT)
    astray = align.gaps(edges, other, maps, align.ASTRAY, CHANCE_STRIDE)
    return tally(edges, weight, gaps, astray), gaps


@helper
def _explained(counted: Tally, among: float) -> float:
    chance = 0.6 * counted.chance
    return max(counted.loose - chance, 0) / (max(among, counted.total) - chance + 10)


@inner
def _agreeing(edges: np.ndarray, gaps: np.ndarray, octave: int) -> np.ndarray:
    xy, count, unit = np.empty((len(edges), 2), np.float32), 0, 1 << octave
    for index in range(len(edges)):
        xy[count, 0], xy[count, 1] = edges[index, X] * unit, edges[index, Y] * unit
        count += gaps[0, index] < AGREEING_GAP_PX**2 and abs(gaps[1, index]) > 0.5
    return xy[:count]
