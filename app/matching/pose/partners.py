"""For each point of one picture, the edge of the other that is most likely the same."""

import math

import numpy as np

from app.runtime.kernel import float32, helper
from app.shapes.potential.edge_maps import EMPTY, POINT_MASK, Maps

MIN_COSINE = 0.82  # between the tangents of two points that may be the same
TURNED_CELLS = 10.0  # an edge at a right angle is as bad as one at the root of this many cells
IN_PLACE = 0.0, 0.0
ASTRAY = 7.0, 5.0  # px: what still agrees under this shift agrees by chance
# The edge's offset along its own normal, the squared distance to it, and the cosine between the
# tangents, which is negative where the dark sides differ.
PARTNER = np.dtype(
    [("across", "f4"), ("square", "f4"), ("cosine", "f4"), ("edge", "i4")], align=True
)


@helper
def find_partners(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    level: int,
    shift: tuple[float, float],
    partners: np.ndarray,
) -> None:
    """The nearest edge may be clutter that crosses the line, so both sides are tried too."""
    cells, layout = maps
    start, columns, rows, density, origin_x, origin_y = layout[level]
    cell_px, zero = float32(1 / density), float32(0)
    turned = float32(TURNED_CELLS) * cell_px * cell_px
    for index in range(len(moving)):
        point, partner = moving[index], partners[index]
        x, y = point.x + float32(shift[0]), point.y + float32(shift[1])
        partner.across, partner.square, partner.cosine, partner.edge = 0, 1e9, 0, 0
        least = float32(1e9)
        for side in (0, -1, 1):
            column = min(max(x * density + origin_x - side * point.along_y, 0), columns - 1)
            row = min(max(y * density + origin_y + side * point.along_x, 0), rows - 1)
            cell = cells[np.uint64(int(start) + int(row) * int(columns) + int(column))]
            if cell == EMPTY:
                break
            edge = fixed[np.uint64(cell & POINT_MASK)]
            dx, dy = edge.x - x, edge.y - y
            across = dy * edge.along_x - dx * edge.along_y
            beyond = max(abs(dx * edge.along_x + dy * edge.along_y) - cell_px, zero)
            cosine = edge.along_x * point.along_x + edge.along_y * point.along_y
            square = across * across + beyond * beyond
            cost = square + turned * (float32(1) - cosine * cosine)
            if cost < least:
                least, partner.edge = cost, cell & POINT_MASK
                partner.across, partner.square, partner.cosine = across, square, cosine
            if least < float32(0.25) * cell_px * cell_px:
                break


@helper
def level_for(tolerance: float, maps: Maps) -> int:
    return min(len(maps[1]) - 1, int(math.log2(max(tolerance / 3.5, 1))))
