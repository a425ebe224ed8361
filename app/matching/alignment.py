"""Closest points along the contours grow a first pose into an affine map, then a homography."""

import math

import numpy as np

from app.matching.edges import COLUMNS, TANGENT_X, TANGENT_Y, Box, X, Y
from app.shapes.edge_maps import EMPTY, POINT_MASK, Maps
from app.shapes.kernel import float32, helper, inner, int64, kernel

MIN_COSINE = 0.82  # between the tangents of two points that may be the same
# Models, by their unknowns. As plain integers, each would compile its own `grow`.
SIMILARITY, AFFINE, HOMOGRAPHY = int64(4), int64(6), int64(8)
IN_PLACE = 0.0, 0.0
ASTRAY = 7.0, 5.0  # px: what still agrees under this shift agrees by chance
FINE_FIT_POINTS = int64(320)
SCANNED_PER_POINT = 16  # edges that are looked at, to find one in a box
MIN_POINTS = 10
FINAL_TOLERANCE_PX = 2.0
MESH = 7  # nodes across the elastic mesh


@kernel
def within(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """The edges that the 3x3 pose takes into the box, unmoved, and thinned evenly to `most`."""
    left, top, right, bottom = box
    inside = np.empty(len(edges), np.int32)
    count = 0
    for index in range(0, len(edges), 1 + len(edges) // (SCANNED_PER_POINT * most)):
        x, y = edges[index, X], edges[index, Y]
        w = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
        u, v = (
            pose[0, 0] * x + pose[0, 1] * y + pose[0, 2],
            pose[1, 0] * x + pose[1, 1] * y + pose[1, 2],
        )
        inside[count] = index
        count += (left * w <= u) & (u <= right * w) & (top * w <= v) & (v <= bottom * w)
    moved = np.empty((min(count, most), COLUMNS), np.float32)
    for index in range(len(moved)):
        source = inside[index * count // len(moved)]
        for column in range(COLUMNS):
            moved[index, column] = edges[source, column]
    return moved


@kernel
def carry(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """As `within`, but moved into the box."""
    moved = within(edges, pose, box, most)
    move(moved, pose)
    return moved


@kernel
def move(edges: np.ndarray, pose: np.ndarray) -> None:
    for index in range(len(edges)):
        x, y, tx, ty = (
            edges[index, X],
            edges[index, Y],
            edges[index, TANGENT_X],
            edges[index, TANGENT_Y],
        )
        scale = 1 / (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])
        u = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) * scale
        v = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) * scale
        receding = pose[2, 0] * tx + pose[2, 1] * ty
        du = pose[0, 0] * tx + pose[0, 1] * ty - u * receding
        dv = pose[1, 0] * tx + pose[1, 1] * ty - v * receding
        scale = 1 / math.sqrt(du * du + dv * dv + 1e-20)
        edges[index, X], edges[index, Y] = u, v
        edges[index, TANGENT_X], edges[index, TANGENT_Y] = du * scale, dv * scale


@helper
def _closest(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    level: int,
    shift: tuple[float, float],
    out: np.ndarray,
) -> None:
    """For each point: its nearest edge's offset along the normal, the squared distance to it,
    the cosine between the tangents, and that edge's index."""
    cells, layout = maps
    start, columns, rows = int(layout[level, 0]), int(layout[level, 1]), int(layout[level, 2])
    density, origin_x, origin_y = layout[level, 3], layout[level, 4], layout[level, 5]
    for index in range(len(moving)):
        x, y = moving[index, X] + shift[0], moving[index, Y] + shift[1]
        column = min(max(int(x * density + origin_x), 0), columns - 1)
        row = min(max(int(y * density + origin_y), 0), rows - 1)
        cell = cells[np.uint64(start + row * columns + column)]
        if cell == EMPTY:
            out[index, 0], out[index, 1], out[index, 2], out[index, 3] = 0, 1e9, 0, 0
            continue
        edge = np.uint64(cell & POINT_MASK)
        tx, ty = fixed[edge, TANGENT_X], fixed[edge, TANGENT_Y]
        dx, dy = fixed[edge, X] - x, fixed[edge, Y] - y
        across, beyond = dy * tx - dx * ty, max(abs(dx * tx + dy * ty) - 1 / density, 0)
        out[index, 0], out[index, 1] = across, across * across + beyond * beyond
        out[index, 2] = tx * moving[index, TANGENT_X] + ty * moving[index, TANGENT_Y]
        out[index, 3] = edge


@helper
def _level(tolerance: float, maps: Maps) -> int:
    return min(len(maps[1]) - 1, int(math.log2(max(tolerance / 3.5, 1))))


@helper
def _solve(normal: np.ndarray, size: int) -> None:
    """Gauss-Jordan in place on a positive definite system whose last column is its right side."""
    last = normal.shape[1] - 1
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = normal[row, pivot] / normal[pivot, pivot]
                for column in range(pivot, last + 1):
                    normal[row, column] -= factor * normal[pivot, column]
    for row in range(size):
        normal[row, last] /= normal[row, row]


@kernel
def grow(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    centre: tuple[float, float],
    radius: float,
    tolerance: float,
    steps: int,
    model: int,
) -> np.ndarray:
    """Move `moving` onto `fixed`, trusting a disc that widens at each step. Returns the motion."""
    unknowns = max(model, AFFINE)
    motion = np.eye(3)
    near = np.empty((len(moving), 4), np.float32)
    terms, normal = np.empty((9, len(moving)), np.float32), np.zeros((8, 9))
    extent = 1.0
    for index in range(len(moving)):
        extent = max(
            extent, (moving[index, X] - centre[0]) ** 2 + (moving[index, Y] - centre[1]) ** 2
        )
    extent = math.sqrt(extent)
    widening = max(1.0, 1.5 * extent / radius) ** (1 / max(steps - 3, 1))
    tightening = (FINAL_TOLERANCE_PX / tolerance) ** (1 / max(steps - 1, 1))
    polarity = 0.0
    for _ in range(steps):
        _closest(moving, fixed, maps, _level(tolerance, maps), IN_PLACE, near)
        unit = min(radius, extent)
        count, signed, total = 0, 0.0, 1e-9
        for index in range(len(moving)):
            dx, dy = moving[index, X] - centre[0], moving[index, Y] - centre[1]
            trust = 1 - (dx * dx + dy * dy) / (1.5 * radius) ** 2
            cosine, closeness = abs(near[index, 2]), 1 - near[index, 1] / (2 * tolerance) ** 2
            if min(cosine - MIN_COSINE, closeness, trust) <= 0:
                continue
            weight = trust * closeness**4 * (cosine - MIN_COSINE) / (1 - MIN_COSINE)
            signed, total = signed + math.copysign(weight, near[index, 2]), total + weight
            # Where most edges agree on which side is dark, the others are a stroke's far side.
            if near[index, 2] * polarity < 0:
                weight *= max(0.05, 1 - 2 * abs(polarity))
            edge, root = np.uint64(near[index, 3]), math.sqrt(weight)
            nx, ny = -root * fixed[edge, TANGENT_Y], root * fixed[edge, TANGENT_X]
            x, y = dx / unit, dy / unit
            terms[0, count], terms[1, count], terms[2, count] = nx * x, nx * y, nx
            terms[3, count], terms[4, count], terms[5, count] = ny * x, ny * y, ny
            terms[6, count], terms[7, count] = -(nx * x + ny * y) * x, -(nx * x + ny * y) * y
            terms[8, count] = root * near[index, 0] / unit
            count += 1
        polarity = signed / total
        for row in range(unknowns):
            for column in range(row, unknowns):
                normal[row, column] = normal[column, row] = _dot(terms[row], terms[column], count)
            # Damping holds still what the contours leave free, such as a slide along a line.
            normal[row, row] += 0.1 + 0.004 * total
            normal[row, 8] = _dot(terms[row], terms[8], count)
        if model == SIMILARITY:  # an affine map whose stretch and shear cost too much
            for one, other, sign in ((0, 4, -1), (1, 3, 1)):
                normal[one, one] += 100 * total
                normal[other, other] += 100 * total
                normal[one, other] += sign * 100 * total
                normal[other, one] += sign * 100 * total
        _solve(normal, unknowns)
        update = _about(centre, unit, normal[:, 8])
        move(moving, update)
        motion = compose(update, motion)
        radius, tolerance = radius * widening, tolerance * tightening
    return motion


@helper
def _dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
    total = float32(0)
    for index in range(count):
        total += one[index] * other[index]
    return total


@inner
def _about(centre: tuple[float, float], unit: float, change: np.ndarray) -> np.ndarray:
    """In pixels, the homography that is I + `change` when measured in `unit`s from the centre."""
    x, y = centre
    update = np.empty((3, 3))
    g, h = change[6] / unit, change[7] / unit
    update[2, 0], update[2, 1], update[2, 2] = g, h, 1 - g * x - h * y
    for axis in range(2):
        a, b = change[3 * axis] + (axis == 0), change[3 * axis + 1] + (axis == 1)
        update[axis, 0], update[axis, 1] = a + centre[axis] * g, b + centre[axis] * h
        update[axis, 2] = change[3 * axis + 2] * unit - a * x - b * y + centre[axis] * update[2, 2]
    return update


@kernel
def compose(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    product = np.zeros((3, 3))
    for row in range(3):
        for between in range(3):
            for column in range(3):
                product[row, column] += second[row, between] * first[between, column]
    return product


@kernel
def bend(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    box: Box,
) -> float:
    """Let a smooth mesh take up what an unsteady hand or a curved surface leaves.

    Returns how far the points went, as a share of the box's side.
    """
    side = max(box[2] - box[0], box[3] - box[1], 1.0)
    sample = moving[:: 1 + len(moving) // 400].copy()
    near = np.empty((len(sample), 4), np.float32)
    total = np.zeros((MESH + 1, MESH + 1, 2))
    sums, shifts = np.empty((MESH + 1, MESH + 1, 5)), np.empty((MESH + 1, MESH + 1, 2))
    home = sample.copy()
    for share in (0.025, 0.02, 0.015, 0.01):
        tolerance = min(max(share * side, 2.0), 400 * share)
        _closest(sample, fixed, maps, _level(tolerance, maps), IN_PLACE, near)
        sums[:] = 0
        for index in range(len(sample)):
            closeness = 1 - near[index, 1] / (2 * tolerance) ** 2
            if abs(near[index, 2]) < MIN_COSINE or closeness <= 0:
                continue
            edge = int(near[index, 3])
            nx, ny, across = -fixed[edge, TANGENT_Y], fixed[edge, TANGENT_X], near[index, 0]
            column, row, x, y = _mesh_place(home[index, X], home[index, Y], box, side)
            for corner in range(4):
                weight = (x if corner & 1 else 1 - x) * (y if corner & 2 else 1 - y) * closeness**2
                node = sums[row + (corner >> 1), column + (corner & 1)]
                node[0] += weight * nx * nx
                node[1] += weight * nx * ny
                node[2] += weight * ny * ny
                node[3] += weight * nx * across
                node[4] += weight * ny * across
        damping = 0.2 + 0.002 * len(sample)
        for row in range(MESH + 1):
            for column in range(MESH + 1):
                xx, xy, yy, bx, by = sums[row, column]
                xx, yy = xx + damping, yy + damping
                shifts[row, column, 0] = (bx * yy - by * xy) / (xx * yy - xy * xy)
                shifts[row, column, 1] = (by * xx - bx * xy) / (xx * yy - xy * xy)
        total += shifts
        sample[:] = home
        _displace(sample, total, box, side)
    return _displace(moving, total, box, side) / side


@helper
def _mesh_place(x: float, y: float, box: Box, side: float) -> tuple[int, int, float, float]:
    x = min(max((x - box[0]) / side, 0), 1) * (MESH - 1)
    y = min(max((y - box[1]) / side, 0), 1) * (MESH - 1)
    return int(x), int(y), x - int(x), y - int(y)


@helper
def _displace(edges: np.ndarray, mesh: np.ndarray, box: Box, side: float) -> float:
    squares = 0.0
    for index in range(len(edges)):
        column, row, x, y = _mesh_place(edges[index, X], edges[index, Y], box, side)
        for axis in range(2):
            upper = mesh[row, column, axis] * (1 - x) + mesh[row, column + 1, axis] * x
            lower = mesh[row + 1, column, axis] * (1 - x) + mesh[row + 1, column + 1, axis] * x
            shift = upper * (1 - y) + lower * y
            edges[index, axis] += shift
            squares += shift * shift
    return math.sqrt(squares / max(len(edges), 1))


@kernel
def gaps(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    shift: tuple[float, float],
    stride: int,
) -> np.ndarray:
    """For one point in `stride`: the squared distance to the nearest edge, and how parallel it is.

    The second runs from 0 to 1, and is negative where the dark sides differ.
    """
    if stride > 1:
        moving = moving[::stride].copy()
    near = np.empty((len(moving), 4), np.float32)
    _closest(moving, fixed, maps, int64(0), shift, near)
    found = np.empty((2, len(moving)), np.float32)
    for index in range(len(moving)):
        parallel = min(max((abs(near[index, 2]) - MIN_COSINE) * 10, 0), 1)
        found[0, index], found[1, index] = near[index, 1], math.copysign(parallel, near[index, 2])
    return found


@kernel
def between_octaves(pose: np.ndarray, query_octave: int, stored_octave: int) -> np.ndarray:
    """The same pose for the pixels of these octaves. Negative ones take it back."""
    scaled = pose.copy()
    for axis in range(2):
        for other in range(3):
            scaled[other, axis] *= 2.0**stored_octave
            scaled[axis, other] /= 2.0**query_octave
    return scaled
