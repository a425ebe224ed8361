"""Mignotte's edge potential, Φ = exp(-distance to the nearest edge / ρ), read in a frame.

Two grids, a fine and a coarse one, stand for his two scales. His directional term |cos β| becomes
the pair Φ cos 2β, Φ sin 2β, β being the edge's angle in the frame, which ignores polarity too.
The pair is read twice: of every edge, for marks of several colours, and of the edges that border
the element's own ink, for a mark among clutter.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from app.runtime.kernel import float32, helper, int32, kernel
from app.shapes.frames.rows import COLUMNS, CONTRAST, LINE, UX, UY, VX, VY, X, Y
from app.shapes.lines.level_lines import LevelLines
from app.shapes.lines.smoothing import SPACING_PX
from app.shapes.potential.edge_maps import CELL_PX, EMPTY, POINT_MASK, nearest_edge_maps

GRID = 8
NODES = GRID * GRID
HALF_SPANS = (0.5, 0.95)  # of the two grids, in frame units
RHO_STEPS = 0.6  # ρ, in steps of the grid
MAP_LEVELS = 4
SIDE_PX = 1.8  # from a line to where its two colours are read
CHANNELS = 4
BARE_MARGIN_PX = 8.0
INK_TOLERANCE = 0.5  # of the step across the element's own line
_PLACE = [(name, "f4") for name in ("x", "y", "along_x", "along_y", "contrast")]
SIDED_EDGE = np.dtype([*_PLACE, ("colours", "f4", (2, 3))], align=True)  # on its left and its right
# The colour of a line's more even side; the squared step to the other; its own variance.
INK = np.dtype([("colour", "f4", (3,)), ("step", "f4"), ("variance", "f4")], align=True)
TANGENTS = np.stack(
    [np.cos(np.arange(256) * np.pi / 128), np.sin(np.arange(256) * np.pi / 128)], axis=1
).astype(np.float32)
_DOWN, _ACROSS = np.indices((GRID, GRID), np.float32).reshape(2, NODES) - (GRID - 1) / 2


class EdgeField(NamedTuple):
    edges: np.ndarray
    cells: np.ndarray
    layout: np.ndarray
    inks: np.ndarray


def edge_field(planes: np.ndarray, lines: LevelLines, angles: np.ndarray) -> EdgeField:
    edges, inks = _edges(planes, lines.xy, lines.contrast, lines.starts, angles)
    box = (0.0, 0.0, float(planes.shape[2]), float(planes.shape[1]))
    return EdgeField(edges, *nearest_edge_maps(edges, box, MAP_LEVELS), inks)


def read_potential(field: EdgeField, frames: np.ndarray) -> np.ndarray:
    """(frames, scale, channel, row, column) float32."""
    return _read(*field, frames)


def read_bare_potential(xy: np.ndarray, along: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The first two channels, of edges that have neither contrast nor colour."""
    edges, rows = np.zeros(len(xy), SIDED_EDGE), np.zeros((len(frames), COLUMNS), np.float32)
    edges["x"], edges["y"], edges["along_x"], edges["along_y"], edges["contrast"] = (
        *xy.T,
        *along.T,
        1,
    )
    rows[:, :LINE] = frames
    left, top, right, bottom = np.r_[
        xy.min(axis=0) - BARE_MARGIN_PX, xy.max(axis=0) + BARE_MARGIN_PX
    ].tolist()
    maps = nearest_edge_maps(edges, (left, top, right, bottom), MAP_LEVELS)
    return _read(edges, *maps, np.ones(1, INK), rows)[:, :, :2]


@kernel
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
            for side in range(2):
                reach = SIDE_PX * (2 * side - 1)
                column = min(max(int(x - reach * ty + 0.5), 0), width - 1)
                row = min(max(int(y + reach * tx + 0.5), 0), height - 1)
                for plane in range(depth):
                    value = np.float32(planes[plane, row, column])
                    edge.colours[side, plane] = value
                    sums[side, plane] += value
                    sums[side, 3] += value * value
            for plane in range(depth):
                step += (edge.colours[0, plane] - edge.colours[1, plane]) ** 2
            if edge.colours[1, 0] > edge.colours[0, 0]:  # a line of chroma or ink runs either way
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


@helper
def _slide(edges: np.ndarray, edge: Any, x: float, y: float) -> int:
    """A coarse map knows one point in several: step along its curve towards the nearest."""
    dx, dy = x - edges[edge].x, y - edges[edge].y
    ahead = (dx * edges[edge].along_x + dy * edges[edge].along_y) * float32(1 / SPACING_PX)
    other = np.uint32(min(max(int32(edge) + int32(np.rint(ahead)), 0), len(edges) - 1))
    is_nearer = (x - edges[other].x) ** 2 + (y - edges[other].y) ** 2 < dx * dx + dy * dy
    return int32(edge) + (int32(other) - int32(edge)) * is_nearer


@kernel
def _read(
    edges: np.ndarray,
    cells: np.ndarray,
    layout: np.ndarray,
    inks: np.ndarray,
    frames: np.ndarray,
) -> np.ndarray:
    one, zero = np.float32(1), np.float32(0)
    potential = np.empty((len(frames), 2, CHANNELS, NODES), np.float32)
    xs, ys, gap_x, gap_y = np.zeros((4, NODES), np.float32)
    tangent_x, tangent_y, weight, kinship = np.zeros((4, NODES), np.float32)
    colours, nearest = np.zeros((6, NODES), np.float32), np.zeros(NODES, np.int32)
    for index in range(len(frames)):
        frame = frames[index]
        ux, uy, vx, vy = frame[UX], frame[UY], frame[VX], frame[VY]
        determinant = ux * vy - uy * vx
        # Context much weaker than the element's own line is likely to be clutter behind it.
        per_contrast = np.float32(1 / (0.7 * frame[CONTRAST] + 1))
        ink = inks[int(frame[LINE])]
        per_step = np.float32(1 / (INK_TOLERANCE**2 * ink.step + 2 * ink.variance))
        for scale in range(2):
            step = 2 * HALF_SPANS[scale] / (GRID - 1)
            step_px = step * math.sqrt(abs(determinant))
            level = 0
            while level < len(layout) - 1 and 2.6 * CELL_PX * 2**level < step_px:
                level += 1
            first, width, height, density, origin_x, origin_y = layout[level]
            start, columns, span = int32(first), int32(width), float32(step)
            per_px, left, top = float32(density), float32(origin_x), float32(origin_y)
            last_column, last_row = float32(width - 1), float32(height - 1)
            # The loops that gather are kept apart from those that compute, which then vectorise.
            for node in range(NODES):
                a, b = _ACROSS[node] * span, _DOWN[node] * span
                xs[node], ys[node] = frame[X] + a * ux + b * vx, frame[Y] + a * uy + b * vy
                column = int32(min(max(xs[node] * per_px + left, zero), last_column))
                row = int32(min(max(ys[node] * per_px + top, zero), last_row))
                nearest[node] = start + row * columns + column
            for node in range(NODES):
                cell = cells[np.uint32(nearest[node])]
                nearest[node], weight[node] = (cell & POINT_MASK) * (cell != EMPTY), cell != EMPTY
            for node in range(NODES if level else 0):
                nearest[node] = _slide(edges, np.uint32(nearest[node]), xs[node], ys[node])
            for node in range(NODES):
                edge = edges[np.uint32(nearest[node])]
                gap_x[node], gap_y[node] = edge.x - xs[node], edge.y - ys[node]
                tangent_x[node], tangent_y[node] = edge.along_x, edge.along_y
                weight[node] *= min(one, edge.contrast * per_contrast)
                for side in range(2):
                    for plane in range(3):
                        colours[3 * side + plane, node] = edge.colours[side, plane]
            luma, red, blue = ink.colour[0], ink.colour[1], ink.colour[2]
            for node in range(NODES):
                on_left = (colours[0, node] - luma) ** 2 + (colours[1, node] - red) ** 2
                on_right = (colours[3, node] - luma) ** 2 + (colours[4, node] - red) ** 2
                least = min(
                    on_left + (colours[2, node] - blue) ** 2,
                    on_right + (colours[5, node] - blue) ** 2,
                )
                kinship[node] = min(one, max(zero, np.float32(1.2) - least * per_step))
            # Each sample stands for a short segment of its curve.
            slack = np.float32(0.75 * SPACING_PX)
            per_rho = np.float32(1 / (RHO_STEPS * step * abs(determinant)))
            cosines, sines = potential[index, scale, 0], potential[index, scale, 1]
            for node in range(NODES):
                tx, ty = tangent_x[node], tangent_y[node]
                slide = min(max(gap_x[node] * tx + gap_y[node] * ty, -slack), slack)
                dx, dy = gap_x[node] - slide * tx, gap_y[node] - slide * ty
                a, b = dx * vy - dy * vx, dy * ux - dx * uy
                fall = max(zero, one - np.sqrt(a * a + b * b) * per_rho / np.float32(8))
                fall *= fall
                fall *= fall  # (1 - x/8)^8 stands for exp(-x), and vectorises
                a, b = tx * vy - ty * vx, ty * ux - tx * uy
                phi = weight[node] * fall * fall / (a * a + b * b)
                cosines[node], sines[node] = phi * (a * a - b * b), phi * np.float32(2) * a * b
            for node in range(NODES):
                potential[index, scale, 2, node] = kinship[node] * cosines[node]
                potential[index, scale, 3, node] = kinship[node] * sines[node]
    return potential.reshape(len(frames), 2, CHANNELS, GRID, GRID)
