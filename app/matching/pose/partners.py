"""For each point of one picture, the edge of the other that is most likely the same."""

import math
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import helper, inlined
from app.runtime.lanes import Lanes, bits, take_fields, where
from app.shapes.potential.edge_maps import EMPTY, POINT_MASK, Maps, cells_at

MIN_COSINE = 0.82  # between the tangents of two points that may be the same
TURNED_CELLS = 10.0  # an edge at a right angle is as bad as one at the root of this many cells
IN_PLACE = 0.0, 0.0
ASTRAY = 7.0, 5.0  # px: what still agrees under this shift agrees by chance
FAR = 1e9


class Partners(NamedTuple):
    across: Lanes  # the edge's offset along its own normal
    square: Lanes  # of the distance to it
    cosine: Lanes  # between the tangents: negative where the dark sides differ
    edge: Lanes


@inlined
def find_partners(
    moving: np.ndarray,
    rows: Lanes,
    fixed: np.ndarray,
    maps: Maps,
    level: int,
    shift: tuple[float, float],
) -> Partners:
    """The nearest edge may be clutter that crosses the line, so both sides are tried too."""
    x, y, tx, ty = take_fields(moving, rows, "x")
    # A line that is shifted along itself still agrees, so its shift is turned by a right angle.
    is_across = abs(tx * shift[1] - ty * shift[0]) >= abs(tx * shift[0] + ty * shift[1])
    x, y = x + where(is_across, shift[0], -shift[1]), y + where(is_across, shift[1], shift[0])
    cell_px = 1 / maps[1][level].density
    nothing, is_open = x * 0, rows >= 0
    best, least = Partners(nothing, nothing + FAR, nothing, rows * 0), nothing + FAR
    for cell in (
        cells_at(maps, level, x, y),
        cells_at(maps, level, x + cell_px * ty, y - cell_px * tx),
        cells_at(maps, level, x - cell_px * ty, y + cell_px * tx),
    ):
        is_open = is_open & (cell != EMPTY)
        if not bits(is_open):
            break
        edge = where(cell != EMPTY, cell & POINT_MASK, 0)
        edge_x, edge_y, along_x, along_y = take_fields(fixed, edge, "x")
        dx, dy = edge_x - x, edge_y - y
        across, cosine = dy * along_x - dx * along_y, along_x * tx + along_y * ty
        beyond = max(abs(dx * along_x + dy * along_y) - cell_px, 0)
        square = across * across + beyond * beyond
        cost = square + TURNED_CELLS * cell_px**2 * (1 - cosine * cosine)
        wins = is_open & (cost < least)
        best = Partners(
            where(wins, across, best.across),
            where(wins, square, best.square),
            where(wins, cosine, best.cosine),
            where(wins, edge, best.edge),
        )
        least = where(wins, cost, least)
        is_open = is_open & (least >= 0.25 * cell_px**2)
    return best


@helper
def level_for(tolerance: float, maps: Maps) -> int:
    return min(len(maps[1]) - 1, int(math.log2(max(tolerance / 3.5, 1))))
