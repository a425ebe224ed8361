"""Closest points along the contours grow a first pose into an affine map, then a homography."""

import math

import numpy as np

from app.matching.pose.edges import EDGE
from app.matching.pose.homographies import projected
from app.matching.pose.partners import IN_PLACE, MIN_COSINE, find_partners, level_for
from app.runtime.kernel import float32, helper, inner, int64, kernel
from app.runtime.lanes import (
    LANES,
    bits,
    counting,
    put_fields,
    rows_from,
    store,
    take_fields,
    total_of,
    where,
)
from app.shapes.potential.edge_maps import Box, Maps

# Models, by their unknowns. As plain integers, each would compile its own `grow`.
SIMILARITY, AFFINE, HOMOGRAPHY = int64(4), int64(6), int64(8)
FINE_FIT_POINTS = int64(320)
SCANNED_PER_POINT = 16  # edges that are looked at, to find one in a box
MIN_POINTS = 10
FINAL_TOLERANCE_PX = 2.0
CUT_PX = 2.0


@kernel
def within(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """The edges that the 3x3 pose takes into the box, unmoved, and thinned evenly to `most`."""
    left, top, right, bottom = box
    stride = 1 + len(edges) // (SCANNED_PER_POINT * most)
    scanned = -(-len(edges) // stride)
    inside, count = np.empty(scanned + LANES, np.int32), 0
    for first in range(0, scanned, LANES):
        x, y, _, _ = take_fields(edges, rows_from(first, scanned) * stride, "x")
        u, v, w = projected(x, y, pose)
        is_in = (left * w <= u) & (u <= right * w) & (top * w <= v) & (v <= bottom * w)
        found = bits(is_in & (counting(first) < scanned))
        if found:
            for offset in range(LANES):
                inside[np.uint64(count)] = (first + offset) * stride
                count += found >> offset & 1
    chosen = np.empty(min(count, most), EDGE)
    step = count / max(len(chosen), 1)
    for index in range(len(chosen)):
        chosen[index] = edges[inside[int(index * step)]]
    return chosen


@kernel
def carry(edges: np.ndarray, pose: np.ndarray, box: Box, most: int) -> np.ndarray:
    """As `within`, but moved into the box."""
    moved = within(edges, pose, box, most)
    move(moved, pose)
    return moved


@kernel
def move(edges: np.ndarray, pose: np.ndarray) -> None:
    for first in range(0, len(edges), LANES):
        rows = rows_from(first, len(edges))
        x, y, tx, ty = take_fields(edges, rows, "x")
        u, v, w = projected(x, y, pose)
        u, v, receding = u / w, v / w, pose[2, 0] * tx + pose[2, 1] * ty
        du = pose[0, 0] * tx + pose[0, 1] * ty - u * receding
        dv = pose[1, 0] * tx + pose[1, 1] * ty - v * receding
        length = math.sqrt(du * du + dv * dv + 1e-20)
        put_fields(edges, rows, "x", (u, v, du / length, dv / length))


@helper
def count_cuts(edges: np.ndarray, pose: np.ndarray, box: Box) -> int:
    """The edges that the pose takes to the box's border."""
    count = 0
    for edge in edges:
        u, v, w = projected(edge.x, edge.y, pose)
        x, y = u / w, v / w
        count += min(x - box[0], y - box[1], box[2] - x, box[3] - y) < CUT_PX
    return count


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
    terms, normal = np.empty((9, len(moving) + LANES), np.float32), np.zeros((8, 9))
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
        unit = min(radius, extent)
        count, total, polarity = _equations(
            moving, fixed, maps, centre, radius, unit, tolerance, polarity, terms
        )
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
def _equations(
    moving: np.ndarray,
    fixed: np.ndarray,
    maps: Maps,
    centre: tuple[float, float],
    radius: float,
    unit: float,
    tolerance: float,
    polarity: float,
    terms: np.ndarray,
) -> tuple[int, float, float]:
    """Fill a column of `terms` for each point, weighted. Returns how many, their weight, and their
    polarity: from 1 if the dark sides all agree to -1 if all differ.
    """
    level, count = level_for(tolerance, maps), 0
    total = signed = counting(0) * 0.0
    for first in range(0, len(moving), LANES):
        rows = rows_from(first, len(moving))
        x, y, _, _ = take_fields(moving, rows, "x")
        x, y = (x - centre[0]) * (1 / unit), (y - centre[1]) * (1 / unit)
        trust = 1 - (x * x + y * y) * (unit / (1.5 * radius)) ** 2
        is_used = (trust > 0) & (counting(first) < len(moving))
        if not bits(is_used):
            continue
        near = find_partners(moving, rows, fixed, maps, level, IN_PLACE)
        closeness = 1 - near.square * (2 * tolerance) ** -2
        parallel = (abs(near.cosine) - MIN_COSINE) * (1 / (1 - MIN_COSINE))
        is_used = is_used & (closeness > 0) & (parallel > 0)
        if not bits(is_used):
            continue
        closeness = closeness * closeness
        weight = where(is_used, trust * closeness * closeness * parallel, 0)
        total, signed = total + weight, signed + where(near.cosine < 0, 0 - weight, weight)
        # Where most edges agree on which side is dark, the others are a stroke's far side.
        far_side = max(0.05, 1 - 2 * abs(polarity))
        root = math.sqrt(where(near.cosine * polarity < 0, weight * far_side, weight))
        _, _, along_x, along_y = take_fields(fixed, near.edge, "x")
        nx, ny = 0 - root * along_y, root * along_x
        inward, across = 0 - nx * x - ny * y, root * near.across * (1 / unit)
        row = nx * x, nx * y, nx, ny * x, ny * y, ny, inward * x, inward * y, across
        for term in range(len(row)):
            store(terms[term], count, row[term])
        count += LANES
    return count, total_of(total) + 1e-9, total_of(signed) / (total_of(total) + 1e-9)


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
