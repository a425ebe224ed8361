"""Lay a page over the query under a pose, and read the pieces of both."""

import math
from typing import NamedTuple

import numpy as np

import app.matching.pose.alignment as align
from app.matching.nfa.arcs import KINDS, arcs_of, count_outcomes, judge
from app.matching.nfa.elements import MAX_PAIRS, element_evidence
from app.matching.nfa.rareness import Rareness, recalled
from app.matching.nfa.tallies import TALLY, best_part, tally
from app.matching.pose.contours import (
    EVERY_POINT,
    Contours,
    Octave,
    Query,
    alike_octaves,
    octave_of,
    unpacked,
)
from app.matching.pose.edges import bounds
from app.matching.pose.element_pairs import agreeing_pairs
from app.matching.pose.fitting import refined
from app.matching.pose.homographies import (
    carried_frame,
    distortion_of,
    inverse,
    jacobian,
    projected,
)
from app.matching.pose.hypotheses import zoom_of
from app.matching.pose.surfaces import displace, fit_mesh, side_of
from app.runtime.kernel import helper, inner, int64, kernel
from app.shapes.potential.edge_maps import Box, Maps, nearest_edge_maps

MAX_DISTORTION = 2.2  # no view is more slanted; a pose that is has collapsed onto a line
COARSE_SIDE_PX = 130
FINEST_SIDE_PX, FINEST_RADIUS_PX = 900, 80
OCTAVES_READ = 3  # the finest tells copies from look-alikes; the others forgive blur
HOPELESS_SHARE, HOPELESS_ELEMENTS = 0.3, 1.7  # at a coarse octave: the finer one is not tried
RARITY_CELLS, RARITY_ELEMENTS = 12, 64
RARITY_POWER = 4
SETTLED_PX = 2.5  # a pose that a finer octave moves less keeps its pairs of elements
USUAL_CHANCE = 0.6  # the chance distance at which an arc counts as a whole piece
STORED, QUERY, STORED_PART, QUERY_PART = range(4)
_ONE_LEVEL = int64(1)


class Chance(NamedTuple):
    """The background, as one query meets it."""

    rareness: Rareness
    arcs: np.ndarray  # -ln p, by kind
    distances: np.ndarray  # of the query's elements, as far as they have been looked up


class Paired(NamedTuple):
    """The elements that a pose carries onto each other."""

    pose: np.ndarray
    pairs: np.ndarray  # nearest first
    distances: np.ndarray
    evidence: float
    rareness: float  # their mean chance distance


class Overlay(NamedTuple):
    """What one octave shows."""

    pose: np.ndarray  # stored to query working pixels
    tallies: np.ndarray  # of all the overlap and of its best part, as `STORED` and so on index them
    arcs: tuple[np.ndarray, np.ndarray]  # of `STORED` and `QUERY`, placed in query working pixels
    cuts: int  # points of one contour that the other picture's border runs through: the fewer count
    paired: Paired
    agreeing: np.ndarray  # (n, 2) points of contour, in query working pixels
    part: Box  # in those too
    outcomes: np.ndarray  # of the arcs, by kind
    distortion: float
    bending: float  # how far the mesh moved, as a share of the side
    side_px: float
    inverted: bool


@kernel
def overlays(
    query: Query,
    stored: Contours,
    chance: Chance,
    chances: np.ndarray,
    pose: np.ndarray,
    centre: tuple[float, float],
    radius: float,
    model: int,
) -> list[Overlay]:
    """Refine the pose from coarse to fine, and read its finest octaves.

    `chances` holds the chance distances of the stored elements, as far as they are known.
    It is one kernel, so that threads verify side by side and do not queue for the GIL.
    """
    zoom, asked = zoom_of(*jacobian(pose, centre)), query.contours
    found = []
    if zoom:
        side = min(zoom * max(stored.size), max(asked.size))
        finest_seen, finest_kept, coarser = alike_octaves(
            zoom, asked, stored, side / COARSE_SIDE_PX
        )
        paired = Paired(np.zeros((3, 3)), np.empty((0, 3), np.int64), np.empty(0), 0.0, 0.0)
        # Two large pages need not be read in full, unless what they share is small.
        excess = min(side / FINEST_SIDE_PX, radius / FINEST_RADIUS_PX) / (1 << finest_seen)
        finest = min(max(math.ceil(math.log2(excess)), 0), coarser)
        for step in range(coarser, finest - 1, -1):
            seen, maps = octave_of(query, finest_seen + step)
            kept = unpacked(stored, finest_kept + step)
            pose = refined(pose, seen, maps, kept, centre, radius, model)
            if step >= finest + OCTAVES_READ:
                continue
            laid = _overlay(query, stored, seen, maps, kept, pose, model, chance, chances, paired)
            if laid is not None:
                paired = laid.paired
                found.append(laid)
                share = max(laid.tallies[STORED].share, laid.tallies[QUERY].share)
                if share < HOPELESS_SHARE and paired.evidence < HOPELESS_ELEMENTS:
                    break
    return found


@inner
def _overlay(
    query: Query,
    stored: Contours,
    seen: Octave,
    maps: Maps,
    kept: Octave,
    pose: np.ndarray,
    model: int,
    chance: Chance,
    chances: np.ndarray,
    paired: Paired,
) -> Overlay | None:
    pose = align.between_octaves(pose, seen.number, kept.number)
    moved = align.carry(kept.edges, pose, seen.box, EVERY_POINT)
    covered = align.within(seen.edges, inverse(pose), kept.box, EVERY_POINT)
    if min(len(moved), len(covered)) < align.MIN_POINTS:
        return None
    left, top, right, bottom = extent = bounds(moved)
    centre, side = ((left + right) / 2, (top + bottom) / 2), side_of(extent)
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
        return None

    cuts = min(
        align.count_cuts(moved, np.eye(3), seen.box),
        align.count_cuts(covered, inverse(pose), kept.box),
    )
    mesh = fit_mesh(moved, seen.edges, maps, extent)
    moved_bent, covered_bent = moved.copy(), covered.copy()
    bending = displace(moved_bent, mesh, extent, 1.0)
    displace(covered_bent, mesh, extent, -1.0)
    sides = arcs_of(moved), arcs_of(covered)
    judge(sides[STORED], moved, moved_bent, seen.edges, maps)
    judge(sides[QUERY], covered, covered_bent, moved, moved_maps)

    pose, unit = align.between_octaves(pose, -seen.number, -kept.number), 1 << seen.number
    rarity = _rarity(
        stored, chances, chance.rareness, align.between_octaves(pose, seen.number, int64(0)), extent
    )
    outcomes = np.zeros((2, KINDS))
    for arcs in sides:
        count_outcomes(arcs, outcomes)
        for arc in arcs:
            row, column = _cell(arc.x, arc.y, extent)
            arc.worth = arc.weight * arc.turn * rarity[row, column] * chance.arcs[arc.kind]
    part = best_part(sides, extent)
    tallies = np.zeros(4, TALLY)
    in_view = _mass(moved) / _mass(kept.edges), _mass(covered) / _mass(seen.edges)
    for side_ in (STORED, QUERY):
        tally(sides[side_], seen.box, in_view[side_], tallies, side_)
        tally(sides[side_], part, in_view[side_], tallies, STORED_PART + side_)
    agreeing = _agreeing(sides[QUERY], covered, unit)
    if len(agreeing) < align.MIN_POINTS:
        return None
    for arcs in sides:
        for arc in arcs:
            arc.x, arc.y = arc.x * unit, arc.y * unit
    if not _drift(paired.pose, pose, extent, unit) < SETTLED_PX:
        paired = _paired(query, stored, chance, pose)
    return Overlay(
        pose,
        tallies,
        sides,
        cuts,
        paired,
        agreeing,
        (part[0] * unit, part[1] * unit, part[2] * unit, part[3] * unit),
        outcomes,
        distortion,
        bending,
        side,
        tallies[STORED].polarity * handedness < 0,  # a mirror reverses the way round a curve too
    )


@inner
def _paired(query: Query, stored: Contours, chance: Chance, pose: np.ndarray) -> Paired:
    asked = query.contours
    pairs, distances = agreeing_pairs(
        query.frames, asked.descriptors, stored.frames, stored.descriptors, pose, 0.0
    )
    stride = 1 + len(pairs) // MAX_PAIRS
    pairs, distances = pairs[::stride].copy(), distances[::stride].copy()
    for element in pairs[:, 0]:
        recalled(chance.distances, asked.descriptors, element, chance.rareness)
    chances = chance.distances[pairs[:, 0]]
    evidence = element_evidence(
        asked.frames[pairs[:, 0]], stored.descriptors[pairs[:, 1]], distances, chances
    )
    rareness = (chances.sum() + USUAL_CHANCE) / (len(chances) + 1)
    return Paired(pose, pairs, distances, evidence * stride, rareness)


@inner
def _drift(before: np.ndarray, pose: np.ndarray, box: Box, unit: int) -> float:
    """The mean distance between what two poses give, at the corners of an octave's box."""
    change, total = align.compose(before, inverse(pose)), 0.0
    for x in (box[0] * unit, box[2] * unit):
        for y in (box[1] * unit, box[3] * unit):
            u, v, w = projected(x, y, change)
            total += math.hypot(u / w - x, v / w - y)
    return total / 4


@inner
def _rarity(
    stored: Contours, chances: np.ndarray, rareness: Rareness, pose: np.ndarray, box: Box
) -> np.ndarray:
    """By cell of the box: how much of a new piece an arc is there.

    Within a letter or a badge that many pages have, the arcs agree all together or not at all.
    """
    discs, count = np.empty((len(stored.frames), 4)), 0
    for element in range(len(stored.frames)):
        x, y, ux, uy, vx, vy = carried_frame(stored.frames, element, pose)
        if box[0] <= x <= box[2] and box[1] <= y <= box[3]:
            discs[count] = x, y, 0.5 * abs(ux * vy - uy * vx), float(element)
            count += 1
    cell_px = side_of(box) / RARITY_CELLS
    sums, weights = np.zeros((RARITY_CELLS, RARITY_CELLS)), np.zeros((RARITY_CELLS, RARITY_CELLS))
    mean = looked_up = 0.0
    for u, v, square, at in discs[: count : 1 + count // RARITY_ELEMENTS]:
        distance = recalled(chances, stored.descriptors, int(at), rareness)
        mean, looked_up = mean + distance, looked_up + 1
        for row in range(RARITY_CELLS):
            for column in range(RARITY_CELLS):
                dx, dy = box[0] + (column + 0.5) * cell_px - u, box[1] + (row + 0.5) * cell_px - v
                weight = max(1 - (dx * dx + dy * dy) / (square + cell_px**2), 0)
                sums[row, column] += weight * distance
                weights[row, column] += weight
    chance = (sums + 0.1 * mean / (looked_up + 1)) / (weights + 0.1)
    return ((chance + 0.08) / (USUAL_CHANCE + 0.08)) ** RARITY_POWER


@helper
def _cell(x: float, y: float, box: Box) -> tuple[int, int]:
    per_px, last = RARITY_CELLS / side_of(box), RARITY_CELLS - 1
    return min(max(int((y - box[1]) * per_px), 0), last), min(
        max(int((x - box[0]) * per_px), 0), last
    )


@helper
def _mass(edges: np.ndarray) -> float:
    total = 0.0
    for edge in edges:
        total += edge.contrast
    return total


@inner
def _agreeing(arcs: np.ndarray, edges: np.ndarray, unit: int) -> np.ndarray:
    xy, count = np.empty((len(edges), 2), np.float32), 0
    for arc in arcs:
        for index in range(arc.start, arc.end if arc.agrees > 0.4 else 0):
            xy[count, 0], xy[count, 1] = edges[index].x * unit, edges[index].y * unit
            count += 1
    return xy[:count]
