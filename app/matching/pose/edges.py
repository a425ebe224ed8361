"""A page's contours as the second stage reads them: records, in the order of their curves."""

import numpy as np

from app.runtime.kernel import brief, inner, int64
from app.shapes.potential.edge_maps import Box
from app.shapes.potential.edge_potential import TANGENTS
from app.shapes.record import STEPS_PER_PX

# A line is broken if it fades out, as a photo's do and a drawing's do not.
EDGE = np.dtype(
    [(name, "f4") for name in ("x", "y", "along_x", "along_y", "contrast", "is_broken")], align=True
)


@inner
def edges_of(points: np.ndarray, lines: np.ndarray, octave: int, box: Box, most: int) -> np.ndarray:
    """The stored points of one octave, thinned to `most`, without those that repeat a line."""
    room = 0
    for line in range(len(lines)):
        room += (lines[line].end - lines[line].start) * (lines[line].octave == octave)
    stride = 1 + room // most
    edges = np.empty(room // stride + 1, EDGE)
    count = 0
    for line in lines:
        if line.octave != octave:
            continue
        start, end = int64(line.start), int64(line.end)
        is_broken = False
        for tip in (start, end - 1):  # a line that the picture's border cuts is still whole
            x, y = points[tip].x / STEPS_PER_PX, points[tip].y / STEPS_PER_PX
            is_broken |= not line.is_closed and min(x, y, box[2] - x, box[3] - y) > 1.5
        for index in range(start + -start % stride, end, stride):
            point, edge = points[index], edges[count]
            edge.x, edge.y = point.x / STEPS_PER_PX, point.y / STEPS_PER_PX
            edge.along_x, edge.along_y = TANGENTS[point.angle, 0], TANGENTS[point.angle, 1]
            edge.contrast, edge.is_broken = point.contrast, is_broken
            count += point.contrast > 0
    return edges[:count]


@brief
def bounds(edges: np.ndarray) -> Box:
    left = top = np.inf
    right = bottom = -np.inf
    for edge in edges:
        left, right = min(left, edge.x), max(right, edge.x)
        top, bottom = min(top, edge.y), max(bottom, edge.y)
    return left, top, right, bottom
