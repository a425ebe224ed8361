"""Where in an overlay the two pictures agree beyond chance, and where each shows something else."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.pose.edges import bounds
from app.matching.pose.homographies import placed_frames
from app.runtime.kernel import brief, float64, helper, inner

PATCHES = 49  # about, over the overlap
# A patch counts from the first excess over a wrong pose, and fully at the last.
AGREEING, FAINTLY = (0.12, 0.4), (0.0, 0.2)
MIDDLE = 0.17  # its spread, as a share of the overlap's sides
CLOSE_ELEMENTS = 0.6  # squared, between the descriptors
BLUR = 4.0  # px²: even a straight line has some spread
DOUBT = 3  # so many elements may lie together by chance


class Extent(NamedTuple):
    """Shares of patches. A patch conflicts if both pictures have contour there, and it differs."""

    stored_shown: float  # of the picture's patches that agree, those out of view counted
    query_shown: float
    concord: float  # of those in which both have contour, that agree at least faintly
    covered: float  # of those in which either has contour, that agree
    middle: float  # that agree there
    worst_conflict: float  # in any three by three


@brief
def extent_of(sides: tuple[np.ndarray, np.ndarray], tallies: np.ndarray) -> Extent:
    votes, excess, inside = _patches(sides)
    _, rows, columns = votes.shape
    shown, voted = np.zeros(2), np.full(2, 1e-9)
    conflicts = np.zeros((rows + 2, columns + 2))  # of each three by three, by its last patch
    concord = shared = agreeing = either = middle = middle_agrees = 1e-9
    for row in range(rows):
        for column in range(columns):
            for side in range(2):
                voted[side] += votes[side, row, column]
                shown[side] += votes[side, row, column] * _ramp(excess[side, row, column], AGREEING)
            both = min(votes[0, row, column], votes[1, row, column])
            most = max(excess[0, row, column], excess[1, row, column])
            shared, concord = shared + both, concord + both * _ramp(most, FAINTLY)
            agrees = both * _ramp(most, AGREEING)
            agreeing, either = agreeing + agrees, either + votes[:, row, column].max()
            away = ((column + 0.5) / columns - 0.5) ** 2 + ((row + 0.5) / rows - 0.5) ** 2
            nearness = math.exp(-away / (2 * MIDDLE**2))
            middle, middle_agrees = middle + nearness, middle_agrees + nearness * agrees
            conflicts[row : row + 3, column : column + 3] += (both - agrees) / 9
    return Extent(
        tallies[0].in_view * inside[0] * shown[0] / voted[0],
        tallies[1].in_view * inside[1] * shown[1] / voted[1],
        concord / shared,
        agreeing / either,
        middle_agrees / middle,
        conflicts.max(),
    )


@inner
def _patches(sides: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By side, row and column: each patch's vote, and its excess of agreement over a wrong pose.

    They cover the stored side. Last comes the share of each side's contour that they hold.
    """
    left, top, right, bottom = bounds(sides[0]) if len(sides[0]) else (0.0, 0.0, 0.0, 0.0)
    width, height = right - left + 1, bottom - top + 1
    columns = min(max(round(math.sqrt(PATCHES * width / height)), 1), PATCHES)
    rows = max(round(PATCHES / columns), 1)
    present, excess = np.zeros((2, rows, columns)), np.zeros((2, rows, columns))
    inside = np.zeros(2)
    for side, arcs in enumerate(sides):
        held = everywhere = 1e-9
        for arc in arcs:
            x, y = (arc.x - left) / width, (arc.y - top) / height
            everywhere += arc.weight
            if -0.03 <= x <= 1.03 and -0.03 <= y <= 1.03:
                row, column = min(int(y * rows), rows - 1), min(int(x * columns), columns - 1)
                held += arc.weight
                present[side, row, column] += arc.weight
                excess[side, row, column] += arc.weight * (arc.agrees - arc.astray)
        inside[side] = held / everywhere
        for row in range(rows):
            for column in range(columns):
                own = present[side, row, column]
                excess[side, row, column] /= own + 1e-9
                # A patch with a little contour has a whole vote: a watermark gets just its area.
                present[side, row, column] = math.sqrt(min(own * rows * columns / (0.3 * held), 1))
    return present, excess, inside


@helper
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1)


@brief
def elements_span(frames: np.ndarray, distances: np.ndarray, arcs: np.ndarray) -> float:
    """ln of the share of the contour's spread that the paired elements take up.

    Round a watermark, two busy photos have arcs that agree by chance, but no elements. Close and
    small elements say most of a place.
    """
    contour, elements = np.full(6, 1e-9), np.full(6, 1e-9)
    for arc in arcs:
        _add_moments(contour, arc.x, arc.y, arc.weight)
    count, area = 0, 0.0
    for row, frame in enumerate(placed_frames(frames)):
        if distances[row] < CLOSE_ELEMENTS:
            weight = 1 / ((0.1 + distances[row]) * frame.size_px)
            _add_moments(elements, frame.x, frame.y, weight)
            count, area = count + 1, area + weight * frame.size_px**2
    within_a_frame = area / elements[0] / 12
    share = _spread(elements, BLUR + within_a_frame) / _spread(contour, BLUR)
    return min(math.log(share), 0) * count / (count + DOUBT)


@helper
def _add_moments(moments: np.ndarray, x: float, y: float, weight: float) -> None:
    x, y = float64(x), float64(y)
    for index, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
        moments[index] += weight * term


@helper
def _spread(moments: np.ndarray, blur: float) -> float:
    """The root of the covariance's determinant, once `blur` is added to each variance."""
    total, x, y, xx, xy, yy = moments
    x, y = x / total, y / total
    across, down = xx / total - x * x + blur, yy / total - y * y + blur
    return math.sqrt(across * down - (xy / total - x * y) ** 2)
