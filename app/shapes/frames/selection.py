"""Which frames become elements, when an image offers more than its budget."""

import math

import numpy as np

from app.runtime.kernel import brief, helper, kernel
from app.runtime.lanes import LANES, bits, counting, load, lowest_bit
from app.shapes.frames.rows import CONTRAST, KIND, UX, UY, VX, VY, X, Y
from app.shapes.layers import Layer

MIN_UNIT_PX = 9.0  # in the frame's own octave; a smaller one is mostly blur
BEST_UNIT_PX = 32.0  # a larger frame is no steadier
MAX_UNIT_PX = 130.0  # and beyond this a coarser octave reads it better
TWIN = 0.1  # frames this close, in their own units, are one
TILE_PX = 64.0
# Merit is a logarithm: these are the powers of contrast, size and a tile's crowd, then bonuses.
CONTRAST_POWER, SIZE_POWER, CROWDING = 0.6, 0.5, 0.35
INK_BONUS = 0.6
KIND_BONUS = np.array([-0.6, 0.2, -0.3, 0.0, 0.3, -0.3, 0.3])  # in the order of the kinds of frame


def select(layers: list[Layer], size: tuple[int, int], budget: int) -> list[np.ndarray]:
    """The best frames of each layer, `budget` in all."""
    frames = np.concatenate([layer.frames for layer in layers])
    kinds = np.array([(len(layer.frames), layer.octave, layer.is_ink) for layer in layers])
    octaves, units, merit = _merits(frames, kinds)
    order = np.argsort(-merit)[: np.count_nonzero(units >= MIN_UNIT_PX)]
    merit = _thin(frames, octaves, units, merit, order, size)
    best = np.argsort(-merit)[:budget]
    chosen = np.sort(order[best[np.isfinite(merit[best])]])
    return np.split(frames[chosen], np.searchsorted(chosen, np.cumsum(kinds[:-1, 0])))


@brief
def _merits(frames: np.ndarray, layers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's octave, unit and merit. A layer is its count, its octave, and is it ink."""
    octaves, units = np.empty(len(frames), np.int64), np.empty(len(frames), np.float32)
    merit, end = np.full(len(frames), -np.inf), 0
    for count, octave, is_ink in layers:
        end += count
        for index in range(end - count, end):
            frame = frames[index]
            unit = math.sqrt(abs(frame[UX] * frame[VY] - frame[UY] * frame[VX]))
            octaves[index], units[index] = octave, unit
            if unit >= MIN_UNIT_PX:
                merit[index] = CONTRAST_POWER * math.log(frame[CONTRAST] + 1)
                merit[index] += SIZE_POWER * math.log(min(unit, BEST_UNIT_PX) + 1)
                merit[index] += KIND_BONUS[int(frame[KIND])] + INK_BONUS * is_ink
                merit[index] -= 0.5 * (unit > MAX_UNIT_PX)
    return octaves, units, merit


@kernel
def _thin(
    frames: np.ndarray,
    octaves: np.ndarray,
    units: np.ndarray,
    merit: np.ndarray,
    order: np.ndarray,
    size: tuple[int, int],
) -> np.ndarray:
    """Merit along `order`: -inf for a repeat of a better frame, and less in a crowded tile."""
    columns, rows = int(size[0] / TILE_PX) + 1, int(size[1] / TILE_PX) + 1
    tiles, starts = np.empty(len(order), np.int64), np.zeros(columns * rows + 1, np.int64)
    for rank, index in enumerate(order):
        per_px = (1 << octaves[index]) / TILE_PX
        column = min(max(int(frames[index, X] * per_px), 0), columns - 1)
        tiles[rank] = min(max(int(frames[index, Y] * per_px), 0), rows - 1) * columns + column
        starts[tiles[rank] + 1] += 1
    starts = np.cumsum(starts)
    # The frames that a tile has kept lie side by side, from its start to its end.
    ends, kept = starts.copy(), np.empty(len(order), np.int64)
    xs, ys = np.zeros((2, len(order) + LANES), np.float32)
    thinned = np.full(len(order), -np.inf)
    for rank, index in enumerate(order):
        zoom, start, end = 1 << octaves[index], starts[tiles[rank]], ends[tiles[rank]]
        x, y, tolerance = (
            frames[index, X] * zoom,
            frames[index, Y] * zoom,
            TWIN * units[index] * zoom,
        )
        is_repeat = False
        for first in range(start, end, LANES):
            dx, dy = load(xs, first) - x, load(ys, first) - y
            near = bits((dx * dx + dy * dy < tolerance**2) & (counting(first) < end))
            while near and not is_repeat:
                other, near = kept[first + lowest_bit(near)], near & near - 1
                is_repeat = _gap(frames, octaves, index, other) < tolerance**2
        if not is_repeat:
            kept[end], xs[end], ys[end], ends[tiles[rank]] = index, x, y, end + 1
            thinned[rank] = merit[index] - CROWDING * math.log(end + 1 - start)
    return thinned


@helper
def _gap(frames: np.ndarray, octaves: np.ndarray, one: int, other: int) -> float:
    """Squared, in working pixels, with x either way round."""
    if abs(octaves[other] - octaves[one]) > 1:
        return np.inf
    zoom, other_zoom = 1 << octaves[one], 1 << octaves[other]
    gap = same = opposite = 0.0
    for axis in range(2):
        gap += (frames[other, X + axis] * other_zoom - frames[one, X + axis] * zoom) ** 2
        gap += (frames[other, VX + axis] * other_zoom - frames[one, VX + axis] * zoom) ** 2 / 2
        mine, theirs = frames[one, UX + axis] * zoom, frames[other, UX + axis] * other_zoom
        same, opposite = same + (mine - theirs) ** 2, opposite + (mine + theirs) ** 2
    return gap + min(same, opposite) / 2
