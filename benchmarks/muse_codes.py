"""The four kinds of random codes in Tables 1 to 4 of Musé et al., as rows of features."""

from collections.abc import Callable
from functools import partial

import numpy as np

from app.shapes import MAX_SIDE_PX, Shapes, Window, extract
from app.shapes.codes import LONG, code_features, encode
from app.shapes.lines.smoothing import SPACING_PX
from app.shapes.record import STEPS_PER_PX, places

POINTS = LONG.points
STEP = LONG.pieces / (POINTS - 1)  # between two points of a code, in frame units
LONG_PIECE_PX = 135  # Table 4


def shapes_of(pixels: np.ndarray, as_query: bool = False) -> Shapes:
    return extract(pixels, Window(0, 0, pixels.shape[1], pixels.shape[0]), as_query)


def random_walks(count: int, rng: np.random.Generator) -> np.ndarray:
    walks = rng.normal(0, STEP, (count, POINTS, 2)).cumsum(axis=1)
    return code_features(walks - walks[:, [POINTS // 2]])


def _raw_pieces(noise: Shapes) -> np.ndarray:
    """Runs of consecutive points that share none, moved to the origin and not turned."""
    firsts = np.concatenate([np.arange(a, b - POINTS + 1, POINTS) for a, b, _, _ in noise.lines])
    runs = places(noise.points)[firsts[:, None] + np.arange(POINTS)].astype(float)
    return code_features((runs - runs[:, [POINTS // 2]]) * (STEP / (SPACING_PX * STEPS_PER_PX)))


def _normalised_pieces(noise: Shapes, least_px: float = 0) -> np.ndarray:
    codes = encode(noise, np.arange(len(noise)), np.zeros(len(noise), np.int64), LONG)
    lengths = np.linalg.norm(np.diff(codes.curves, axis=1), axis=2).sum(axis=1)
    return codes.features[codes.exists & (lengths > least_px)]


def _from_white_noise(
    pieces_of: Callable[[Shapes], np.ndarray], count: int, rng: np.random.Generator
) -> np.ndarray:
    found: list[np.ndarray] = []
    while sum(map(len, found)) < count:
        noise = rng.integers(0, 256, (MAX_SIDE_PX, MAX_SIDE_PX), np.uint8)
        found.append(rng.permutation(pieces_of(shapes_of(noise))))
    return np.concatenate(found)[:count]


SOURCES: dict[str, Callable[[int, np.random.Generator], np.ndarray]] = {
    "random walks": random_walks,
    "raw level lines": partial(_from_white_noise, _raw_pieces),
    "normalised": partial(_from_white_noise, _normalised_pieces),
    "normalised and long": partial(
        _from_white_noise, partial(_normalised_pieces, least_px=LONG_PIECE_PX)
    ),
}
