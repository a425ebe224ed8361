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
    vectors = np.concatenate(layers_of(by_parity(potential), _weights())[-1], axis=1)
    is_flipped = vectors[:, EVEN] < 0
    vectors[is_flipped, EVEN:] *= -1
    vectors *= NORM / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]
    return np.rint(vectors).clip(-127, 127).astype(np.int8), is_flipped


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
def distance_in_mirror(one: np.ndarray, other: np.ndarray, mirror_sign: int) -> int:
    """Squared. A sign of -1 reverses the first one's frame."""
    total = int32(0)
    for column in range(EVEN):
        even = int32(int32(one[column]) - int32(other[column]))
        odd = int32(int32(one[EVEN + column]) * int32(mirror_sign) - int32(other[EVEN + column]))
        total = int32(total + even * even + odd * odd)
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
