"""Closest points along the contours grow a first pose into an affine map, then a homography."""

import math

import numpy as np

from app.matching.pose.edges import EDGE, Box
from app.matching.pose.partners import IN_PLACE, MIN_COSINE, PARTNER, find_partners, level_for
from app.runtime.kernel import float32, helper, inner, int64, kernel
from app.shapes.potential.edge_maps import Maps

# Models, by their unknowns. As plain integers, each would compile its own `grow`.
SIMILARITY, AFFINE, HOMOGRAPHY = int64(4), int64(6), int64(8)
FINE_FIT_POINTS = int64(320)
SCANNED_PER_POINT = 16  # edges that are looked at, to find one in a box
MIN_POINTS = 10
FINAL_TOLERANCE_PX = 2.0


@kernel
def within(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """The edges that the 3x3 pose takes into the box, unmoved, and thinned evenly to `most`."""
    left, top, right, bottom = box
    inside = np.empty(len(edges), np.int32)
    count = 0
    for index in range(0, len(edges), 1 + len(edges) // (SCANNED_PER_POINT * most)):
        x, y = edges[index].x, edges[index].y
        w = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
        u, v = (
            pose[0, 0] * x + pose[0, 1] * y + pose[0, 2],
            pose[1, 0] * x + pose[1, 1] * y + pose[1, 2],
        )
        inside[count] = index
        count += (left * w <= u) & (u <= right * w) & (top * w <= v) & (v <= bottom * w)
    chosen = np.empty(min(count, most), EDGE)
    for index in range(len(chosen)):
        chosen[index] = edges[inside[index * count // len(chosen)]]
    return chosen


@kernel
def carry(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """As `within`, but moved into the box."""
    moved = within(edges, pose, box, most)
    move(moved, pose)
    return moved


@kernel
def move(edges: np.ndarray, pose: np.ndarray) -> None:
    for index in range(len(edges)):
        edge = edges[index]
        x, y, tx, ty = edge.x, edge.y, edge.along_x, edge.along_y
        scale = 1 / (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])
        u = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) * scale
        v = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) * scale
        receding = pose[2, 0] * tx + pose[2, 1] * ty
        du = pose[0, 0] * tx + pose[0, 1] * ty - u * receding
        dv = pose[1, 0] * tx + pose[1, 1] * ty - v * receding
        scale = 1 / math.sqrt(du * du + dv * dv + 1e-20)
        edges[index].x, edges[index].y = u, v
        edges[index].along_x, edges[index].along_y = du * scale, dv * scale


@helper
def solve(normal: np.ndarray, size: int) -> None:
    """Gauss-Jordan in place on a positive definite system whose later columns are right sides."""
    last = normal.shape[1] - 1
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = normal[row, pivot] / normal[pivot, pivot]
                for column in range(pivot, last + 1):
                    normal[row, column] -= factor * normal[pivot, column]
    for row in range(size):
        for column in range(size, last + 1):
            normal[row, column] /= normal[row, row]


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
    near = np.empty(len(moving), PARTNER)
    terms, normal = np.empty((9, len(moving)), np.float32), np.zeros((8, 9))
    extent = 1.0
    for index in range(len(moving)):
        extent = max(
            extent, (moving[index].x - centre[0]) ** 2 + (moving[index].y - centre[1]) ** 2
        )
    extent = math.sqrt(extent)
    widening = max(1.0, 1.5 * extent / radius) ** (1 / max(steps - 3, 1))
    tightening = (FINAL_TOLERANCE_PX / tolerance) ** (1 / max(steps - 1, 1))
    polarity = 0.0
    for _ in range(steps):
        find_partners(moving, fixed, maps, level_for(tolerance, maps), IN_PLACE, near)
        unit = min(radius, extent)
        count, signed, total = 0, 0.0, 1e-9
        for index in range(len(moving)):
            dx, dy = moving[index].x - centre[0], moving[index].y - centre[1]
            trust = 1 - (dx * dx + dy * dy) / (1.5 * radius) ** 2
            cosine, closeness = (
                abs(near[index].cosine),
                1 - near[index].square / (2 * tolerance) ** 2,
            )
            if min(cosine - MIN_COSINE, closeness, trust) <= 0:
                continue
            weight = trust * closeness**4 * (cosine - MIN_COSINE) / (1 - MIN_COSINE)
            signed, total = signed + math.copysign(weight, near[index].cosine), total + weight
            # Where most edges agree on which side is dark, the others are a stroke's far side.
            if near[index].cosine * polarity < 0:
                weight *= max(0.05, 1 - 2 * abs(polarity))
            edge, root = np.uint64(near[index].edge), math.sqrt(weight)
            nx, ny = -root * fixed[edge].along_y, root * fixed[edge].along_x
            x, y = dx / unit, dy / unit
            terms[0, count], terms[1, count], terms[2, count] = nx * x, nx * y, nx
            terms[3, count], terms[4, count], terms[5, count] = ny * x, ny * y, ny
            terms[6, count], terms[7, count] = -(nx * x + ny * y) * x, -(nx * x + ny * y) * y
            terms[8, count] = root * near[index].across / unit
            count += 1
        polarity = signed / total
        for row in range(unknowns):
            for column in range(row, unknowns):
                normal[row, column] = normal[column, row] = dot(terms[row], terms[column], count)
            # Damping holds still what the contours leave free, such as a slide along a line.
            normal[row, row] += 0.1 + 0.004 * total
            normal[row, 8] = dot(terms[row], terms[8], count)
        if model == SIMILARITY:  # an affine map whose stretch and shear cost too much
            for one, other, sign in ((0, 4, -1), (1, 3, 1)):
                normal[one, one] += 100 * total
                normal[other, other] += 100 * total
                normal[one, other] += sign * 100 * total
                normal[other, one] += sign * 100 * total
        solve(normal, unknowns)
        update = _about(centre, unit, normal[:, 8])
        move(moving, update)
        motion = compose(update, motion)
        radius, tolerance = radius * widening, tolerance * tightening
    return motion


@helper
def dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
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
def between_octaves(pose: np.ndarray, query_octave: int, stored_octave: int) -> np.ndarray:
    """The same pose for the pixels of these octaves. Negative ones take it back."""
    scaled = pose.copy()
    for axis in range(2):
        for other in range(3):
            scaled[other, axis] *= 2.0**stored_octave
            scaled[axis, other] /= 2.0**query_octave
    return scaled
