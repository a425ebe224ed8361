"""Mignotte's edge potential, Φ = exp(-distance to the nearest edge / ρ), read in a frame.

Two grids, a fine and a coarse one, stand for his two scales. His directional term |cos β| becomes
the pair Φ cos 2β, Φ sin 2β, β being the edge's angle in the frame, which ignores polarity too.
"""

import math
from typing import NamedTuple

import numpy as np

from app.shapes.edge_maps import CELL_PX, EMPTY, POINT_MASK, nearest_edge_maps
from app.shapes.frame_rows import CONTRAST, LINE
from app.shapes.kernel import helper, int64, kernel
from app.shapes.level_lines import LevelLines
from app.shapes.smoothing import SPACING_PX

GRID = 8
HALF_SPANS = (0.5, 0.95)  # of the two grids, in frame units
RHO_STEPS = 0.6  # ρ, in steps of the grid
MAP_LEVELS = 4
SIDE_PX = 1.8  # from a line to where its two colours are read
FOREIGN_WEIGHT = 0.15  # of an edge that has the element's ink on neither side
INK_TOLERANCE = 0.5  # of the step across the element's own line
LEFT, RIGHT = 5, 8  # in an edge's row, the first of the colour on each side
TANGENTS = np.stack(
    [np.cos(np.arange(256) * np.pi / 128), np.sin(np.arange(256) * np.pi / 128)], axis=1
).astype(np.float32)


class EdgeField(NamedTuple):
    edges: np.ndarray  # x, y, tangent, contrast, then three planes' values on each side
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


@kernel
def _edges(
    planes: np.ndarray, xy: np.ndarray, contrast: np.ndarray, starts: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edge points with the colours on their two sides, and each line's ink.

    The ink is the colour of the more even side, followed by how far the other side is from it.
    """
    depth, height, width = planes.shape
    edges = np.zeros((len(xy), RIGHT + 3), np.float32)
    inks = np.zeros((len(starts) - 1, 5), np.float32)
    sums = np.empty((2, 4))
    count = 0
    for line in range(len(starts) - 1):
        sums[:] = 0
        step = 0.0
        for index in range(starts[line], starts[line + 1]):
            x, y = xy[index, 0], xy[index, 1]
            tx, ty = TANGENTS[angles[index], 0], TANGENTS[angles[index], 1]
            edges[count, 0], edges[count, 1], edges[count, 2], edges[count, 3] = x, y, tx, ty
            edges[count, 4] = contrast[index]
            for side in range(2):
                reach = SIDE_PX * (2 * side - 1)
                column = min(max(int(x - reach * ty + 0.5), 0), width - 1)
                row = min(max(int(y + reach * tx + 0.5), 0), height - 1)
                for plane in range(depth):
                    value = np.float32(planes[plane, row, column])
                    edges[count, (RIGHT if side else LEFT) + plane] = value
                    sums[side, plane] += value
                    sums[side, 3] += value * value
            for plane in range(depth):
                step += (edges[count, LEFT + plane] - edges[count, RIGHT + plane]) ** 2
            if edges[count, RIGHT] > edges[count, LEFT]:  # a line of chroma or ink runs either way
                angles[index] ^= 128
            count += contrast[index] > 0
        length = starts[line + 1] - starts[line]
        sums /= length
        for side in range(2):
            sums[side, 3] -= sums[side, 0] ** 2 + sums[side, 1] ** 2 + sums[side, 2] ** 2
        even = int(sums[1, 3] < sums[0, 3])
        inks[line, :3], inks[line, 3], inks[line, 4] = (
            sums[even, :3],
            step / length + 1,
            sums[even, 3],
        )
    return edges[:count], inks


@helper
def _slide(edges: np.ndarray, edge: int, x: float, y: float) -> int:
    """A coarse map knows one point in several: step along its curve towards the nearest."""
    dx, dy = x - edges[edge, 0], y - edges[edge, 1]
    steps = round((dx * edges[edge, 2] + dy * edges[edge, 3]) / SPACING_PX)
    other = min(max(edge + steps, 0), len(edges) - 1)
    is_nearer = (x - edges[other, 0]) ** 2 + (y - edges[other, 1]) ** 2 < dx * dx + dy * dy
    return other if is_nearer else edge


@kernel
def _read(
    edges: np.ndarray,
    cells: np.ndarray,
    layout: np.ndarray,
    inks: np.ndarray,
    frames: np.ndarray,
) -> np.ndarray:
    one, zero = np.float32(1), np.float32(0)
    potential = np.empty((len(frames), 2, 2, GRID * GRID), np.float32)
    nearest = np.zeros((5, GRID * GRID), np.float32)
    gap_x, gap_y, tangent_x, tangent_y, weight = (
        nearest[0],
        nearest[1],
        nearest[2],
        nearest[3],
        nearest[4],
    )
    for index in range(len(frames)):
        frame = frames[index]
        ux, uy, vx, vy = frame[2], frame[3], frame[4], frame[5]
        determinant = ux * vy - uy * vx
        # Context much weaker than the element's own line is likely to be clutter behind it.
        per_contrast = np.float32(1 / (0.7 * frame[CONTRAST] + 1))
        ink = inks[int(frame[LINE])]
        per_step = np.float32(1 / (INK_TOLERANCE**2 * ink[3] + 2 * ink[4]))
        for scale in range(2):
            step = 2 * HALF_SPANS[scale] / (GRID - 1)
            step_px = step * math.sqrt(abs(determinant))
            level = 0
            while level < len(layout) - 1 and 2.6 * CELL_PX * 2**level < step_px:
                level += 1
            start, columns, rows = (
                int(layout[level, 0]),
                int(layout[level, 1]),
                int(layout[level, 2]),
            )
            density, origin_x, origin_y = layout[level, 3], layout[level, 4], layout[level, 5]
            for node in range(GRID * GRID):
                a, b = (node % GRID - (GRID - 1) / 2) * step, (node // GRID - (GRID - 1) / 2) * step
                x, y = frame[0] + a * ux + b * vx, frame[1] + a * uy + b * vy
                column = min(max(int(x * density + origin_x), 0), columns - 1)
                row = min(max(int(y * density + origin_y), 0), rows - 1)
                cell = cells[np.uint64(start + row * columns + column)]
                edge = np.uint64(cell & POINT_MASK if cell != EMPTY else 0)
                if level:
                    edge = np.uint64(_slide(edges, int64(edge), x, y))
                gap_x[node], gap_y[node] = edges[edge, 0] - x, edges[edge, 1] - y
                tangent_x[node], tangent_y[node] = edges[edge, 2], edges[edge, 3]
                share = min(one, edges[edge, 4] * per_contrast)
                left = (
                    (edges[edge, LEFT] - ink[0]) ** 2
                    + (edges[edge, LEFT + 1] - ink[1]) ** 2
                    + (edges[edge, LEFT + 2] - ink[2]) ** 2
                )
                right = (
                    (edges[edge, RIGHT] - ink[0]) ** 2
                    + (edges[edge, RIGHT + 1] - ink[1]) ** 2
                    + (edges[edge, RIGHT + 2] - ink[2]) ** 2
                )
                share *= min(
                    one,
                    max(np.float32(FOREIGN_WEIGHT), np.float32(1.2) - min(left, right) * per_step),
                )
                weight[node] = share if cell != EMPTY else zero
            # Each sample stands for a short segment of its curve.
            slack = np.float32(0.75 * SPACING_PX)
            per_rho = np.float32(1 / (RHO_STEPS * step * abs(determinant)))
            cosines, sines = potential[index, scale, 0], potential[index, scale, 1]
            for node in range(GRID * GRID):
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
    return potential.reshape(len(frames), 2, 2, GRID, GRID)
