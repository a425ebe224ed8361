"""The two projections of a whole figure, learnt from drawn shapes and bent copies of them."""

from collections.abc import Iterator

import numpy as np

from app import synthetic
from app.shapes import FIGURE_VECTOR_SIZE, figure
from app.shapes.extraction import find_elements
from app.synthetic import marks
from app.synthetic.disguises import bend

SHAPES = 1200
SIDE_PX = 256
BEND_PX = 9.0
PIECE_RIDGE, PIECE_EVENING = 0.7, 0.15
VECTOR_RIDGE, VECTOR_EVENING = 0.1, 0.2


def learn_figure_tables() -> dict[str, np.ndarray]:
    pairs = [(_edges(first), _edges(second)) for first, second in sightings()]
    edges = np.array([pair for pair in pairs if all(map(len, pair))]).swapaxes(0, 1)
    potential = np.array([[figure.read_pieces(one) for one in side] for side in edges])
    to_piece = _piece_table(edges, potential)
    moments = np.array(
        [[figure.moments(figure.project(one, to_piece)) for one in side] for side in potential]
    )
    to_vector = _fisher(moments, FIGURE_VECTOR_SIZE, VECTOR_RIDGE, VECTOR_EVENING)
    return {"to_piece": to_piece.astype(np.float16), "to_vector": to_vector.astype(np.float16)}


def sightings() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for seed in range(SHAPES):
        rng = np.random.default_rng([8, seed])
        if seed % 4:
            picture = silhouette(rng)
        else:
            picture = np.pad(255 - synthetic.mark(seed, SIDE_PX - 48, plain=True)[..., 0], 24)
        yield picture, bend(bend(picture, rng, BEND_PX), rng, BEND_PX / 4, knots=12)


def silhouette(rng: np.random.Generator) -> np.ndarray:
    """A few overlapping blobs, white on black."""
    picture = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    for _ in range(rng.integers(1, 6)):
        blob = (marks.outline(rng) * [1, rng.uniform(0.1, 1)]) @ marks.turn(rng.uniform(0, 7))
        marks.fill(picture, SIDE_PX * (rng.uniform(0.38, 0.62, 2) + 0.31 * blob), 255)
    return picture


def _edges(picture: np.ndarray) -> np.ndarray:
    found = find_elements(picture)
    return figure.normalised_edges(found.points, found.lines, found.octave_starts)


def _piece_table(edges: np.ndarray, potential: np.ndarray) -> np.ndarray:
    """Both are indexed by side, then shape. A piece is paired with the one read nearest to it."""
    stride = figure.EDGE_SAMPLES // figure.PIECES
    anchors = edges[:, :, stride // 2 :: stride] * np.array([1, 1, 0.3, 0.3], np.float32)
    partners = np.linalg.norm(anchors[0, :, :, None] - anchors[1, :, None], axis=3).argmin(axis=2)
    paired = np.array([potential[0], potential[1][np.arange(len(partners))[:, None], partners]])
    mirrored = paired[..., ::-1] * np.array([1, 1, -1], np.float32)[:, None, None]
    halves = [
        _fisher(half.reshape(2, partners.size, -1), figure.EVEN, PIECE_RIDGE, PIECE_EVENING)
        for half in ((paired + mirrored) / 2, (paired - mirrored) / 2)
    ]
    halves[1][-1] = 0  # an offset would not change sign in a mirror
    return np.hstack(halves).astype(np.float32)


def _fisher(pairs: np.ndarray, count: int, ridge: float, evening: float) -> np.ndarray:
    first, second = pairs
    mean = first.mean(axis=0)
    within = ((first - second).T @ (first - second) / len(first)).astype(float)
    between = (first - mean).T @ (first - mean) / len(first)
    noise, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(noise + ridge * noise.mean())
    variances, axes = np.linalg.eigh(whitening.T @ between @ whitening)
    matrix = (whitening @ axes / variances.clip(1e-9) ** evening)[:, : -count - 1 : -1]
    return np.vstack([matrix, -mean @ matrix])
