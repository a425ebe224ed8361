"""From pixels to `Shapes`."""

from functools import partial
from typing import NamedTuple

import numpy as np

from app.shapes import descriptors
from app.shapes.edge_potential import read_potential
from app.shapes.figure import describe_figure
from app.shapes.frame_rows import KIND, LINE, MIDDLE
from app.shapes.kernel import brief
from app.shapes.layers import budgeted_area, find_layers
from app.shapes.pyramid import octaves
from app.shapes.record import MAX_QUERY_ELEMENTS, STEPS_PER_PX, Shapes, Window
from app.shapes.selection import select
from app.shapes.sharing import occupying_a_core, run_all

PIXELS_PER_ELEMENT = 450
MIN_ELEMENTS = 250
QUERY_SHARE = 1.5


class Elements(NamedTuple):
    """An image's lines and frames, with the potential in each frame before it is projected."""

    size: tuple[int, int]
    frames: np.ndarray
    anchors: np.ndarray
    lines: np.ndarray
    octave_starts: np.ndarray
    points: np.ndarray
    potential: np.ndarray


@occupying_a_core()
def extract(pixels: np.ndarray, window: Window, as_query: bool = False) -> Shapes:
    """`pixels`, (h, w) or (h, w, 3) RGB uint8, show `window` at any resolution."""
    size, frames, anchors, lines, octave_starts, points, potential = find_elements(pixels, as_query)
    vectors, is_flipped = descriptors.project(potential)
    frames[is_flipped, 2:4] *= -1
    figure = describe_figure(points, lines, octave_starts)
    arrays = [frames, anchors, lines, octave_starts, points, vectors, *figure]
    for array in arrays:
        array.flags.writeable = False  # as in a blob, so that kernels compile once
    return Shapes(Window(*map(float, window)), size, *arrays)


def find_elements(pixels: np.ndarray, as_query: bool = False) -> Elements:
    pyramid = octaves(pixels)
    height, width = pyramid[0].shape[1:]
    layers = find_layers(pyramid, as_query)
    budget = max(MIN_ELEMENTS, budgeted_area(width * height, as_query) // PIXELS_PER_ELEMENT)
    if as_query:
        budget = min(int(budget * QUERY_SHARE), MAX_QUERY_ELEMENTS)
    chosen = select(layers, (width, height), budget)

    element_count = sum(map(len, chosen))
    frames, anchors = (
        np.empty((element_count, 6), np.float32),
        np.empty((element_count, 3), np.int32),
    )
    lines = np.empty((sum(len(layer.lines.closed) for layer in layers), 4), np.int32)
    points = np.empty((sum(len(layer.angles) for layer in layers), 3), np.int16)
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
    readings = [
        partial(read_potential, a.field, own) for a, own in zip(layers, chosen, strict=True)
    ]
    potential = np.concatenate(run_all(readings, shared=as_query))
    return Elements((width, height), frames, anchors, lines, octave_starts, points, potential)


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
        anchor[0], anchor[1] = first_line + chosen[index, LINE], first_point + chosen[index, MIDDLE]
        anchor[2] = chosen[index, KIND]
    for index in range(len(closed)):
        line = lines[first_line + index]
        line[0], line[1] = first_point + starts[index], first_point + starts[index + 1]
        line[2], line[3] = closed[index], octave
    for index in range(len(xy)):
        for axis in range(2):
            points[first_point + index, axis] = int(xy[index, axis] * STEPS_PER_PX + 0.5)
        points[first_point + index, 2] = min((contrast[index] + 1) // 2, 127) * 256 + angles[index]
    return first_element + len(chosen), first_line + len(closed), first_point + len(xy)
