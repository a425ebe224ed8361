"""The sets of lines in which elements are read: one for each octave, and one for each flat ink."""

from functools import partial
from typing import NamedTuple

import numpy as np

from app.runtime.sharing import run_all
from app.shapes.frames.curves import find_frames
from app.shapes.lines import inks
from app.shapes.lines.level_lines import LevelLines, meaningful_boundaries
from app.shapes.lines.smoothing import smooth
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
    finest = pyramid[0]

    def coarser() -> list[Layer]:
        return [
            _layer(octave, planes, _lines(planes, as_query))
            for octave, planes in enumerate(pyramid)
            if octave
        ]

    def lines_and_inks() -> tuple[LevelLines, np.ndarray]:
        lines = _lines(finest, as_query)
        is_print = inks.closed_share(lines.contrast, lines.starts, lines.closed) > CLOSED_SHARE
        return lines, np.zeros(0) if is_print else inks.flat_inks(finest, lines.xy, lines.contrast)

    (lines, colours), layers = run_all([lines_and_inks, coarser], shared=as_query)
    tasks = [partial(_ink_layer, finest, ink, as_query) for ink in colours]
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


def _lines(planes: np.ndarray, as_query: bool) -> LevelLines:
    return smooth(meaningful_boundaries(planes, _budget(planes, as_query)))


def _ink_layer(planes: np.ndarray, ink: np.ndarray, as_query: bool) -> Layer:
    distances, budget = inks.ink_plane(planes, ink), int(INK_SHARE * _budget(planes, as_query))
    lines = smooth(meaningful_boundaries(distances, budget, MIN_INK_CONTRAST))
    inks.measure_contrast(planes, lines.xy, lines.contrast)
    return _layer(0, planes, lines)


def _layer(octave: int, planes: np.ndarray, lines: LevelLines) -> Layer:
    frames, angles = find_frames(lines)
    return Layer(
        octave, False, lines, angles, frames, edge_field(planes, lines, angles), lines.contrast
    )
