"""From pixels to `Shapes`."""

import sys
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import brief
from app.runtime.sharing import occupying_a_core, run_all
from app.shapes import record
from app.shapes.figure import NO_FIGURE, with_figure
from app.shapes.frames.rows import KIND, LINE, MIDDLE
from app.shapes.frames.selection import select
from app.shapes.layers import budgeted_area, find_layers
from app.shapes.lines.pyramid import octaves, working_pixels
from app.shapes.potential import descriptors
from app.shapes.potential.edge_potential import EdgeField, read_potential
from app.shapes.record import ANCHOR, MAX_QUERY_ELEMENTS, POINT, STEPS_PER_PX, Shapes, Window

# The first pixels of a page get more elements: a small picture has only small details.
PIXELS_PER_ELEMENT, FIRST_ELEMENTS = 560, 300
QUERY_SHARE = 1.6
ELEMENTS_A_SHARE = 256  # described at a time, which keeps their potentials in the cache
MIN_ELEMENTS_TO_SHARE = 64  # between two cores


class Elements(NamedTuple):
    """An image's lines and frames."""

    size: tuple[int, int]
    margin: int
    frames: np.ndarray
    anchors: np.ndarray
    lines: np.ndarray
    octave_starts: np.ndarray
    points: np.ndarray
    fields: list[tuple[EdgeField, np.ndarray]]  # each layer's, with its frames

    def potential(self, first: int = 0, end: int = sys.maxsize) -> np.ndarray:
        """In those frames, before it is embedded."""
        parts: list[np.ndarray] = []
        for field, frames in self.fields:
            own = frames[max(first, 0) : max(end, 0)]
            if len(own) or not parts:
                parts.append(read_potential(field, own))
            first, end = first - len(frames), end - len(frames)
        return np.concatenate(parts)


@occupying_a_core()
def extract(pixels: np.ndarray, window: Window, as_query: bool = False) -> Shapes:
    """`pixels`, (h, w) or (h, w, 3) RGB uint8, show `window` at any resolution.

    A query gets its figure from `with_figure`, since most searches need none.
    """
    found = find_elements(pixels, as_query)
    size, margin, frames, anchors, lines, octave_starts, points, _ = found
    shares = 1 + len(frames) // ELEMENTS_A_SHARE
    shares += as_query and shares % 2 and len(frames) >= MIN_ELEMENTS_TO_SHARE
    bounds = [len(frames) * share // shares for share in range(shares + 1)]
    tasks = [partial(_describe, found, *share) for share in pairwise(bounds)]
    vectors, is_flipped = map(np.concatenate, zip(*run_all(tasks, shared=as_query), strict=True))
    frames[is_flipped, 2:4] *= -1
    arrays = [frames, anchors, lines, octave_starts, points, vectors, *NO_FIGURE]
    for array in arrays:
        array.flags.writeable = False  # as in a blob, so that kernels compile once
    shapes = Shapes(Window(*map(float, window)), size, margin, *arrays)
    return shapes if as_query else with_figure(shapes)


def _describe(found: Elements, first: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    return descriptors.describe(found.potential(first, end))


def find_elements(pixels: np.ndarray, as_query: bool = False) -> Elements:
    pixels, margin = working_pixels(pixels)
    pyramid = octaves(pixels)
    height, width = pyramid[0].shape[1:]
    layers = find_layers(pyramid, as_query)
    budget = FIRST_ELEMENTS + budgeted_area(width * height, as_query) // PIXELS_PER_ELEMENT
    if as_query:
        budget = min(int(budget * QUERY_SHARE), MAX_QUERY_ELEMENTS)
    chosen = select(layers, (width, height), budget)

    element_count = sum(map(len, chosen))
    frames, anchors = np.empty((element_count, 6), np.float32), np.empty(element_count, ANCHOR)
    lines = np.empty(sum(len(layer.lines.closed) for layer in layers), record.LINE)
    points = np.empty(sum(len(layer.angles) for layer in layers), POINT)
    octave_starts = np.zeros(len(pyramid) + 1, np.int32)
    filled = 0, 0, 0
    for layer, own in zip(layers, chosen, strict=True):
        xy, _, starts, closed = layer.lines
        filled = _pack(
            layer.octave,
            xy,
            layer.contrast,
            layer.angles,
            starts,
            closed,
            own,
            filled,
            frames,
            anchors,
            lines,
            points,
        )
        octave_starts[layer.octave + 1] = filled[2]
    fields = [(layer.field, own) for layer, own in zip(layers, chosen, strict=True)]
    return Elements((width, height), margin, frames, anchors, lines, octave_starts, points, fields)


@brief
def _pack(
    octave: int,
    xy: np.ndarray,
    contrast: np.ndarray,
    angles: np.ndarray,
    starts: np.ndarray,
    closed: np.ndarray,
    chosen: np.ndarray,
    filled: tuple[int, int, int],
    frames: np.ndarray,
    anchors: np.ndarray,
    lines: np.ndarray,
    points: np.ndarray,
) -> tuple[int, int, int]:
    """Append one layer to the arrays of `Shapes`, of which `filled` rows are in use."""
    first_element, first_line, first_point = filled
    for index in range(len(chosen)):
        for column in range(6):
            frames[first_element + index, column] = chosen[index, column] * 2**octave
        anchor = anchors[first_element + index]
        anchor.line, anchor.middle = (
            first_line + chosen[index, LINE],
            first_point + chosen[index, MIDDLE],
        )
        anchor.kind = chosen[index, KIND]
    for index in range(len(closed)):
        line = lines[first_line + index]
        line.start, line.end = first_point + starts[index], first_point + starts[index + 1]
        line.is_closed, line.octave = closed[index], octave
    for index in range(len(xy)):
        point = points[first_point + index]
        point.x = int(xy[index, 0] * STEPS_PER_PX + 0.5)
        point.y = int(xy[index, 1] * STEPS_PER_PX + 0.5)
        point.angle, point.contrast = angles[index], min((contrast[index] + 1) // 2, 127)
    return first_element + len(chosen), first_line + len(closed), first_point + len(xy)
