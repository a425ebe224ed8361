"""A page's contours as verification reads them: float32 rows, in the order of their curves."""

import math

import numpy as np

from app.shapes.edge_potential import TANGENTS
from app.shapes.kernel import brief, inner, int64
from app.shapes.record import STEPS_PER_PX

X, Y, TANGENT_X, TANGENT_Y, CONTRAST, TURN, IS_BROKEN, COLUMNS = range(8)
Box = tuple[float, float, float, float]  # left, top, right, bottom


@inner
def edges_of(points: np.ndarray, lines: np.ndarray, octave: int, box: Box, most: int) -> np.ndarray:
    """The stored points of one octave, thinned to `most`, without those that repeat a line."""
    room = 0
    for line in range(len(lines)):
        room += (lines[line, 1] - lines[line, 0]) * (lines[line, 3] == octave)
    stride = 1 + room // most
    edges = np.empty((room // stride + 1, COLUMNS), np.float32)
    count = 0
    for line in range(len(lines)):
        if lines[line, 3] != octave:
            continue
        start, end = int64(lines[line, 0]), int64(lines[line, 1])
        is_broken = False
        for tip in (start, end - 1):  # a line that the picture's border cuts is still whole
            x, y = points[tip, 0] / STEPS_PER_PX, points[tip, 1] / STEPS_PER_PX
            is_broken |= not lines[line, 2] and min(x, y, box[2] - x, box[3] - y) > 1.5
        for index in range(start + -start % stride, end, stride):
            contrast, angle = points[index, 2] >> 8, points[index, 2] & 255
            if contrast == 0:
                continue
            turn = points[min(index + 2, end - 1), 2] - points[max(index - 2, start), 2]
            edges[count, X] = points[index, 0] / STEPS_PER_PX
            edges[count, Y] = points[index, 1] / STEPS_PER_PX
            edges[count, TANGENT_X], edges[count, TANGENT_Y] = (
                TANGENTS[angle, 0],
                TANGENTS[angle, 1],
            )
            edges[count, CONTRAST], edges[count, IS_BROKEN] = contrast, is_broken
            # Modulo a half turn, since the angle follows the brighter side.
            edges[count, TURN] = abs(((turn + 64) & 127) - 64) * math.pi / 512
            count += 1
    return edges[:count]


@brief
def bounds(edges: np.ndarray) -> Box:
    left = top = np.inf
    right = bottom = -np.inf
    for index in range(len(edges)):
        left, right = min(left, edges[index, X]), max(right, edges[index, X])
        top, bottom = min(top, edges[index, Y]), max(bottom, edges[index, Y])
    return left, top, right, bottom
