"""The whole figure as Mignotte describes it: the edge potential around points of its contours.

The figure is centred and scaled to unit spread, and each piece is read along the contour's tangent,
so place, size and turn are gone. A piece has `EVEN` bytes that stay as they are in a mirror, then
as many that change sign. The pieces' second moments make the one vector that faiss can search.
"""

import math
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from app.runtime.kernel import brief, inner, kernel
from app.shapes.frames.rows import COLUMNS, UX, UY, VX, VY, X, Y
from app.shapes.potential.edge_potential import CHANNELS, GRID, read_bare_potential
from app.shapes.record import FIGURE_SIZE, FIGURE_VECTOR_SIZE, STEPS_PER_PX, Shapes

PIECES = 48
EVEN = FIGURE_SIZE // 2
NORM = 127.0  # of every piece and of the vector
TABLES_FILE = files("app.shapes") / "figure_tables.npz"

MIN_SPREAD_PX = 28.0  # the coarsest octave in which the figure is this large is read
FULL_CONTRAST = 0.6  # of the upper decile; weaker points count for less
FULL_EXTENT = 0.6  # of the widest line; smaller closed lines count for less
ROUNDING = 0.4  # the share of the elongation that is taken away, in log
EDGE_SAMPLES = 8 * PIECES
SPREAD_PX = 20.0  # at which the potential is read
PIECE_UNIT = 1.6  # in spreads
NO_FIGURE = np.zeros((0, FIGURE_VECTOR_SIZE), np.int8), np.zeros((0, FIGURE_SIZE), np.int8)


def with_figure(page: Shapes) -> Shapes:
    """It gets no row of `figure_vectors` or of `figure` if it has no contour."""
    edges = normalised_edges(page.points, page.lines, page.octave_starts)
    if not len(edges):
        return page
    to_piece, to_vector = _tables()
    pieces = project(read_pieces(edges), to_piece)
    return replace(page, figure_vectors=project(moments(pieces)[None], to_vector), figure=pieces)


def project(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table` has a row for each input, then the offset."""
    return _to_bytes(rows.reshape(len(rows), -1) @ table[:-1], table[-1])


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    with TABLES_FILE.open("rb") as file, np.load(file) as tables:
        return tables["to_piece"].astype(np.float32), tables["to_vector"].astype(np.float32)


@brief
def _to_bytes(rows: np.ndarray, offset: np.ndarray) -> np.ndarray:
    scaled = np.empty(rows.shape, np.int8)
    for row in range(len(rows)):
        square = 1e-9
        for column in range(len(offset)):
            rows[row, column] += offset[column]
            square += rows[row, column] ** 2
        gain = NORM / math.sqrt(square)
        for column in range(len(offset)):
            scaled[row, column] = np.rint(rows[row, column] * gain)
    return scaled


@kernel
def normalised_edges(
    points: np.ndarray, lines: np.ndarray, octave_starts: np.ndarray
) -> np.ndarray:
    """`EDGE_SAMPLES` rows of x, y and the unit tangent, spread along the contours that count."""
    edges = np.zeros((0, 4))
    for octave in range(len(octave_starts) - 2, -1, -1):
        first, end = octave_starts[octave], octave_starts[octave + 1]
        weights = _weights(points[first:end], lines[lines["octave"] == octave], first)
        if weights.sum() > 0:
            edges = _sample(points[first:end], weights)
            if edges[:, 0].var() + edges[:, 1].var() >= MIN_SPREAD_PX**2:
                break
    if len(edges):
        _normalise(edges)
    return edges.astype(np.float32)


@inner
def _weights(points: np.ndarray, lines: np.ndarray, first: int) -> np.ndarray:
    """Specks, small holes and faint lines are no part of what a figure looks like."""
    counts = np.zeros(128, np.int64)
    for index in range(len(points)):
        counts[points[index].contrast] += 1
    counts[0] = 0
    strong = max(1, int(np.searchsorted(np.cumsum(counts), 0.9 * counts.sum())))
    extents = np.ones(len(lines))
    for line in range(len(lines)):
        own = points[lines[line].start - first : lines[line].end - first]
        extents[line] += math.hypot(np.ptp(own["x"]), np.ptp(own["y"]))
    weights = np.zeros(len(points))
    widest = extents.max() if len(lines) else 1.0
    for line in range(len(lines)):
        # An open line may be a stretch of the outline that the image's border cut off.
        share = (
            min(1.0, extents[line] / (FULL_EXTENT * widest)) ** 2 if lines[line].is_closed else 1.0
        )
        for index in range(lines[line].start - first, lines[line].end - first):
            weights[index] = share * min(1.0, points[index].contrast / (FULL_CONTRAST * strong))
    return weights


@inner
def _sample(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    edges = np.empty((EDGE_SAMPLES, 4))
    step = weights.sum() / EDGE_SAMPLES
    index, passed = 0, weights[0]
    for sample in range(EDGE_SAMPLES):
        while passed < (sample + 0.5) * step:
            index += 1
            passed += weights[index]
        x, y = points[index].x / STEPS_PER_PX, points[index].y / STEPS_PER_PX
        angle = points[index].angle * math.pi / 128
        edges[sample] = x, y, math.cos(angle), math.sin(angle)
    return edges


@inner
def _normalise(edges: np.ndarray) -> None:
    x, y, tangent_x, tangent_y = edges[:, 0], edges[:, 1], edges[:, 2], edges[:, 3]
    x -= x.mean()
    y -= y.mean()
    xx, xy, yy = (x * x).mean(), (x * y).mean(), (y * y).mean()
    axis = math.atan2(2 * xy, xx - yy) / 2
    along_x, along_y = math.cos(axis), math.sin(axis)
    total, gap = xx + yy + 1e-6, math.hypot(xx - yy, 2 * xy)
    # A straight line would otherwise be squeezed to nothing.
    squeeze = ((1.006 * total - gap) / (total + gap)) ** (ROUNDING / 2)
    for u, v in ((x, y), (tangent_x, tangent_y)):
        shift = (squeeze - 1) * (u * along_x + v * along_y)
        u += shift * along_x
        v += shift * along_y
    edges[:, :2] /= math.sqrt((x * x + y * y).mean() + 1e-6)
    # Tangents run one way round the figure, whether it is the dark side or the bright one.
    way = math.copysign(1.0, (x * tangent_y - y * tangent_x).sum())
    lengths = way * np.sqrt(tangent_x**2 + tangent_y**2)
    tangent_x /= lengths
    tangent_y /= lengths


@kernel
def read_pieces(edges: np.ndarray) -> np.ndarray:
    """(piece, scale, channel, row, column). The channels are Φ, Φ cos 2β and Φ sin 2β."""
    places, frames = edges.copy(), np.zeros((PIECES, COLUMNS), np.float32)
    for place in places:
        place[X], place[Y] = SPREAD_PX * place[X], SPREAD_PX * place[Y]
    for piece, frame in enumerate(frames):
        frame[X], frame[Y], ux, uy = places[(2 * piece + 1) * len(edges) // (2 * PIECES)]
        ux, uy = SPREAD_PX * PIECE_UNIT * ux, SPREAD_PX * PIECE_UNIT * uy
        frame[UX], frame[UY], frame[VX], frame[VY] = ux, uy, -uy, ux
    turned = read_bare_potential(places, frames).reshape(2 * PIECES, CHANNELS, GRID**2)
    pieces = np.empty((2 * PIECES, 3, GRID**2), np.float32)
    for grid in range(len(pieces)):
        for node in range(GRID**2):
            cosine, sine = turned[grid, 0, node], turned[grid, 1, node]
            pieces[grid, 0, node] = np.sqrt(cosine * cosine + sine * sine)
            pieces[grid, 1, node], pieces[grid, 2, node] = cosine, sine
    return pieces.reshape(PIECES, 2, 3, GRID, GRID)


@brief
def moments(pieces: np.ndarray) -> np.ndarray:
    """The pieces' first and second moments, less those that change sign in a mirror."""
    columns = pieces.T.astype(np.float32).copy() / np.float32(NORM)
    found = np.empty(EVEN * (EVEN + 2), np.float32)
    count = 0
    for first in range(FIGURE_SIZE):
        if first < EVEN:
            found[count] = 0.3 * columns[first].mean()  # about as large as the products
            count += 1
        for second in range(first, EVEN if first < EVEN else FIGURE_SIZE):
            total = np.float32(0)
            for piece in range(PIECES):
                total += columns[first, piece] * columns[second, piece]
            found[count] = total / PIECES
            count += 1
    return found
