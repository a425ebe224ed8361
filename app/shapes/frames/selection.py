"""Which frames become elements, when an image offers more than its budget."""

import math

import numpy as np

from app.runtime.kernel import kernel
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
    counts = [len(layer.frames) for layer in layers]
    frames = np.concatenate([layer.frames for layer in layers])
    octaves = np.repeat([layer.octave for layer in layers], counts)
    is_ink = np.repeat([layer.is_ink for layer in layers], counts)
    units = np.sqrt(np.abs(frames[:, UX] * frames[:, VY] - frames[:, UY] * frames[:, VX]))
    merit = CONTRAST_POWER * np.log(frames[:, CONTRAST] + 1) + SIZE_POWER * np.log(
        np.minimum(units, BEST_UNIT_PX) + 1
    )
    merit += KIND_BONUS[frames[:, KIND].astype(np.intp)] + INK_BONUS * is_ink
    merit[units > MAX_UNIT_PX] -= 0.5
    order = np.argsort(-merit)
    order = order[units[order] >= MIN_UNIT_PX]
    merit = _thin(frames, octaves, units, merit, order, size)
    best = np.argsort(-merit)[:budget]
    chosen = np.sort(order[best[np.isfinite(merit[best])]])
    return np.split(frames[chosen], np.searchsorted(chosen, np.cumsum(counts[:-1])))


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
    latest = np.full(columns * rows, -1)
    previous = np.empty(len(frames), np.int64)
    crowd = np.zeros(columns * rows)
    thinned = np.full(len(order), -np.inf)
    for rank, index in enumerate(order):
        zoom = 1 << octaves[index]
        x, y, tolerance = (
            frames[index, X] * zoom,
            frames[index, Y] * zoom,
            TWIN * units[index] * zoom,
        )
        column = min(max(int(x / TILE_PX), 0), columns - 1)
        tile = min(max(int(y / TILE_PX), 0), rows - 1) * columns + column
        other = latest[tile]
        while other >= 0:
            other_zoom = 1 << octaves[other]
            gap = (frames[other, X] * other_zoom - x) ** 2 + (
                frames[other, Y] * other_zoom - y
            ) ** 2
            if gap < tolerance**2 and abs(octaves[other] - octaves[index]) <= 1:
                same = opposite = 0.0
                for axis in range(2):
                    gap += (
                        frames[other, VX + axis] * other_zoom - frames[index, VX + axis] * zoom
                    ) ** 2 / 2
                    mine, theirs = (
                        frames[index, UX + axis] * zoom,
                        frames[other, UX + axis] * other_zoom,
                    )
                    same += (mine - theirs) ** 2
                    opposite += (mine + theirs) ** 2
                if gap + min(same, opposite) / 2 < tolerance**2:
                    break
            other = previous[other]
        if other < 0:
            previous[index], latest[tile] = latest[tile], index
            crowd[tile] += 1
            thinned[rank] = merit[index] - CROWDING * math.log(crowd[tile])
    return thinned
