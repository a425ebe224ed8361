"""The shape codes of Musé et al. (sections 3.1 and 3.3), derived on demand from the curves.

A code samples an element's line evenly, in the element's frame, on both sides of the point where
the frame's y axis cuts it. It runs the way the x axis points, so it ignores polarity and mirrors.
Each piece of it, set on its own chord, is a feature; the ends of the pieces are the last one.
"""

import math
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import helper, kernel
from app.shapes.record import STEPS_PER_PX, Shapes

POINTS_PER_PIECE = 9
PIECE_SIZE = 2 * (POINTS_PER_PIECE - 1)  # numbers in its feature: the first point is the origin
END_SIZE = 4  # numbers that a piece adds to the last feature
STEPS_PER_UNIT = 2048
_MAX_STEPS = 16000.0  # so that any difference fits 16 bits


class Form(NamedTuple):
    """A kind of code, and what a line needs to have one."""

    name: str
    pieces: int  # each one frame unit long, if the line allows
    min_length: float  # in frame units
    min_counter_turn: float  # rad that the tangent must turn each way

    @property
    def points(self) -> int:
        return self.pieces * POINTS_PER_PIECE


LONG = Form("long", 5, 5.0, 0.0)
# The paper encodes only "non-convex enough" curves, which three units alone do not ensure.
SHORT = Form("short", 3, 3.0, 1.0)
# For the rest: as far as the line goes, and a closed one once round.
PLAIN = Form("plain", 3, 1.0, 0.0)


class Codes(NamedTuple):
    """One row for each element asked. A row means nothing unless that code exists."""

    exists: np.ndarray  # (n,) bool
    curves: np.ndarray  # (n, points, 2), in the pixels of the page
    features: np.ndarray  # (n, numbers) int16, as `code_features` gives them


def encode(shapes: Shapes, elements: np.ndarray, flips: np.ndarray, form: Form) -> Codes:
    """`elements` and `flips` are int64; a flip of 1 reverses the frame's x axis."""
    exists, normalised, curves = _sample(
        shapes.points,
        shapes.lines,
        shapes.anchors,
        shapes.frames,
        shapes.to_page,
        elements,
        flips,
        form.pieces,
        form.min_length,
        form.min_counter_turn,
    )
    return Codes(exists, curves, code_features(normalised))


@kernel
def code_features(codes: np.ndarray) -> np.ndarray:
    """From (n, points, 2) in frame units to rows of pieces, then ends, in `STEPS_PER_UNIT`."""
    pieces = codes.shape[1] // POINTS_PER_PIECE
    features = np.empty((len(codes), pieces * (PIECE_SIZE + END_SIZE)), np.int16)
    row = np.empty(features.shape[1])
    for index, code in enumerate(codes):
        for piece in range(pieces):
            first, last = piece * POINTS_PER_PIECE, (piece + 1) * POINTS_PER_PIECE - 1
            dx, dy = code[last, 0] - code[first, 0], code[last, 1] - code[first, 1]
            chord = math.sqrt(dx * dx + dy * dy)
            dx, dy = (dx / chord, dy / chord) if chord > 0 else (1.0, 0.0)
            at = piece * PIECE_SIZE
            for point in range(first + 1, last + 1):
                x, y = code[point, 0] - code[first, 0], code[point, 1] - code[first, 1]
                row[at], row[at + 1] = x * dx + y * dy, y * dx - x * dy
                at += 2
            at = pieces * PIECE_SIZE + piece * END_SIZE
            for axis in range(2):
                row[at + axis], row[at + 2 + axis] = code[first, axis], code[last, axis]
        for at in range(len(row)):
            steps = min(max(row[at] * STEPS_PER_UNIT, -_MAX_STEPS), _MAX_STEPS)
            features[index, at] = np.rint(steps)
    return features


@kernel
def _sample(
    points: np.ndarray,
    lines: np.ndarray,
    anchors: np.ndarray,
    frames: np.ndarray,
    to_page: np.ndarray,
    elements: np.ndarray,
    flips: np.ndarray,
    pieces: int,
    min_length: float,
    min_counter_turn: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = pieces * POINTS_PER_PIECE
    exists = np.zeros(len(elements), np.bool_)
    codes, curves = np.zeros((len(elements), size, 2)), np.zeros((len(elements), size, 2))
    longest = 0
    for element in elements:
        longest = max(
            longest, lines[anchors[element].line].end - lines[anchors[element].line].start
        )
    trails = np.empty((2, longest + 2, 3))
    to_frame = np.empty((2, 3))
    for row, element in enumerate(elements):
        own = lines[anchors[element].line]
        start, end, closed, octave = own.start, own.end, own.is_closed, own.octave
        line = points[start:end]
        x, y, ux, uy, vx, vy = frames[element]
        if flips[row]:
            ux, uy = -ux, -uy
        _invert(x, y, ux, uy, vx, vy, (1 << octave) / STEPS_PER_PX, to_frame)
        before, after = _axis_crossing(line, closed, anchors[element].middle - start, to_frame)
        if before == after:
            continue
        # A lap of a closed line tells whether the two halves of the code would overlap.
        limit = float(pieces) if closed else pieces / 2
        behind = _follow(line, closed, after, before, to_frame, limit, trails[0])
        ahead = _follow(line, closed, before, after, to_frame, limit, trails[1])
        length = min(min(behind, ahead) * (1 if closed else 2), pieces)
        if length < min_length:
            continue
        _resample(trails[0], length / (size - 1), -1, codes[row])
        _resample(trails[1], length / (size - 1), 1, codes[row])
        exists[row] = min_counter_turn == 0 or _counter_turn(codes[row]) >= min_counter_turn
        for point in range(size):
            a, b = codes[row, point, 0], codes[row, point, 1]
            curves[row, point, 0] = (x + a * ux + b * vx) * to_page[0, 0] + to_page[0, 2]
            curves[row, point, 1] = (y + a * uy + b * vy) * to_page[1, 1] + to_page[1, 2]
    return exists, codes, curves


@kernel
def _invert(
    x: float, y: float, ux: float, uy: float, vx: float, vy: float, zoom: float, out: np.ndarray
) -> None:
    """The map into a frame, from coordinates that `zoom` turns into working pixels."""
    inverse = 1.0 / (ux * vy - uy * vx)
    out[0, 0], out[0, 1] = zoom * vy * inverse, -zoom * vx * inverse
    out[1, 0], out[1, 1] = -zoom * uy * inverse, zoom * ux * inverse
    out[0, 2], out[1, 2] = (y * vx - x * vy) * inverse, (x * uy - y * ux) * inverse


@helper
def _coordinate(line: np.ndarray, index: int, axis: np.ndarray) -> float:
    x, y = line[index].x, line[index].y
    return axis[0] * x + axis[1] * y + axis[2]


@kernel
def _axis_crossing(
    line: np.ndarray, closed: bool, middle: int, to_frame: np.ndarray
) -> tuple[int, int]:
    """The neighbours nearest `middle` that have x < 0 and x ≥ 0; twice the same if none do."""
    count = len(line)
    for offset in range(count):
        for first in (middle - 1 - offset, middle + offset):
            if closed or 0 <= first < count - 1:
                one, other = first % count, (first + 1) % count
                is_left = _coordinate(line, one, to_frame[0]) < 0
                if is_left != (_coordinate(line, other, to_frame[0]) < 0):
                    return (one, other) if is_left else (other, one)
    return middle, middle


@kernel
def _follow(
    line: np.ndarray,
    closed: bool,
    behind: int,
    index: int,
    to_frame: np.ndarray,
    limit: float,
    trail: np.ndarray,
) -> float:
    """Walk from the y axis, between two neighbours, through `index` and on for one lap at most.

    Rows of `trail` get x, y and the length so far. Returns the length walked.
    """
    count = len(line)
    step = 1 if index == (behind + 1) % count else -1
    x, y = _coordinate(line, behind, to_frame[0]), _coordinate(line, behind, to_frame[1])
    share = x / (x - _coordinate(line, index, to_frame[0]))
    y += share * (_coordinate(line, index, to_frame[1]) - y)
    trail[0, 0], trail[0, 1], trail[0, 2] = 0.0, y, 0.0
    length = 0.0
    for row in range(1, count + 2):
        if row > count:
            x, y = trail[0, 0], trail[0, 1]
        else:
            x, y = _coordinate(line, index, to_frame[0]), _coordinate(line, index, to_frame[1])
        length += math.sqrt((x - trail[row - 1, 0]) ** 2 + (y - trail[row - 1, 1]) ** 2)
        trail[row, 0], trail[row, 1], trail[row, 2] = x, y, length
        index += step
        if not 0 <= index < count:
            if not closed:
                break
            index -= step * count
        if length >= limit:
            break
    return length


@kernel
def _resample(trail: np.ndarray, spacing: float, step: int, code: np.ndarray) -> None:
    """Fill one half of the code, from its middle point outwards."""
    middle, row = len(code) // 2, 1
    for rank in range(middle + 1):
        length = rank * spacing
        while trail[row, 2] < length - 1e-9:  # rounding must not carry the last point past the end
            row += 1
        share = (length - trail[row - 1, 2]) / max(trail[row, 2] - trail[row - 1, 2], 1e-9)
        for axis in range(2):
            behind = trail[row - 1, axis]
            code[middle + step * rank, axis] = behind + share * (trail[row, axis] - behind)


@kernel
def _counter_turn(code: np.ndarray) -> float:
    """The lesser of the tangent's largest turn to the left and its largest to the right."""
    heading = lowest = highest = left = right = 0.0
    for point in range(1, len(code) - 1):
        ax, ay = code[point, 0] - code[point - 1, 0], code[point, 1] - code[point - 1, 1]
        bx, by = code[point + 1, 0] - code[point, 0], code[point + 1, 1] - code[point, 1]
        heading += math.atan2(ax * by - ay * bx, ax * bx + ay * by)
        lowest, highest = min(lowest, heading), max(highest, heading)
        left, right = max(left, highest - heading), max(right, heading - lowest)
    return min(left, right)
