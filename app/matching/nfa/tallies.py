"""The arcs of one side of an overlay, added up."""

import math

import numpy as np

from app.matching.pose.edges import bounds
from app.matching.pose.surfaces import side_of
from app.runtime.kernel import inner
from app.shapes.potential.edge_maps import Box

PATCHES = 6  # across a side, when asking whether agreement is spread over it
AGREEING_PATCH = 0.2, 0.5  # a patch counts from the first share of agreement, and fully at the last
DIRECTIONS = 12
CELL_COST = 0.0005  # of all the gain: or a part would take in the cells that hold next to nothing
PART_CELLS = 16
PART_SHARE = 0.45  # a part takes in the cells in which more than this agrees

TALLY = np.dtype(
    [
        ("evidence", "f8"),  # the worth of the arcs that agree
        ("share", "f8"),  # that, of the worth of all the arcs
        ("spread", "f8"),  # the share of the patches in which much agrees
        ("in_view", "f8"),  # the share of the picture's contour that was read
        ("clutter", "f8"),  # the share of lines that fade out
        ("exactly", "f8"),  # the share of what agrees that does so within a pixel
        ("directions", "f8"),  # in how many it runs: two in a lattice, and up to `DIRECTIONS`
        ("polarity", "f8"),  # 1 if the dark sides all agree, -1 if all differ; an outline has both
    ],
    align=True,
)


@inner
def tally(arcs: np.ndarray, box: Box, in_view: float, tallies: np.ndarray, row: int) -> None:
    """Of the arcs in the box. All the arcs are `in_view` of their picture."""
    left, top, right, bottom = bounds(arcs)
    patches = np.zeros((PATCHES * PATCHES, 2))
    everywhere = weight = worth = evidence = agreeing = exactly = signed = broken = 1e-9
    rose = np.zeros(DIRECTIONS)
    for arc in arcs:
        everywhere += arc.weight
        if box[0] <= arc.x <= box[2] and box[1] <= arc.y <= box[3]:
            weight, worth = weight + arc.weight, worth + arc.worth
            evidence += arc.worth * arc.agrees
            agreeing += arc.weight * arc.agrees
            exactly += arc.weight * arc.exactly
            rose[round(arc.angle / math.pi * DIRECTIONS) % DIRECTIONS] += arc.weight * arc.agrees
            signed += arc.weight * arc.signed
            broken += arc.weight * arc.is_broken
            patch = int((arc.y - top) * PATCHES / (bottom - top + 1)) * PATCHES
            patch += int((arc.x - left) * PATCHES / (right - left + 1))
            patches[patch, 0] += arc.weight
            patches[patch, 1] += arc.weight * arc.agrees
    occupied = spread = 0.0
    for present, agreed in patches:
        # A patch with a little contour has a whole vote: a busy watermark gets just its area.
        vote = math.sqrt(min(1.0, present / (0.3 * weight / len(patches))))
        excess = agreed / (present + 1e-9) - AGREEING_PATCH[0]
        occupied += vote
        spread += vote * min(max(excess / (AGREEING_PATCH[1] - AGREEING_PATCH[0]), 0), 1)
    own = tallies[row]
    own.evidence, own.share = evidence, evidence / (worth + 1e-3)
    own.spread, own.in_view = spread / (occupied + 1e-9), in_view * weight / everywhere
    own.exactly, own.directions = (
        exactly / (agreeing + 1),
        1 / ((rose**2).sum() / agreeing**2 + 0.05),
    )
    own.clutter, own.polarity = broken / (weight + 1e-3), signed / (agreeing + 0.1)


@inner
def best_part(sides: tuple[np.ndarray, np.ndarray], box: Box) -> Box:
    """The rectangle of cells in which agreement most outweighs its lack (Kadane's scan)."""
    cell_px = side_of(box) / PART_CELLS + 1e-3
    gains = np.zeros((PART_CELLS, PART_CELLS))
    for arcs in sides:
        for arc in arcs:
            if box[0] <= arc.x <= box[2] and box[1] <= arc.y <= box[3]:
                row, column = int((arc.y - box[1]) / cell_px), int((arc.x - box[0]) / cell_px)
                gains[row, column] += arc.worth * (arc.agrees - PART_SHARE)
    gains -= 1e-3 + CELL_COST * np.maximum(gains, 0).sum()
    best, cells, columns = -np.inf, (0, 0, 0, 0), np.empty(PART_CELLS)
    for top in range(PART_CELLS):
        columns[:] = 0
        for bottom in range(top, PART_CELLS):
            total, left = 0.0, 0
            for right in range(PART_CELLS):
                columns[right] += gains[bottom, right]
                if total <= 0:
                    total, left = 0.0, right
                total += columns[right]
                if total > best:
                    best, cells = total, (left, top, right + 1, bottom + 1)
    x, y = box[0], box[1]
    return (
        x + cells[0] * cell_px,
        y + cells[1] * cell_px,
        x + cells[2] * cell_px,
        y + cells[3] * cell_px,
    )
