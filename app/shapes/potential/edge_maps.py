"""Which edge point lies nearest to a place: the look-up behind the edge potential and the pose.

An edge point is a record with the float32 fields x and y, and two or more of its user's own.
"""

import numpy as np

from app.runtime.kernel import helper, inlined, int64, kernel
from app.runtime.lanes import (
    LANES,
    Lanes,
    bits,
    lane,
    load,
    rows_from,
    store,
    take,
    take_fields,
    truncated,
)

CELL_PX = 2.0  # at level 0; each level doubles it
MARGIN_CELLS = 4  # a map reaches this far from a point, and beyond its box
POINT_BITS = 22
POINT_MASK = (1 << POINT_BITS) - 1
EMPTY = np.iinfo(np.int32).max
_PHASE_BITS = 2
_PHASES = 1 << _PHASE_BITS  # places within a cell that are told apart

# The first cell of a map, its size, the cells a pixel, and the column and row of pixel (0, 0).
LEVEL = np.dtype(
    [(name, "i4") for name in ("start", "columns", "rows")]
    + [(name, "f4") for name in ("density", "origin_x", "origin_y")],
    align=True,
)
Box = tuple[float, float, float, float]  # left, top, right, bottom
Maps = tuple[np.ndarray, np.ndarray]  # cells, and a `LEVEL` for each map


def _squared_distances() -> np.ndarray:
    """[phase y, phase x, row, column] to the 8x8 cells around a point, above the index's bits."""
    gaps = np.arange(LANES) - 3 - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    squares = gaps[:, None, :, None] ** 2 + gaps[None, :, None, :] ** 2
    return np.rint(16 * squares).astype(np.int32).ravel() << POINT_BITS


_DISTANCES = _squared_distances()


@kernel
def nearest_edge_maps(edges: np.ndarray, box: Box, levels: int) -> Maps:
    """Maps over `box`, one a level, laid end to end.

    A cell's low bits index `edges`, unless it is `EMPTY`.
    """
    layout = np.empty(levels, LEVEL)
    maps = np.full(lay_out(layout, box, int64(0)), EMPTY, np.int32), layout
    draw_maps(edges, box, maps)
    return maps


@helper
def lay_out(layout: np.ndarray, box: Box, total: int) -> int:
    """Place the maps after `total` cells. Returns the new total."""
    left, top, right, bottom = box
    for level, own in enumerate(layout):
        density = 1 / (CELL_PX * 2**level)
        own.start, own.density = total, density
        own.columns = int((right - left) * density) + 2 * MARGIN_CELLS + 2
        own.rows = int((bottom - top) * density) + 2 * MARGIN_CELLS + 2
        own.origin_x = MARGIN_CELLS + 0.5 - left * density
        own.origin_y = MARGIN_CELLS + 0.5 - top * density
        total += own.columns * own.rows
    return total


@helper
def draw_maps(edges: np.ndarray, box: Box, maps: Maps) -> None:
    (left, top, right, bottom), (cells, layout) = box, maps
    for level, own in enumerate(layout):
        count, columns = -(-len(edges) >> level), own.columns
        for first in range(0, count, LANES):
            points = rows_from(first, count) * (1 << level)
            x, y, _, _ = take_fields(edges, points, "x")
            inside = bits((x >= left) & (x <= right) & (y >= top) & (y <= bottom))
            x = truncated((x * own.density + own.origin_x - 0.5) * _PHASES)
            y = truncated((y * own.density + own.origin_y - 0.5) * _PHASES)
            corners = own.start + ((y >> _PHASE_BITS) - 3) * columns + (x >> _PHASE_BITS) - 3
            phases = ((y & _PHASES - 1) * _PHASES + (x & _PHASES - 1)) * LANES**2
            for point in range(LANES):
                if inside >> point & 1:
                    corner, phase = lane(corners, point), lane(phases, point)
                    for row in range(LANES):
                        offered = load(_DISTANCES, phase + row * LANES) + lane(points, point)
                        at = corner + row * columns
                        store(cells, at, min(load(cells, at), offered))


@inlined
def cells_at(maps: Maps, level: int, x: Lanes, y: Lanes) -> Lanes:
    cells, own = maps[0], maps[1][level]
    column = truncated(min(max(x * own.density + own.origin_x, 0), own.columns - 1))
    row = truncated(min(max(y * own.density + own.origin_y, 0), own.rows - 1))
    return take(cells, own.start + row * own.columns + column)
