"""A smooth mesh takes up what a homography leaves: a bottle, a shirt, an unsteady hand."""

import math

import numpy as np

from app.matching.pose.partners import IN_PLACE, MIN_COSINE, find_partners, level_for
from app.runtime.kernel import helper, inlined, inner
from app.runtime.lanes import (
    LANES,
    Lanes,
    bits,
    counting,
    lane,
    lowest_bit,
    put_fields,
    rows_from,
    take_fields,
    total_of,
    truncated,
    where,
)
from app.shapes.potential.edge_maps import Box, Maps

MESH = 7  # nodes across
FITTED_POINTS = 400
TOLERANCES = 0.025, 0.02, 0.015, 0.01  # of the side, step by step
WIDEST_SIDE_PX = 400  # beyond it, they grow no more
# Its shift, and that of the node to its right, so that one look-up gives both.
NODE = np.dtype([(name, "f4") for name in ("x", "y", "next_x", "next_y")], align=True)
_ROW = MESH + 1


@inner
def fit_mesh(moving: np.ndarray, fixed: np.ndarray, maps: Maps, box: Box) -> np.ndarray:
    """The shift at each node over the box that brings `moving` nearest to `fixed`."""
    home = moving[:: 1 + len(moving) // FITTED_POINTS].copy()
    mesh: np.ndarray = np.zeros(_ROW**2, NODE)
    sample, sums = home.copy(), np.empty((_ROW**2, 5), np.float32)
    for share in TOLERANCES:
        sums[:] = 0
        tolerance = max(share * min(side_of(box), WIDEST_SIDE_PX), 2.0)
        _add_pulls(home, sample, fixed, maps, box, tolerance, sums)
        damping = 0.2 + 0.002 * len(sample)
        for at, node in enumerate(mesh):
            xx, xy, yy, bx, by = sums[at]
            xx, yy = xx + damping, yy + damping
            node.x += (bx * yy - by * xy) / (xx * yy - xy * xy)
            node.y += (by * xx - bx * xy) / (xx * yy - xy * xy)
            mesh[at - 1].next_x, mesh[at - 1].next_y = node.x, node.y
        sample = home.copy()
        displace(sample, mesh, box, 1.0)
    return mesh


@helper
def _add_pulls(
    home: np.ndarray,
    sample: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    box: Box,
    tolerance: float,
    sums: np.ndarray,
) -> None:
    """Each node's normal equations, from the points in the four cells around it."""
    level = level_for(tolerance, maps)
    for first in range(0, len(sample), LANES):
        rows = rows_from(first, len(sample))
        near = find_partners(sample, rows, fixed, maps, level, IN_PLACE)
        closeness = 1 - near.square * (2 * tolerance) ** -2
        is_near = (abs(near.cosine) >= MIN_COSINE) & (closeness > 0)
        pulling = bits(is_near & (counting(first) < len(sample)))
        if not pulling:
            continue
        _, _, along_x, along_y = take_fields(fixed, near.edge, "x")
        home_x, home_y, _, _ = take_fields(home, rows, "x")
        nodes, xs, ys = _place(home_x, home_y, box)
        nxs, nys, gaps = 0 - closeness * along_y, closeness * along_x, closeness * near.across
        while pulling:
            at, pulling = lowest_bit(pulling), pulling & pulling - 1
            x, y, nx, ny, gap = (
                lane(xs, at),
                lane(ys, at),
                lane(nxs, at),
                lane(nys, at),
                lane(gaps, at),
            )
            for corner in range(4):
                weight = np.float32((x if corner & 1 else 1 - x) * (y if corner & 2 else 1 - y))
                node = np.uint64(lane(nodes, at) + (corner >> 1) * _ROW + (corner & 1))
                for term, value in enumerate((nx * nx, nx * ny, ny * ny, nx * gap, ny * gap)):
                    sums[node, term] += weight * value


@helper
def displace(edges: np.ndarray, mesh: np.ndarray, box: Box, sign: float) -> float:
    """Move the edges with the mesh, or against it. Returns how far, as a share of the side."""
    squares = counting(0) * 0.0
    for first in range(0, len(edges), LANES):
        rows = rows_from(first, len(edges))
        x, y, along_x, along_y = take_fields(edges, rows, "x")
        nodes, right, down = _place(x, y, box)
        upper, lower = take_fields(mesh, nodes, "x"), take_fields(mesh, nodes + _ROW, "x")
        dx = _between(
            _between(upper[0], upper[2], right), _between(lower[0], lower[2], right), down
        )
        dy = _between(
            _between(upper[1], upper[3], right), _between(lower[1], lower[3], right), down
        )
        put_fields(edges, rows, "x", (x + sign * dx, y + sign * dy, along_x, along_y))
        squares = squares + where(counting(first) < len(edges), dx * dx + dy * dy, 0)
    return math.sqrt(total_of(squares) / max(len(edges), 1)) / side_of(box)


@helper
def side_of(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1], 1.0)


@inlined
def _between(one: Lanes, other: Lanes, share: Lanes) -> Lanes:
    return one + share * (other - one)


@inlined
def _place(x: Lanes, y: Lanes, box: Box) -> tuple[Lanes, Lanes, Lanes]:
    """The node above and to the left, and how far on the point lies."""
    per_px = (MESH - 1) / side_of(box)
    x, y = (
        min(max((x - box[0]) * per_px, 0), MESH - 1),
        min(max((y - box[1]) * per_px, 0), MESH - 1),
    )
    column, row = truncated(x), truncated(y)
    return row * _ROW + column, x - column, y - row
