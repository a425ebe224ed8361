"""Mignotte's measure as his paper has it: the baseline for look-alikes.

Contours are turned to their principal axes, the potential is read upright in 17x17 windows at two
scales, and no piece is used twice. The paper leaves size and the axes' signs open: figures are
scaled to one spread, and the best of four flips counts. PCA stands for his approximate search.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from app.runtime.kernel import kernel
from app.shapes import Shapes
from app.shapes.record import places

SPREAD_PX = 12
SIDE_PX = 10 * SPREAD_PX
RHO_PX = 4
WINDOW = np.arange(17) - 8
PIECES = 48
COMPONENTS = 48
FLIPS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])


class LiteralMignotte:
    def __init__(self, pages: Sequence[Shapes]) -> None:
        pieces = np.concatenate([_pieces(_aligned(page)) for page in pages])
        self._axes = np.linalg.eigh(np.cov(pieces[::4].T))[1][:, -COMPONENTS:].astype(np.float32)
        self._stored = pieces @ self._axes

    def ranking(self, query: Shapes) -> np.ndarray:
        contour = _aligned(query)
        errors = [
            _symmetric_errors(asked, self._stored, self._stored @ asked.T)
            for asked in (_pieces(contour * flip) @ self._axes for flip in FLIPS)
        ]
        return np.argsort(np.min(errors, axis=0))


def _aligned(shapes: Shapes) -> np.ndarray:
    """The Hotelling transform of the finest contours."""
    points = shapes.points[: shapes.octave_starts[1]]
    xy = places(points[points["contrast"] > 0]).astype(float)
    variances, axes = np.linalg.eigh(np.cov(xy.T))
    return (xy - xy.mean(axis=0)) @ axes * SPREAD_PX / np.sqrt(variances.sum())


def _pieces(contour: np.ndarray) -> np.ndarray:
    margin = 2 * WINDOW[-1]
    columns, rows = np.rint(contour + SIDE_PX / 2).clip(margin, SIDE_PX - margin - 2).astype(int).T
    drawing = np.ones((SIDE_PX, SIDE_PX), np.uint8)
    drawing[rows, columns] = 0
    fine = np.exp(-cv2.distanceTransform(drawing, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) / RHO_PX)
    chosen = np.arange(PIECES) * len(contour) // PIECES
    rows, columns = rows[chosen, None, None], columns[chosen, None, None]
    windows = [
        level[rows // step + WINDOW[:, None], columns // step + WINDOW].reshape(PIECES, -1)
        for level, step in ((fine, 1), (cv2.pyrDown(fine), 2))
    ]
    return np.hstack(windows)


@kernel
def _symmetric_errors(asked: np.ndarray, stored: np.ndarray, products: np.ndarray) -> np.ndarray:
    asked_squares, stored_squares = (asked**2).sum(axis=1), (stored**2).sum(axis=1)
    errors = np.empty(len(stored) // PIECES)
    for page in range(len(errors)):
        own = slice(page * PIECES, (page + 1) * PIECES)
        squares = stored_squares[own].reshape(-1, 1) + asked_squares - 2 * products[own]
        errors[page] = max(_reconstruction_error(squares), _reconstruction_error(squares.T))
    return errors


@kernel
def _reconstruction_error(squares: np.ndarray) -> float:
    free = np.arange(PIECES)
    error = 0.0
    for piece in range(PIECES):
        best, least = piece, np.inf
        for place in range(piece, PIECES):
            if squares[piece, free[place]] < least:
                best, least = place, squares[piece, free[place]]
        free[best] = free[piece]
        error += np.sqrt(max(least, 0.0))
    return error
