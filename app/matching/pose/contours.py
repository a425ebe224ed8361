"""A page's edges octave by octave, and poses between two pages' octaves."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.pose.edges import EDGE, edges_of
from app.matching.pose.element_pairs import SortedFrames
from app.runtime.kernel import helper, inner, int64, kernel
from app.shapes import Shapes
from app.shapes.potential.edge_maps import EMPTY, LEVEL, Box, Maps, draw_maps, lay_out

MAP_LEVELS = int64(3)
EVERY_POINT = int64(1 << 22)


class Contours(NamedTuple):
    """What kernels read of a page's `Shapes`."""

    size: tuple[int, int]
    coarsest: int
    points: np.ndarray
    lines: np.ndarray
    frames: np.ndarray
    descriptors: np.ndarray


class Query(NamedTuple):
    """Its octaves are unpacked and mapped once, and lie end to end."""

    contours: Contours
    frames: SortedFrames
    edges: np.ndarray
    edge_starts: np.ndarray
    cells: np.ndarray
    layouts: np.ndarray


class Octave(NamedTuple):
    """Coordinates are this octave's pixels."""

    number: int
    edges: np.ndarray
    box: Box


def contours_of(page: Shapes) -> Contours:
    coarsest = len(page.octave_starts) - 2
    return Contours(page.size, coarsest, page.points, page.lines, page.frames, page.descriptors)


def query_of(page: Shapes) -> Query:
    contours = contours_of(page)
    return Query(contours, SortedFrames.of(page.frames), *_mapped_octaves(contours))


@kernel
def _mapped_octaves(page: Contours) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    octaves = [unpacked(page, number) for number in range(page.coarsest + 1)]
    starts, layouts = (
        np.zeros(len(octaves) + 1, np.int64),
        np.empty((len(octaves), MAP_LEVELS), LEVEL),
    )
    edges, cell_count = np.empty(len(page.points), EDGE), 0
    for number, own, box in octaves:
        starts[number + 1] = starts[number] + len(own)
        for index in range(len(own)):
            edges[starts[number] + index] = own[index]
        cell_count = lay_out(layouts[number], box, cell_count)
    cells = np.full(cell_count, EMPTY, np.int32)
    for number, own, box in octaves:
        draw_maps(own, box, (cells, layouts[number]))
    return edges, starts, cells, layouts


@kernel
def unpacked(page: Contours, number: int) -> Octave:
    box = box_of(page, number)
    edges = edges_of(page.points, page.lines, number, box, EVERY_POINT)
    return Octave(number, edges, box)


@inner
def octave_of(query: Query, number: int) -> tuple[Octave, Maps]:
    edges = query.edges[query.edge_starts[number] : query.edge_starts[number + 1]]
    octave = Octave(number, edges, box_of(query.contours, number))
    return octave, (query.cells, query.layouts[number])


@helper
def box_of(page: Contours, octave: int) -> Box:
    return 0.0, 0.0, (page.size[0] - 1) / (1 << octave), (page.size[1] - 1) / (1 << octave)


@helper
def alike_octaves(
    zoom: float, query: Contours, stored: Contours, shrink: float
) -> tuple[int, int, int]:
    """The finest two octaves that show the same detail when the query is `zoom` times larger.

    Then how many octaves coarser both must be for the query to shrink by `shrink` or more.
    """
    apart = math.log2(zoom)
    seen = min(max(0, int(0.35 + apart)), query.coarsest)
    kept = min(max(0, int(0.35 - apart)), stored.coarsest)
    coarser = min(
        math.ceil(math.log2(shrink)) - seen, query.coarsest - seen, stored.coarsest - kept
    )
    return seen, kept, max(coarser, 0)
