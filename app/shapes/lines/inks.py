"""Flat inks: a mark painted over a photo is lighter than its ground here and darker there, so no
level line of brightness goes round it. A level line of the distance to its colour does.
"""

import math

import numpy as np

from app.runtime.kernel import brief, helper, kernel
from app.shapes.potential.edge_maps import EMPTY, POINT_MASK
from app.shapes.potential.edge_potential import TANGENTS

MOST_INKS = 3
INK_RANGE = 60.0  # colours this far from the ink are plainly not it
FLAT = 12.0  # a side is flat if its colour changes less than this over two pixels
MIN_VOTES = 13
CLEAN_SHARE = 0.55  # an ink that borders more of the edges has no clutter to be parted from
_BIN = 12
_BINS = 256 // _BIN + 3


@helper
def closed_share(contrast: np.ndarray, starts: np.ndarray, closed: np.ndarray) -> float:
    on_closed = total = 1e-9
    for line in range(len(closed)):
        own = contrast[starts[line] : starts[line + 1]].sum()
        on_closed, total = on_closed + own * closed[line], total + own
    return on_closed / total


@kernel
def flat_inks(planes: np.ndarray, xy: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The colours, one a row, that lie evenly beside the most edges."""
    depth, height, width = planes.shape
    sides = np.zeros((len(xy) + 2, 4), np.float32)  # a colour, and its vote
    count, total = 0, 0.0
    for index in range(1, len(xy) - 1, 2):
        dx, dy = xy[index + 1, 0] - xy[index - 1, 0], xy[index + 1, 1] - xy[index - 1, 1]
        length = math.sqrt(dx * dx + dy * dy)
        x, y = xy[index, 0] + 0.5, xy[index, 1] + 0.5
        if not (contrast[index] and 1 < length < 5 and 5 <= x < width - 5 and 5 <= y < height - 5):
            continue
        total += contrast[index]
        for side in (-1 / length, 1 / length):
            near_x, near_y = int(x - 2.5 * side * dy), int(y + 2.5 * side * dx)
            far_x, far_y = int(x - 4.5 * side * dy), int(y + 4.5 * side * dx)
            change = 0.0
            for plane in range(depth):
                sides[count, plane] = planes[plane, far_y, far_x]
                change += (sides[count, plane] - planes[plane, near_y, near_x]) ** 2
            sides[count, 3] = contrast[index]
            count += change < FLAT**2
    sides = sides[:count]
    inks = np.zeros((MOST_INKS, 3), np.float32)
    for found in range(MOST_INKS):
        votes = np.zeros((_BINS, _BINS, _BINS), np.float32)
        best, peak = 0.0, 0
        for side in range(count):
            if sides[side, 3]:
                a, b, c = (
                    int(sides[side, 0] / _BIN),
                    int(sides[side, 1] / _BIN),
                    int(sides[side, 2] / _BIN),
                )
                votes[a, b, c] += math.sqrt(sides[side, 3])
                if votes[a, b, c] > best:
                    best, peak = votes[a, b, c], side
        ink = inks[found]
        if best == 0:
            return inks[:found]
        ink[0], ink[1], ink[2] = sides[peak, 0], sides[peak, 1], sides[peak, 2]
        members = bordered = 0.0
        for _ in range(2):  # mean shift frees the colour from its bin
            members = sum_a = sum_b = sum_c = 0.0
            for side in range(count):
                if sides[side, 3] and _gap(sides, side, ink) < 1.3 * _BIN:
                    members += 1
                    sum_a, sum_b, sum_c = (
                        sum_a + sides[side, 0],
                        sum_b + sides[side, 1],
                        sum_c + sides[side, 2],
                    )
            if members < MIN_VOTES:
                return inks[:found]
            ink[:] = sum_a / members, sum_b / members, sum_c / members
        for side in range(count):
            if _gap(sides, side, ink) < 3 * _BIN:
                bordered += sides[side, 3]
                sides[side, 3] = 0
        if bordered > CLEAN_SHARE * total:
            return inks[:0]
    return inks


@helper
def _gap(colours: np.ndarray, row: int, ink: np.ndarray) -> float:
    return math.sqrt(
        (colours[row, 0] - ink[0]) ** 2
        + (colours[row, 1] - ink[1]) ** 2
        + (colours[row, 2] - ink[2]) ** 2
    )


@kernel
def ink_plane(planes: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """(1, h, w): 0 on the ink, rising to 255 at `INK_RANGE` from it."""
    depth, height, width = planes.shape
    distance = np.empty((1, height, width), np.uint8)
    squares = np.empty(width, np.float32)
    gain = np.float32(255 / INK_RANGE)
    for y in range(height):
        squares[:] = 0
        for plane in range(depth):
            row, value = planes[plane, y], ink[plane]
            for x in range(width):
                squares[x] += (np.float32(row[x]) - value) ** 2
        out = distance[0, y]
        for x in range(width):
            out[x] = np.int32(min(np.sqrt(squares[x]) * gain, np.float32(255)))
    return distance


@brief
def measure_contrast(planes: np.ndarray, xy: np.ndarray, contrast: np.ndarray) -> None:
    """Replace the ink plane's contrast, which is stretched, by the picture's own."""
    depth, height, width = planes.shape
    for index in range(len(xy)):
        if contrast[index]:
            x, y = (
                min(max(int(xy[index, 0] + 0.5), 1), width - 2),
                min(max(int(xy[index, 1] + 0.5), 1), height - 2),
            )
            squares = 0.0
            for plane in range(depth):
                u = planes[plane]
                squares += (float(u[y, x + 1]) - u[y, x - 1]) ** 2 + (
                    float(u[y + 1, x]) - u[y - 1, x]
                ) ** 2
            contrast[index] = min(255, 1 + int(0.6 * math.sqrt(squares)))


@brief
def new_edges(
    xy: np.ndarray,
    contrast: np.ndarray,
    angles: np.ndarray,
    edges: np.ndarray,
    cells: np.ndarray,
    layout: np.ndarray,
) -> np.ndarray:
    """The contrast, but 0 where one of `edges` already runs."""
    columns, density = layout[0].columns, layout[0].density
    origin_x, origin_y = layout[0].origin_x, layout[0].origin_y
    kept = contrast.copy()
    for index in range(len(xy)):
        x, y = xy[index, 0], xy[index, 1]
        cell = cells[int(y * density + origin_y) * columns + int(x * density + origin_x)]
        if cell != EMPTY:
            edge, tx, ty = (
                edges[cell & POINT_MASK],
                TANGENTS[angles[index], 0],
                TANGENTS[angles[index], 1],
            )
            if (edge.x - x) ** 2 + (edge.y - y) ** 2 < 2.5**2 and abs(
                edge.along_x * tx + edge.along_y * ty
            ) > 0.8:
                kept[index] = 0
    return kept
