"""Mignotte's symmetric reconstruction error between whole figures (his equation 2)."""

import numpy as np

from app.runtime.kernel import float32, int32, kernel
from app.shapes.figure import EVEN, PIECES

_ONE, _ZERO = float32(1), float32(0)


def stack(figures: list[np.ndarray]) -> np.ndarray:
    """A float32 row for each figure, component by component, its pieces of length 1."""
    stacked = np.ascontiguousarray(np.array(figures).swapaxes(1, 2), np.float32)
    stacked /= np.sqrt(np.einsum("fcp,fcp->fp", stacked, stacked) + 1e-6)[:, None]
    return stacked.reshape(len(figures), -1)


@kernel
def figure_distances(
    figures: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, mirror: bool
) -> np.ndarray:
    """max{D(a‖b), D(b‖a)} for pairs of a `stack`, D being the mean distance to the nearest piece.

    It is 0 for the same figure, and 1 when no piece has anything in common with any other.
    """
    distances = np.empty(len(firsts))
    cosines = np.empty((2, PIECES * PIECES), np.float32)
    best = np.empty(2 * PIECES, np.int32)
    for pair in range(len(firsts)):
        _cosines(figures[firsts[pair]], figures[seconds[pair]], cosines[0], cosines[1])
        distances[pair] = _larger_error(cosines[0], best)
        if mirror:
            distances[pair] = min(distances[pair], _larger_error(cosines[1], best))
    return distances


@kernel
def _cosines(a: np.ndarray, b: np.ndarray, upright: np.ndarray, mirrored: np.ndarray) -> None:
    """Between all pieces. Only flat arrays let the compiler unroll and vectorise these loops."""
    for i in range(PIECES):
        for j in range(PIECES):
            even = _ZERO
            for component in range(EVEN):
                even += a[component * PIECES + i] * b[component * PIECES + j]
            upright[i * PIECES + j] = even
        for j in range(PIECES):
            odd = _ZERO
            for component in range(EVEN, 2 * EVEN):
                odd += a[component * PIECES + i] * b[component * PIECES + j]
            mirrored[i * PIECES + j] = upright[i * PIECES + j] - odd
            upright[i * PIECES + j] += odd


@kernel
def _larger_error(cosines: np.ndarray, best: np.ndarray) -> float:
    # Positive floats are ordered as their bits are, and a maximum of integers vectorises.
    bits = cosines.view(np.int32)
    best[:] = 0
    for i in range(PIECES):
        highest = int32(0)
        for j in range(PIECES):
            highest = max(highest, bits[i * PIECES + j])
            best[j] = max(best[j], bits[i * PIECES + j])
        best[PIECES + i] = highest
    nearest = best.view(np.float32)
    forth, back = _ZERO, _ZERO
    for piece in range(PIECES):
        forth += np.sqrt(max(_ZERO, _ONE - nearest[piece]))
        back += np.sqrt(max(_ZERO, _ONE - nearest[PIECES + piece]))
    return max(forth, back) / PIECES
