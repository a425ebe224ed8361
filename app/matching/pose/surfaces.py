"""A smooth mesh takes up what a homography leaves: a bottle, a shirt, an unsteady hand."""

import math

import numpy as np

from app.matching.pose.edges import Box
from app.matching.pose.partners import IN_PLACE, MIN_COSINE, PARTNER, find_partners, level_for
from app.runtime.kernel import helper, inner
from app.shapes.potential.edge_maps import Maps

MESH = 7  # nodes across
FITTED_POINTS = 400
TOLERANCES = 0.025, 0.02, 0.015, 0.01  # of the side, step by step
WIDEST_SIDE_PX = 400  # beyond it, they grow no more


@inner
def fit_mesh(moving: np.ndarray, fixed: np.ndarray, maps: Maps, box: Box) -> np.ndarray:
    """The shift at each node over the box that brings `moving` nearest to `fixed`."""
    home = moving[:: 1 + len(moving) // FITTED_POINTS].copy()
    sample, near = home.copy(), np.empty(len(home), PARTNER)
    mesh, sums = np.zeros((MESH + 1, MESH + 1, 2)), np.empty((MESH + 1, MESH + 1, 5))
    for share in TOLERANCES:
        tolerance = max(share * min(side_of(box), WIDEST_SIDE_PX), 2.0)
        find_partners(sample, fixed, maps, level_for(tolerance, maps), IN_PLACE, near)
        sums[:] = 0
        for index in range(len(sample)):
            closeness = 1 - near[index].square / (2 * tolerance) ** 2
            if abs(near[index].cosine) < MIN_COSINE or closeness <= 0:
                continue
            edge, across = fixed[near[index].edge], near[index].across
            nx, ny = -edge.along_y, edge.along_x
            column, row, x, y = _place(home[index].x, home[index].y, box)
            for corner in range(4):
                weight = (x if corner & 1 else 1 - x) * (y if corner & 2 else 1 - y) * closeness**2
                for term, value in enumerate((nx * nx, nx * ny, ny * ny, nx * across, ny * across)):
                    sums[row + (corner >> 1), column + (corner & 1), term] += weight * value
        damping = 0.2 + 0.002 * len(sample)
        for row in range(MESH + 1):
            for column in range(MESH + 1):
                xx, xy, yy, bx, by = sums[row, column]
                xx, yy = xx + damping, yy + damping
                mesh[row, column, 0] += (bx * yy - by * xy) / (xx * yy - xy * xy)
                mesh[row, column, 1] += (by * xx - bx * xy) / (xx * yy - xy * xy)
        sample = home.copy()
        displace(sample, mesh, box, 1.0)
    return mesh


@helper
def displace(edges: np.ndarray, mesh: np.ndarray, box: Box, sign: float) -> float:
    """Move the edges with the mesh, or against it. Returns how far, as a share of the side."""
    squares = 0.0
    for edge in edges:
        column, row, x, y = _place(edge.x, edge.y, box)
        dx, dy = _between(mesh, row, column, 0, x, y), _between(mesh, row, column, 1, x, y)
        edge.x, edge.y = edge.x + sign * dx, edge.y + sign * dy
        squares += dx * dx + dy * dy
    return math.sqrt(squares / max(len(edges), 1)) / side_of(box)


@helper
def side_of(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1], 1.0)


@helper
def _between(mesh: np.ndarray, row: int, column: int, axis: int, x: float, y: float) -> float:
    upper = mesh[row, column, axis] * (1 - x) + mesh[row, column + 1, axis] * x
    lower = mesh[row + 1, column, axis] * (1 - x) + mesh[row + 1, column + 1, axis] * x
    return upper * (1 - y) + lower * y


@helper
def _place(x: float, y: float, box: Box) -> tuple[int, int, float, float]:
    x = min(max((x - box[0]) / side_of(box), 0), 1) * (MESH - 1)
    y = min(max((y - box[1]) / side_of(box), 0), 1) * (MESH - 1)
    return int(x), int(y), x - int(x), y - int(y)
