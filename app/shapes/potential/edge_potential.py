"""Mignotte's edge potential, Φ = exp(-distance to the nearest edge / ρ), read in a frame.

Two grids, a fine and a coarse one, stand for his two scales. His directional term |cos β| becomes
the pair Φ cos 2β, Φ sin 2β, β being the edge's angle in the frame, which ignores polarity too.
The pair is read twice: of every edge, for marks of several colours, and of the edges that border
the element's own ink, for a mark among clutter.
"""

import math
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import inlined, inner, int64, kernel
from app.runtime.lanes import LANES, Lanes, counting, load, store, take_fields, truncated, where
from app.shapes.frames.rows import CONTRAST, LINE, UX, UY, VX, VY, X, Y
from app.shapes.lines.level_lines import LevelLines
from app.shapes.lines.smoothing import SPACING_PX
from app.shapes.potential.edge_maps import CELL_PX, EMPTY, POINT_MASK, cells_at, nearest_edge_maps

GRID = LANES
HALF_SPANS = (0.5, 0.95)  # of the two grids, in frame units
RHO_STEPS = 0.6  # ρ, in steps of the grid
MAP_LEVELS = int64(4)
SIDE_PX = 1.8  # from a line to where its two colours are read
SEGMENT_PX = 0.75 * SPACING_PX  # to either side of a sample
CHANNELS = 4
BARE_MARGIN_PX = 8.0
INK_TOLERANCE = 0.5  # of the step across the element's own line
# With the colours on its left and its right.
SIDED_EDGE = np.dtype(
    [(name, "f4") for name in ("x", "y", "along_x", "along_y", "contrast")]
    + [("left", "f4", (3,)), ("right", "f4", (3,)), ("unused", "f4")],
    align=True,
)
# The colour of a line's more even side; the squared step to the other; its own variance.
INK = np.dtype([("colour", "f4", (3,)), ("step", "f4"), ("variance", "f4")], align=True)
TANGENTS = np.stack(
    [np.cos(np.arange(256) * np.pi / 128), np.sin(np.arange(256) * np.pi / 128)], axis=1
).astype(np.float32)


class EdgeField(NamedTuple):
    edges: np.ndarray
    cells: np.ndarray
    layout: np.ndarray
    inks: np.ndarray


@kernel
def edge_field(planes: np.ndarray, lines: LevelLines, angles: np.ndarray) -> EdgeField:
    edges, inks = _edges(planes, lines.xy, lines.contrast, lines.starts, angles)
    box = (0.0, 0.0, float(planes.shape[2]), float(planes.shape[1]))
    cells, layout = nearest_edge_maps(edges, box, MAP_LEVELS)
    return EdgeField(edges, cells, layout, inks)


def read_potential(field: EdgeField, frames: np.ndarray) -> np.ndarray:
    """(frames, scale, channel, row, column) float32."""
    return _read(*field, frames)


@inner
def read_bare_potential(places: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Of edges that have neither contrast nor colour: rows of x, y and the tangent."""
    edges: np.ndarray = np.zeros(len(places), SIDED_EDGE)
    ink: np.ndarray = np.zeros(1, INK)
    for row, edge in enumerate(edges):
        edge.x, edge.y, edge.along_x, edge.along_y = places[row]
        edge.contrast = 1
    xs, ys, margin, ink[0].step = places[:, X], places[:, Y], BARE_MARGIN_PX, 1
    box = xs.min() - margin, ys.min() - margin, xs.max() + margin, ys.max() + margin
    cells, layout = nearest_edge_maps(edges, box, MAP_LEVELS)
    return _read(edges, cells, layout, ink, frames)


@inner
def _edges(
    planes: np.ndarray, xy: np.ndarray, contrast: np.ndarray, starts: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edge points with the colours on their two sides, and each line's ink."""
    depth, height, width = planes.shape
    edges = np.zeros(len(xy), SIDED_EDGE)
    inks = np.zeros(len(starts) - 1, INK)
    sums = np.empty((2, 4))
    count = 0
    for line in range(len(starts) - 1):
        sums[:] = 0
        step = 0.0
        for index in range(starts[line], starts[line + 1]):
            x, y = xy[index, 0], xy[index, 1]
            tx, ty = TANGENTS[angles[index], 0], TANGENTS[angles[index], 1]
            edge = edges[count]
            edge.x, edge.y, edge.along_x, edge.along_y = x, y, tx, ty
            edge.contrast = contrast[index]
            for side, colour in enumerate((edge.left, edge.right)):
                reach = SIDE_PX * (2 * side - 1)
                column = min(max(int(x - reach * ty + 0.5), 0), width - 1)
                row = min(max(int(y + reach * tx + 0.5), 0), height - 1)
                for plane in range(depth):
                    colour[plane] = value = np.float32(planes[plane, row, column])
                    sums[side, plane] += value
                    sums[side, 3] += value * value
            for plane in range(depth):
                step += (edge.left[plane] - edge.right[plane]) ** 2
            if edge.right[0] > edge.left[0]:  # a line of chroma or ink runs either way
                angles[index] ^= 128
            count += contrast[index] > 0
        length = starts[line + 1] - starts[line]
        sums /= length
        for side in range(2):
            sums[side, 3] -= sums[side, 0] ** 2 + sums[side, 1] ** 2 + sums[side, 2] ** 2
        even = int(sums[1, 3] < sums[0, 3])
        for plane in range(3):
            inks[line].colour[plane] = sums[even, plane]
        inks[line].step, inks[line].variance = step / length + 1, sums[even, 3]
    return edges[:count], inks


@inlined
def _slide(edges: np.ndarray, nearest: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """A coarse map knows one point in several: step along its curve towards the nearest."""
    edge_x, edge_y, along_x, along_y = take_fields(edges, nearest, "x")
    dx, dy = x - edge_x, y - edge_y
    ahead = truncated(round((dx * along_x + dy * along_y) * (1 / SPACING_PX)))
    other = min(max(nearest + ahead, 0), len(edges) - 1)
    other_x, other_y, _, _ = take_fields(edges, other, "x")
    other_x, other_y = x - other_x, y - other_y
    return where(other_x * other_x + other_y * other_y < dx * dx + dy * dy, other, nearest)


@inlined
def _squared_step(luma: Lanes, red: Lanes, blue: Lanes, colour: np.ndarray) -> Lanes:
    luma, red, blue = luma - colour[0], red - colour[1], blue - colour[2]
    return luma * luma + red * red + blue * blue


@kernel
def _read(
    edges: np.ndarray,
    cells: np.ndarray,
    layout: np.ndarray,
    inks: np.ndarray,
    frames: np.ndarray,
) -> np.ndarray:
    potential = np.empty((len(frames), 2, CHANNELS, GRID, GRID), np.float32)
    flat, nearest = potential.reshape(-1), np.empty(GRID**2, np.int32)
    for index in range(len(frames)):
        frame = frames[index]
        ux, uy, vx, vy = frame[UX], frame[UY], frame[VX], frame[VY]
        area = abs(ux * vy - uy * vx)
        # Context much weaker than the element's own line is likely to be clutter behind it.
        per_contrast = 1 / (0.7 * frame[CONTRAST] + 1)
        ink = inks[int(frame[LINE])]
        per_step = 1 / (INK_TOLERANCE**2 * ink.step + 2 * ink.variance)
        for scale in range(2):
            step = 2 * HALF_SPANS[scale] / (GRID - 1)
            level, per_rho = 0, 1 / (RHO_STEPS * step * area)
            while level < len(layout) - 1 and 2.6 * CELL_PX * 2**level < step * math.sqrt(area):
                level += 1
            # Each pass is short, so that the processor overlaps the look-ups of its rows.
            for row in range(GRID):
                x, y = _nodes(frame, row, step)
                cell = cells_at((cells, layout), level, x, y)
                store(nearest, row * GRID, where(cell != EMPTY, cell & POINT_MASK, -1))
            for row in range(GRID if level else 0):
                (x, y), edge = _nodes(frame, row, step), load(nearest, row * GRID)
                store(nearest, row * GRID, where(edge >= 0, _slide(edges, max(edge, 0), x, y), -1))
            for row in range(GRID):
                (x, y), edge = _nodes(frame, row, step), max(load(nearest, row * GRID), 0)
                edge_x, edge_y, tx, ty = take_fields(edges, edge, "x")
                contrast, luma, red, blue = take_fields(edges, edge, "contrast")
                least = _squared_step(luma, red, blue, ink.colour)
                luma, red, blue, _ = take_fields(edges, edge, "right")
                least = min(least, _squared_step(luma, red, blue, ink.colour))
                kinship = min(max(1.2 - least * per_step, 0), 1)
                weight = where(load(nearest, row * GRID) >= 0, min(contrast * per_contrast, 1), 0)
                # Each sample stands for a short segment of its curve.
                dx, dy = edge_x - x, edge_y - y
                slide = min(max(dx * tx + dy * ty, -SEGMENT_PX), SEGMENT_PX)
                dx, dy = dx - slide * tx, dy - slide * ty
                a, b = dx * vy - dy * vx, dy * ux - dx * uy
                fall = max(1 - math.sqrt(a * a + b * b) * (per_rho / 8), 0)
                fall = (fall * fall) * (fall * fall)  # (1 - x/8)^8 stands for exp(-x)
                a, b = tx * vy - ty * vx, ty * ux - tx * uy
                phi = weight * fall * fall / (a * a + b * b)
                cosine, sine = phi * (a * a - b * b), phi * 2 * a * b
                for channel, values in enumerate((cosine, sine, kinship * cosine, kinship * sine)):
                    store(
                        flat,
                        ((2 * index + scale) * CHANNELS + channel) * GRID**2 + row * GRID,
                        values,
                    )
    return potential


@inlined
def _nodes(frame: np.ndarray, row: int, step: float) -> tuple[Lanes, Lanes]:
    """One row of a grid."""
    a, b = (counting(0) - (GRID - 1) / 2) * step, (row - (GRID - 1) / 2) * step
    return a * frame[UX] + (frame[X] + b * frame[VX]), a * frame[UY] + (frame[Y] + b * frame[VY])
