"""The small pieces of evidence: short arcs of contour, which have a partner under the pose or not.

An arc's probability is how often a stranger's arc of its kind agrees, once the one before it has.
The tenth arc of a straight line or a circle nearly always does, and so it earns next to nothing.
"""

import numpy as np

from app.matching.pose.partners import ASTRAY, IN_PLACE, Partners, find_partners
from app.runtime.kernel import float32, helper, inlined, inner, int64
from app.runtime.lanes import LANES, Lanes, rows_from, store, where
from app.shapes.frames.curves import quick_angle
from app.shapes.potential.edge_maps import Maps

ARC_POINTS = 6
MAX_STEP_PX = 7.0  # between two points of one line
SURPRISE = 0.25  # rad by which the turning must change, for the curve to be doing something new
RUNS = 5  # kinds, by the arcs since a surprise: 0, 1, 2 or 3, 4 to 7, and more
KINDS = 2 * RUNS  # and each again where a wrong pose agrees too, as on stripes or in foliage
CROWDED = 0.15
FULL_TURN = 0.8  # rad
EXACT_PX, EXACT_COSINE = 0.8, 0.95
NEAR_PX, PARALLEL = 1.3, 0.28  # the spreads of distance and of angle between two that agree

# `turn`, `weight` (length and contrast), `agrees`, `exactly` and `astray` run from 0 to 1. `signed`
# is `agrees`, negative where the dark sides differ. `worth` is -ln p, times how much of a new
# piece the arc is.
ARC = np.dtype(
    [(name, "i4") for name in ("start", "end", "kind")]
    + [
        (name, "f4")
        for name in (
            "x",
            "y",
            "angle",
            "turn",
            "weight",
            "is_broken",
            "agrees",
            "exactly",
            "signed",
            "astray",
            "worth",
        )
    ],
    align=True,
)


@inner
def arcs_of(edges: np.ndarray) -> np.ndarray:
    """Faint arcs weigh less: a copy may lack them."""
    mass = squares = 1e-9
    for edge in edges:
        mass, squares = mass + edge.contrast, squares + edge.contrast**2
    arcs = np.zeros(len(edges) // 3 + 1, ARC)
    count = start = run = 0
    turning = np.nan  # over the last half of the arc before
    while start < len(edges):
        end = start + 1
        while end - start < ARC_POINTS and _continues(edges, end):
            end += 1
        if end - start >= 3:
            middle, last = start + 3 - (end - start == 3), end - 1 + _continues(edges, end)
            first_half, second_half = _turn(edges, start, middle), _turn(edges, middle, last)
            change = abs(first_half - turning) + abs(second_half - first_half)
            run, turning = run + 1 if change < SURPRISE else 0, second_half
            arc = arcs[count]
            arc.start, arc.end = start, end
            arc.kind = (run > 0) + (run > 1) + (run > 3) + (run > 7)
            contrast = 0.0
            for index in range(start, end):
                contrast += edges[index].contrast
            strength = min(1.0, contrast / (end - start) * mass / squares)
            arc.weight = strength**2 * (end - start) / ARC_POINTS
            arc.x, arc.y = edges[(start + end) // 2].x, edges[(start + end) // 2].y
            arc.angle = quick_angle(edges[middle].along_y, edges[middle].along_x)
            arc.turn = min(abs(first_half) + abs(second_half), FULL_TURN) / FULL_TURN
            arc.is_broken = edges[start].is_broken
            count += 1
        turning, start = turning if _continues(edges, end) else np.nan, end
    return arcs[:count]


@inner
def judge(
    arcs: np.ndarray, flat: np.ndarray, bent: np.ndarray, other: np.ndarray, maps: Maps
) -> None:
    """Say how well each arc agrees: half under the homography alone, and half with the mesh."""
    agrees, signs, exact, astray = np.empty((4, len(flat) + LANES), np.float32)
    for first in range(0, len(flat), LANES):
        rows = rows_from(first, len(flat))
        as_flat = find_partners(flat, rows, other, maps, int64(0), IN_PLACE)
        as_bent = find_partners(bent, rows, other, maps, int64(0), IN_PLACE)
        both = _agreement(as_flat) + _agreement(as_bent)
        closeness = max(1 - as_flat.square * EXACT_PX**-2, 0)
        store(agrees, first, both)
        store(signs, first, where(as_bent.cosine < 0, 0 - both, both))
        store(exact, first, where(abs(as_flat.cosine) > EXACT_COSINE, closeness * closeness, 0))
    decoys = (len(flat) + 1) // 2
    for first in range(0, decoys, LANES):
        decoyed = find_partners(flat, 2 * rows_from(first, decoys), other, maps, int64(0), ASTRAY)
        store(astray, first, _agreement(decoyed))
    for arc in arcs:
        total = signed = exactly = by_chance = float32(0)
        for index in range(np.uint32(arc.start), np.uint32(arc.end)):
            total, signed = total + agrees[index], signed + signs[index]
            exactly, by_chance = exactly + exact[index], by_chance + astray[index // 2]
        arc.agrees = _as_a_whole(total / (2 * (arc.end - arc.start)))
        arc.astray = _as_a_whole(by_chance / (arc.end - arc.start))
        arc.signed = arc.agrees * signed / (total + 1e-9)
        arc.exactly = exactly / (arc.end - arc.start)
        arc.kind += RUNS * (by_chance > CROWDED * (arc.end - arc.start))


@helper
def count_outcomes(arcs: np.ndarray, outcomes: np.ndarray) -> None:
    """Add, for each kind: the arcs that follow one that agrees, and those that agree too."""
    for index in range(1, len(arcs)):
        arc, before = arcs[index], arcs[index - 1]
        outcomes[0, arc.kind] += arc.weight * before.agrees
        outcomes[1, arc.kind] += arc.weight * before.agrees * arc.agrees


@helper
def _as_a_whole(share: float) -> float:
    return share * share * (3 - 2 * share)  # a point or two agree anywhere


@inlined
def _agreement(partners: Partners) -> Lanes:
    misfit = partners.square * (0.5 / NEAR_PX**2)
    misfit = misfit + (1 - partners.cosine * partners.cosine) * (0.5 / PARALLEL**2)
    fall = max(1 - misfit * 0.25, 0)
    return (fall * fall) * (fall * fall)  # stands for exp(-misfit)


@helper
def _continues(edges: np.ndarray, index: int) -> bool:
    if index >= len(edges):
        return False
    edge, before = edges[index], edges[index - 1]
    return abs(edge.x - before.x) + abs(edge.y - before.y) < MAX_STEP_PX


@helper
def _turn(edges: np.ndarray, first: int, last: int) -> float:
    """About the angle between the two tangents. A tangent reverses where the dark side does."""
    turn = 0.0
    for index in range(first, last):
        a, b = edges[index], edges[index + 1]
        is_reversed = a.along_x * b.along_x + a.along_y * b.along_y < -0.5
        turn += (a.along_x * b.along_y - a.along_y * b.along_x) * (-1 if is_reversed else 1)
    return turn
