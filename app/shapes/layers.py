"""The sets of lines in which elements are read: one for each octave, and one for each flat ink."""

from functools import partial
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import inner, int64, kernel
from app.runtime.sharing import run_all
from app.shapes.frames.curves import find_frames
from app.shapes.lines import inks
from app.shapes.lines.level_lines import MIN_CONTRAST, LevelLines, meaningful_boundaries
from app.shapes.lines.smoothing import SCALE_PX, STEPS, smooth
from app.shapes.potential.edge_potential import EdgeField, edge_field

PIXELS_PER_CROSSING = 8  # a layer's budget of line grows with its area
MIN_CROSSINGS = 6000
FULL_QUERY_AREA = 200_000  # pixels; beyond it, a query's budgets grow a third as fast
CLOSED_SHARE = 0.85  # with more of its contrast on closed lines, a picture is print, not a photo
INK_SHARE = 0.2  # of that budget
MIN_INK_CONTRAST = 40  # a gentler slope is shading, not the rim of a mark


class Layer(NamedTuple):
    """In the pixels of its octave."""

    octave: int
    is_ink: bool
    lines: LevelLines
    angles: np.ndarray
    frames: np.ndarray
    field: EdgeField
    contrast: np.ndarray  # as stored: 0 also where another layer of the octave has the edge


def find_layers(pyramid: list[np.ndarray], as_query: bool) -> list[Layer]:
    """In order of octave. Someone waits for a query, so a second core helps with it."""
    finest, budgets = pyramid[0], [_budget(planes, as_query) for planes in pyramid]

    def coarser() -> list[Layer]:
        return [_coarse_layer(n, pyramid[n], budgets[n]) for n in range(1, len(pyramid))]

    first = partial(_lines_and_inks, finest, budgets[0])
    (lines, colours), layers = run_all([first, coarser], shared=as_query)
    tasks = [partial(_ink_layer, finest, ink, int(INK_SHARE * budgets[0])) for ink in colours]
    main, *inked = run_all([partial(_layer, 0, finest, lines), *tasks], shared=as_query)
    for index, layer in enumerate(inked):
        contrast = inks.new_edges(layer.lines.xy, layer.contrast, layer.angles, *main.field[:3])
        inked[index] = layer._replace(is_ink=True, contrast=contrast)
    return [main, *inked, *layers]


def budgeted_area(area: int, as_query: bool) -> int:
    """A stored page must offer every detail; a large query is asked about its bolder ones."""
    return min(area, (area + 2 * FULL_QUERY_AREA) // 3) if as_query else area


def _budget(planes: np.ndarray, as_query: bool) -> int:
    return max(MIN_CROSSINGS, budgeted_area(planes[0].size, as_query) // PIXELS_PER_CROSSING)


# A whole step is one kernel: each return to Python means a wait for the GIL.


@kernel
def _lines_and_inks(planes: np.ndarray, budget: int) -> tuple[LevelLines, np.ndarray]:
    lines = _lines(planes, budget, int64(MIN_CONTRAST))
    if inks.closed_share(lines.contrast, lines.starts, lines.closed) > CLOSED_SHARE:
        return lines, np.zeros((0, 3), np.float32)
    return lines, inks.flat_inks(planes, lines.xy, lines.contrast)


@kernel
def _coarse_layer(octave: int, planes: np.ndarray, budget: int) -> Layer:
    return _layer(octave, planes, _lines(planes, budget, int64(MIN_CONTRAST)))


@kernel
def _ink_layer(planes: np.ndarray, ink: np.ndarray, budget: int) -> Layer:
    lines = _lines(inks.ink_plane(planes, ink), budget, int64(MIN_INK_CONTRAST))
    inks.measure_contrast(planes, lines.xy, lines.contrast)
    return _layer(int64(0), planes, lines)


@inner
def _lines(planes: np.ndarray, budget: int, min_contrast: int) -> LevelLines:
    return smooth(meaningful_boundaries(planes, budget, min_contrast), SCALE_PX, int64(STEPS))


@kernel
def _layer(octave: int, planes: np.ndarray, lines: LevelLines) -> Layer:
    frames, angles = find_frames(lines)
    field = edge_field(planes, lines, angles)
    return Layer(octave, False, lines, angles, frames, field, lines.contrast)
