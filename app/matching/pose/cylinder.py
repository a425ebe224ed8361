"""A label on a bottle or a can: the page is rolled up, and its sides go out of sight.

Seen from afar, the point at height v and angle θ of a cylinder lies at a linear function of
(sin θ, cos θ, v). So only the axis and the radius have to be searched for.
"""

import math
from typing import NamedTuple

import numpy as np

from app.matching.pose.alignment import dot, solve
from app.matching.pose.contours import Contours
from app.matching.pose.hypotheses import Hypothesis
from app.matching.pose.second_look import (
    Correspondences,
    is_better,
    misfits,
    trusted_at,
    weight_of,
)
from app.runtime.kernel import helper, int64, kernel
from app.shapes.frames.curves import quick_angle
from app.shapes.potential.edge_potential import TANGENTS
from app.shapes.record import STEPS_PER_PX

WRAPS = 1.2, 2.0, 2.8, 3.8, 5.0, 6.2  # rad that the whole page goes round
SCALES = 6.0, 4.0, 2.5, 1.5, 1.0, 1.0  # of the tolerance, step by step
MIN_INLIERS = 9
EDGE_ON = 0.35  # what is foreshortened to less than this is out of sight
OUT_OF_SIGHT_PX = -1e6


class Cylinder(NamedTuple):
    axis: int  # the page's coordinate that goes round
    per_px: float  # rad
    matrix: np.ndarray  # (4, 2), from (sin θ, cos θ, v, 1) to a place


def rolled(
    stored: Contours, hypothesis: Hypothesis, pairs: Correspondences
) -> tuple[Contours, Hypothesis] | None:
    """The page rolled as the pairs ask, and a pose for it: the best flat fit of the page itself."""
    if len(pairs.seen) < MIN_INLIERS:
        return None
    flat = misfits(pairs, hypothesis.pose)
    axis, per_px, matrix, squares = _best_cylinder(*pairs, flat, stored.size)
    # With no more pairs than a flat pose, it would only roll out of sight what disagrees.
    if np.sum(squares < 1) < MIN_INLIERS or not is_better(squares, flat):
        return None
    roots = np.sqrt(weight_of(squares))[:, None]
    kept = np.column_stack([pairs.kept, np.ones(len(roots))])
    affine = np.linalg.lstsq(roots * kept, roots * pairs.seen)[0]
    if not abs(np.linalg.det(affine[:2])) > 1e-6:
        return None
    # The rolled page lies in the flat one's place.
    matrix = (matrix - np.outer([0, 0, 0, 1], affine[2])) @ np.linalg.inv(affine[:2])
    points, frames = _roll(stored, Cylinder(axis, per_px, matrix))
    points.flags.writeable = frames.flags.writeable = False  # as in a blob
    pose = np.array([*affine.T, [0, 0, 1]])
    page = stored._replace(points=points, frames=frames)
    return page, trusted_at(hypothesis, pose, pairs.seen[squares < 1])


@kernel
def _best_cylinder(
    seen: np.ndarray, kept: np.ndarray, tolerance_px: float, flat: np.ndarray, size: tuple[int, int]
) -> tuple[int, float, np.ndarray, np.ndarray]:
    """Its fields, and its misfits. Each is fitted by reweighted least squares, from `flat`."""
    count = len(seen)
    terms, weighted, normal = np.ones((6, count)), np.empty(count), np.empty((4, 6))
    best, most = (0, 0.0, np.zeros((4, 2)), flat), -1.0
    for way in range(2 * len(WRAPS)):
        axis, squares = way % 2, flat.copy()
        per_px = WRAPS[way // 2] / size[axis]
        for pair in range(count):
            angle = per_px * kept[pair, axis]
            terms[0, pair], terms[1, pair] = math.sin(angle), math.cos(angle)
            terms[2, pair] = per_px * kept[pair, 1 - axis]
            terms[4, pair], terms[5, pair] = seen[pair, 0], seen[pair, 1]
        support = 0.0
        for scale in SCALES:
            for row in range(4):
                for pair in range(count):
                    weighted[pair] = terms[row, pair] * weight_of(squares[pair] / scale**2)
                for column in range(6):
                    normal[row, column] = dot(weighted, terms[column], count)
                normal[row, row] += 1e-9
            solve(normal, int64(4))
            support = 0.0
            for pair in range(count):
                dx, dy = -terms[4, pair], -terms[5, pair]
                for row in range(4):
                    dx += terms[row, pair] * normal[row, 4]
                    dy += terms[row, pair] * normal[row, 5]
                squares[pair] = (dx * dx + dy * dy) / tolerance_px**2
                support += weight_of(squares[pair])
        if support > most:
            best, most = (axis, per_px, normal[:, 4:].copy(), squares), support
    return best


@kernel
def _roll(stored: Contours, cylinder: Cylinder) -> tuple[np.ndarray, np.ndarray]:
    points, frames = stored.points.copy(), stored.frames.copy()
    for line in stored.lines:
        unit = 2.0**line.octave / STEPS_PER_PX
        for point in points[line.start : line.end]:
            x, y, a, b, c, d = _on_cylinder(point.x * unit, point.y * unit, cylinder)
            along_x, along_y = TANGENTS[point.angle, 0], TANGENTS[point.angle, 1]
            angle = quick_angle(c * along_x + d * along_y, a * along_x + b * along_y)
            point.x = math.floor(min(max(x / unit, -32000), 32000) + 0.5)
            point.y = math.floor(min(max(y / unit, -32000), 32000) + 0.5)
            point.angle = math.floor(angle * 128 / math.pi + 0.5) & 255
            point.contrast *= a * d - b * c > EDGE_ON
    for frame in frames:
        x, y, a, b, c, d = _on_cylinder(float(frame[0]), float(frame[1]), cylinder)
        frame[0], frame[1] = x if a * d - b * c > EDGE_ON else OUT_OF_SIGHT_PX, y
        for axis in (2, 4):
            u, v = frame[axis], frame[axis + 1]
            frame[axis], frame[axis + 1] = a * u + b * v, c * u + d * v
    return points, frames


@helper
def _on_cylinder(
    x: float, y: float, cylinder: Cylinder
) -> tuple[float, float, float, float, float, float]:
    """Where the point goes, and the Jacobian there, row by row."""
    axis, per_px, matrix = cylinder
    angle, height = per_px * (y if axis else x), per_px * (x if axis else y)
    sine, cosine = math.sin(angle), math.cos(angle)
    u = sine * matrix[0, 0] + cosine * matrix[1, 0] + height * matrix[2, 0] + matrix[3, 0]
    v = sine * matrix[0, 1] + cosine * matrix[1, 1] + height * matrix[2, 1] + matrix[3, 1]
    round_u = per_px * (cosine * matrix[0, 0] - sine * matrix[1, 0])
    round_v = per_px * (cosine * matrix[0, 1] - sine * matrix[1, 1])
    up_u, up_v = per_px * matrix[2, 0], per_px * matrix[2, 1]
    return (u, v, up_u, round_u, up_v, round_v) if axis else (u, v, round_u, up_u, round_v, up_v)
