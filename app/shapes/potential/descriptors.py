"""The edge potential, embedded in 64 signed bytes by a small network that `app.training` learns.

The first half of a descriptor stays as it is in a mirror, and the second half changes sign. Each
frame is flipped so that the first of those is positive: mirror images then meet in the index.

Every layer keeps that form. Its values are (2, frames, units): the even part, then the odd one.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from app.runtime.kernel import brief, helper, int32
from app.shapes.potential.edge_potential import GRID
from app.shapes.record import DESCRIPTOR_SIZE

EVEN = DESCRIPTOR_SIZE // 2
NORM = 200.0  # of every descriptor; hardly any component then passes 127
MIRROR = np.repeat(np.array([1, -1], np.int8), EVEN)
EMBEDDING_FILE = files("app.shapes.potential") / "embedding.npz"


def describe(potential: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The descriptors, and which of them were flipped."""
    return _to_bytes(layers_of(by_parity(potential), _weights())[-1])


@brief
def _to_bytes(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    vectors, is_flipped = (
        np.empty((outputs.shape[1], DESCRIPTOR_SIZE), np.int8),
        outputs[1, :, 0] < 0,
    )
    for row in range(len(vectors)):
        square = np.float32(1e-9)
        for column in range(EVEN):
            square += outputs[0, row, column] ** 2 + outputs[1, row, column] ** 2
        for half in range(2):
            gain = np.float32((-NORM if half and is_flipped[row] else NORM) / np.sqrt(square))
            for column in range(EVEN):
                value = np.rint(outputs[half, row, column] * gain)
                vectors[row, half * EVEN + column] = min(max(int32(value), -127), 127)
    return vectors, is_flipped


def layers_of(inputs: np.ndarray, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The values of each layer. `weights` holds each one's two matrices, then its even bias."""
    values = [inputs]
    for matrices, bias in zip(weights[::2], weights[1::2], strict=True):
        if len(values) > 1:
            _rectify(values[-1])
        values.append(values[-1] @ matrices)
        values[-1][0] += bias
    return values


@helper
def distance_in_mirror(
    one: np.ndarray, row: int, other: np.ndarray, other_row: int, mirror_sign: int
) -> int:
    """Squared. A sign of -1 reverses the first one's frame."""
    total = int32(0)
    for column in range(DESCRIPTOR_SIZE):  # in 16 bits, which vectorise twice as wide
        own = np.int16(one[row, column] * np.int16(mirror_sign if column >= EVEN else 1))
        gap = np.int16(own - np.int16(other[other_row, column]))
        total = int32(total + int32(gap) * int32(gap))
    return total


@brief
def by_parity(potential: np.ndarray) -> np.ndarray:
    """With the frame's x reversed, columns swap and the channels of sin 2β change sign."""
    rows = potential.reshape(len(potential), np.prod(np.array(potential.shape[1:-1])), GRID)
    parts = np.empty((2, len(rows), rows.shape[1] * GRID // 2), np.float32)
    for frame in range(len(rows)):
        for row in range(rows.shape[1]):
            is_sine = row // GRID % 2
            for column in range(GRID // 2):
                here, opposite = rows[frame, row, column], rows[frame, row, GRID - 1 - column]
                parts[is_sine, frame, row * (GRID // 2) + column] = here + opposite
                parts[1 - is_sine, frame, row * (GRID // 2) + column] = here - opposite
    return parts


@brief
def _rectify(values: np.ndarray) -> None:
    """Rectify the units of the frame, even + odd, and of its mirror image, even - odd."""
    even, odd, zero = values[0].ravel(), values[1].ravel(), np.float32(0)
    for unit in range(len(even)):
        direct, mirrored = max(even[unit] + odd[unit], zero), max(even[unit] - odd[unit], zero)
        even[unit], odd[unit] = direct + mirrored, direct - mirrored


@cache
def _weights() -> list[np.ndarray]:
    with EMBEDDING_FILE.open("rb") as file, np.load(file) as arrays:
        return [array.astype(np.float32) for array in arrays.values()]
