"""A large page in about a third of its bytes.

The places of its points are kept exactly, and their tangents follow from them. Contrasts, frames
and descriptors are rounded, by far less than two sightings of one thing differ.
"""

from collections.abc import Mapping

import imagecodecs
import numpy as np

from app.runtime.kernel import helper, int32, kernel
from app.shapes.frames.curves import as_byte, neighbours_of, quick_angle

FRAME = np.dtype([("centre", "i2", (2,)), ("axes", "f2", (4,))])
CENTRE_STEPS_PER_PX = 8
DESCRIPTOR_STEP = 5
CONTRASTS = np.array([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 35, 46, 60, 78, 100, 127])
CONTRAST_SLACK = 0.22  # within this share, a point keeps the level of the one before
_LEVELS = np.abs(np.arange(128)[:, None] - CONTRASTS).argmin(axis=1)
REVERSED = 128  # beside a level: the tangent points against the order of the points
_AS_THEY_ARE = "octave_starts", "figure_vectors", "figure"

Arrays = Mapping[str, np.ndarray]  # those of `Shapes`


def pack(arrays: Arrays) -> bytes:
    """The frames come first, and can be read alone."""
    frames = np.empty(len(arrays["frames"]), FRAME)
    frames["centre"] = np.rint(arrays["frames"][:, :2] * CENTRE_STEPS_PER_PX).clip(-32767, 32767)
    frames["axes"] = arrays["frames"][:, 2:]
    firsts, changes = _steps(arrays["points"], arrays["lines"])
    counted = _columns(arrays["anchors"]), _columns(arrays["lines"]), firsts
    rises = (rows - np.concatenate([rows[:1] * 0, rows[:-1]]) for rows in counted)
    parts = [
        *(arrays[name] for name in _AS_THEY_ARE),
        *(rows.view(np.uint8).T for rows in rises),  # like bytes side by side compress best
        changes,
        arrays["descriptors"] // DESCRIPTOR_STEP,
    ]
    rest = b"".join(part.tobytes() for part in parts)
    return frames.tobytes() + imagecodecs.zstd_encode(rest, level=1)


def unpack(packed: memoryview, arrays: Arrays) -> None:
    """Fill the arrays, which have their sizes. With no points among them, only the frames."""
    frames = np.frombuffer(packed, FRAME, len(arrays["frames"]))
    arrays["frames"][:, :2] = frames["centre"] * np.float32(1 / CENTRE_STEPS_PER_PX)
    arrays["frames"][:, 2:] = frames["axes"]
    if not len(points := arrays["points"]):
        return
    rest, offset = imagecodecs.zstd_decode(bytes(packed[frames.nbytes :])), 0

    def read(shape: tuple[int, ...], dtype: type) -> np.ndarray:
        nonlocal offset
        part: np.ndarray = np.ndarray(shape, dtype, rest, offset)
        offset += part.nbytes
        return part

    for name in _AS_THEY_ARE:
        arrays[name][:] = read(arrays[name].shape, arrays[name].dtype.type)
    firsts = np.empty((len(arrays["lines"]), 2), np.int16)
    for rows in (_columns(arrays["anchors"]), _columns(arrays["lines"]), firsts):
        rises = read(rows.view(np.uint8).T.shape, np.uint8).T.copy()
        np.cumsum(rises.view(rows.dtype), axis=0, dtype=rows.dtype, out=rows)
    _walk(firsts, read((3, len(points)), np.int8), arrays["lines"], points)
    descriptors = arrays["descriptors"]
    descriptors[:] = read(descriptors.shape, np.int8) * DESCRIPTOR_STEP + DESCRIPTOR_STEP // 2


def warm_up(arrays: Arrays) -> None:
    room = {name: np.empty_like(array) for name, array in arrays.items()}
    unpack(memoryview(pack(arrays)), room)


def _columns(records: np.ndarray) -> np.ndarray:
    return records.view(np.int32).reshape(len(records), records.itemsize // 4)


@kernel
def _steps(points: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each line's first place. Then how each step, in x and y, and each level, differs from the
    one before. Points lie a few pixels apart, so that fits a byte.
    """
    firsts, changes = np.empty((len(lines), 2), np.int16), np.empty((3, len(points)), np.int8)
    level = mark = 0
    for number, line in enumerate(lines):
        own = points[line.start : line.end]
        x, y, step_x, step_y = int32(own[0].x), int32(own[0].y), 0, 0
        firsts[number, 0], firsts[number, 1] = x, y
        for index, point in enumerate(own):
            at = line.start + index
            changes[0, at], changes[1, at] = point.x - x - step_x, point.y - y - step_y
            x, y, step_x, step_y = point.x, point.y, point.x - x, point.y - y
            if abs(point.contrast - CONTRASTS[level]) > CONTRAST_SLACK * point.contrast:
                level = _LEVELS[point.contrast]
            is_reversed = (point.angle - _angle(own, index, line.is_closed) + 64) & 128
            before, mark = mark, level + REVERSED * (is_reversed > 0)
            changes[2, at] = mark - before
    return firsts, changes


@kernel
def _walk(firsts: np.ndarray, changes: np.ndarray, lines: np.ndarray, points: np.ndarray) -> None:
    mark = 0
    for number, line in enumerate(lines):
        own = points[line.start : line.end]
        x, y, step_x, step_y = int32(firsts[number, 0]), int32(firsts[number, 1]), 0, 0
        for index, point in enumerate(own):
            at = np.uint64(line.start + index)
            step_x, step_y = step_x + changes[0, at], step_y + changes[1, at]
            x, y, mark = x + step_x, y + step_y, mark + changes[2, at] & 255
            point.x, point.y = x, y
            point.angle, point.contrast = mark & REVERSED, CONTRASTS[mark % REVERSED]
        for index, point in enumerate(own):
            point.angle += _angle(own, index, line.is_closed)


@helper
def _angle(line: np.ndarray, index: int, is_closed: int) -> int:
    one, other = neighbours_of(index, len(line), is_closed)
    before, after = line[one], line[other]
    return as_byte(quick_angle(float(after.y - before.y), float(after.x - before.x)))
