"""Which edge point lies nearest to a place: the look-up behind the edge potential and the pose.

An edge point is a record with the fields x and y, and others of its user's own.
"""

import numpy as np

from app.runtime.kernel import kernel

CELL_PX = 2.0  # at level 0; each level doubles it
MARGIN_CELLS = 4  # a map reaches this far from a point, and beyond its box
POINT_BITS = 22
POINT_MASK = (1 << POINT_BITS) - 1
EMPTY = np.iinfo(np.int32).max
_PHASES = 4  # places within a cell that are told apart

Maps = tuple[np.ndarray, np.ndarray]  # cells and layout


def _squared_distances() -> np.ndarray:
    """[phase y, phase x, row, column] to the 8x8 cells around a point, above the index's bits."""
    gaps = np.arange(8) - 3 - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    squares = gaps[:, None, :, None] ** 2 + gaps[None, :, None, :] ** 2
    return np.rint(16 * squares).astype(np.int32).ravel() << POINT_BITS


_DISTANCES = _squared_distances()


@kernel
def nearest_edge_maps(
    edges: np.ndarray, box: tuple[float, float, float, float], levels: int
) -> Maps:
    """Maps over `box` = (left, top, right, bottom), one a level, laid end to end.

    Returns the cells, and for each level: its first cell, columns, rows, cells a pixel, and the
    column and row of pixel (0, 0). A cell's low bits index `edges`, unless it is `EMPTY`.
    """
    left, top, right, bottom = box
    layout = np.empty((levels, 6))
    total = 0
    for level in range(levels):
        density = 1 / (CELL_PX * 2**level)
        columns = int((right - left) * density) + 2 * MARGIN_CELLS + 2
        rows = int((bottom - top) * density) + 2 * MARGIN_CELLS + 2
        origin_x, origin_y = MARGIN_CELLS + 0.5 - left * density, MARGIN_CELLS + 0.5 - top * density
        layout[level] = float(total), float(columns), float(rows), density, origin_x, origin_y
        total += columns * rows
    cells = np.full(total, EMPTY, np.int32)
    for level in range(levels):
        first, width, _, density, origin_x, origin_y = layout[level]
        start, columns = int(first), int(width)
        for index in range(0, len(edges), 2**level):
            if not (left <= edges[index].x <= right and top <= edges[index].y <= bottom):
                continue
            x = int((edges[index].x * density + origin_x - 0.5) * _PHASES)
            y = int((edges[index].y * density + origin_y - 0.5) * _PHASES)
            corner = start + (y // _PHASES - 3) * columns + x // _PHASES - 3
            phase = ((y % _PHASES) * _PHASES + x % _PHASES) * 64
            for row in range(8):
                # Unsigned indices spare the wrap-around test, so a row is one vector operation.
                at, source = np.uint64(corner + row * columns), np.uint64(phase + row * 8)
                for column in range(8):
                    offered = np.int32(_DISTANCES[source + np.uint64(column)] + index)
                    cells[at + np.uint64(column)] = min(cells[at + np.uint64(column)], offered)
    return cells, layout
