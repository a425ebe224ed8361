"""Affine smoothing, ∂C/∂t = κ^(1/3) N (Sapiro and Tannenbaum; Alvarez et al.), on even samples."""

import math

import numpy as np

from app.runtime.kernel import inner, kernel
from app.shapes.lines.level_lines import LevelLines

SPACING_PX = 2.0
SCALE_PX = 0.8  # the radius of the disc that would just vanish
STEPS = 3
_STABLE_WEIGHT = 1 / 3  # an explicit step that pulls harder would zigzag


@kernel
def smooth(lines: LevelLines, scale_px: float = SCALE_PX, steps: int = STEPS) -> LevelLines:
    """Resample about `SPACING_PX` apart, then run the flow up to t = (3/4) scale^(4/3)."""
    xy, contrast, starts = _resample(
        lines.xy, lines.contrast, lines.starts, lines.closed, SPACING_PX
    )
    _flow(xy, starts, lines.closed, 0.75 * scale_px ** (4 / 3) / steps, steps)
    return LevelLines(xy, contrast, starts, lines.closed)


@inner
def _resample(
    xy: np.ndarray, contrast: np.ndarray, starts: np.ndarray, closed: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lengths = np.zeros(len(xy), np.float32)  # of the segment that leaves each point
    for index in range(len(xy) - 1):
        dx, dy = xy[index + 1, 0] - xy[index, 0], xy[index + 1, 1] - xy[index, 1]
        lengths[index] = math.sqrt(dx * dx + dy * dy)
    new_starts = np.zeros(len(starts), np.int32)
    perimeters = np.empty(len(closed))
    for line in range(len(closed)):
        first, last = starts[line], starts[line + 1] - 1
        gap = math.hypot(xy[first, 0] - xy[last, 0], xy[first, 1] - xy[last, 1])
        lengths[last] = gap if closed[line] else 0
        perimeters[line] = lengths[first : last + 1].sum()
        new_starts[line + 1] = new_starts[line] + max(5, round(perimeters[line] / spacing))
    new_xy = np.empty((new_starts[-1], 2), np.float32)
    new_contrast = np.empty(new_starts[-1], np.uint8)
    for line in range(len(closed)):
        count = new_starts[line + 1] - new_starts[line]
        step = perimeters[line] / (count if closed[line] else count - 1)
        at, last, beyond = starts[line], starts[line + 1] - 1, 0.0
        for index in range(new_starts[line], new_starts[line + 1]):
            while at < last and beyond >= lengths[at]:
                beyond -= lengths[at]
                at += 1
            following = at + 1 if at < last else starts[line]
            share = beyond / lengths[at] if lengths[at] > 0 else 0.0
            for axis in range(2):
                new_xy[index, axis] = xy[at, axis] + share * (xy[following, axis] - xy[at, axis])
            new_contrast[index] = contrast[at]
            beyond += step
    return new_xy, new_contrast, new_starts


@inner
def _flow(xy: np.ndarray, starts: np.ndarray, closed: np.ndarray, dt: float, steps: int) -> None:
    """On samples δ apart, the second difference is κ δ² N. The ends of an open line stay."""
    count = len(xy)
    pull = np.zeros((3, count), np.float32)
    pull_x, pull_y, spacing2 = pull[0], pull[1], pull[2]
    for _ in range(steps):
        for line in range(len(closed)):
            first, last = starts[line], starts[line + 1] - 1
            inset = 0 if closed[line] else 1
            for index in range(first + inset, last + 1 - inset):
                before = index - 1 if index > first else last
                after = index + 1 if index < last else first
                back_x, back_y = xy[before, 0] - xy[index, 0], xy[before, 1] - xy[index, 1]
                on_x, on_y = xy[after, 0] - xy[index, 0], xy[after, 1] - xy[index, 1]
                pull_x[index], pull_y[index] = back_x + on_x, back_y + on_y
                spacing2[index] = (back_x**2 + back_y**2 + on_x**2 + on_y**2) / 2
        for index in range(count):
            # weight = dt / (κ^(2/3) δ²), and 1/3 = 1/4 + 1/16 + ...: square roots vectorise.
            root = (pull_x[index] ** 2 + pull_y[index] ** 2) * spacing2[index] + np.float32(1e-12)
            cube_root = np.float32(1)
            for _ in range(4):
                root = np.sqrt(np.sqrt(root))
                cube_root *= root
            weight = min(np.float32(dt) / cube_root, np.float32(_STABLE_WEIGHT))
            pull_x[index] *= weight
            pull_y[index] *= weight
        for index in range(count):
            xy[index, 0] += pull_x[index]
            xy[index, 1] += pull_y[index]
