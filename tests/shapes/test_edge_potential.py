"""The nearest-edge maps, the potential that is read through them, and its descriptor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.shapes.frames.curves import find_frames
from app.shapes.frames.rows import COLUMNS, CONTRAST
from app.shapes.potential import descriptors
from app.shapes.potential.edge_maps import (
    CELL_PX,
    EMPTY,
    MARGIN_CELLS,
    POINT_MASK,
    nearest_edge_maps,
)
from app.shapes.potential.edge_potential import (
    GRID,
    HALF_SPANS,
    RHO_STEPS,
    SIDED_EDGE,
    edge_field,
    read_potential,
)
from app.synthetic.marks import turn
from app.training.embedding import loss_and_slopes
from tests.shapes.curves import blob, evenly, level_lines

PLAIN = np.zeros((1, 600, 600), np.uint8)  # no edge is of another ink than the frame's own


@pytest.mark.parametrize("level", range(3))
def test_map_names_the_nearest_edge_point(level):
    rng = np.random.default_rng(0)
    edges = np.zeros(160, SIDED_EDGE)
    xy = rng.uniform([30, 10], [330, 210], (160, 2))
    edges["x"], edges["y"] = xy.T
    cells, layout = nearest_edge_maps(edges, (30.0, 10.0, 330.0, 210.0), 3)
    start, columns, _, density, *origin = layout[level].item()
    places = rng.uniform([30, 10], [330, 210], (2000, 2))
    column, row = (places * density + origin).astype(int).T
    found = cells[int(start) + row * int(columns) + column]
    distances = np.linalg.norm(places[:, None] - xy, axis=2) * density
    nearest = distances[:, :: 2**level].min(axis=1)
    is_close, is_far = nearest < MARGIN_CELLS - 2, nearest > 1.5 * (MARGIN_CELLS + 1)
    assert density == 1 / (CELL_PX * 2**level)
    assert is_close.any() and is_far.any()
    assert (found[is_far] == EMPTY).all()
    named = distances[is_close, found[is_close] & POINT_MASK]
    assert (named - nearest[is_close]).max() < 1.5  # a cell's diagonal


def potential_of(curve, frame, closed=True, contrast=100):
    lines = level_lines(curve, closed=closed)
    lines.contrast[:] = contrast
    row = np.zeros((1, COLUMNS), np.float32)
    row[0, :6], row[0, CONTRAST] = np.ravel(frame), 100
    return read_potential(edge_field(PLAIN, lines, find_frames(lines)[1]), row)[0]


def straight_line(angle):
    return 300 + np.arange(-250, 251, 2)[:, None] * [np.cos(angle), np.sin(angle)]


@pytest.mark.parametrize("degrees", [0, 30, 90, 135, 210])
def test_potential_of_a_straight_line_is_the_closed_form(degrees):
    beta = np.radians(degrees)
    potential = potential_of(straight_line(beta), [300, 300, 40, 0, 0, 40], closed=False)
    y, x = np.indices((GRID, GRID)) - (GRID - 1) / 2  # in steps of the grid, at either scale
    phi = np.exp(-np.abs(y * np.cos(beta) - x * np.sin(beta)) / RHO_STEPS)
    expected = [phi * np.cos(2 * beta), phi * np.sin(2 * beta)] * 2
    errors = np.abs(potential - [expected] * len(HALF_SPANS))
    assert np.quantile(errors, 0.98) < 0.08  # the maps name a near edge point, not the nearest


def test_edge_much_fainter_than_the_frames_own_counts_less():
    frame = [300, 300, 40, 0, 0, 40]
    own, faint = (potential_of(straight_line(0), frame, False, contrast) for contrast in (100, 10))
    assert 0 < faint.max() < 0.5 * own.max()


FRAME = np.array([[230.0, 240], [60, 20], [-20, 60]])


def cosine(one, other):
    return np.vdot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.mark.parametrize(
    "linear", [np.eye(2), 0.7 * turn(2.0), np.array([[1.2, 0.3], [0.0, 0.8]]), np.diag([-1.0, 1])]
)
def test_potential_is_the_same_in_a_frame_that_moves_with_its_curve(linear):
    moved = evenly((blob()[::-1] - 200) @ linear.T + 300)
    frame = (FRAME - [[200], [0], [0]]) @ linear.T + [[300], [0], [0]]
    potential = potential_of(evenly(blob()), FRAME)
    assert cosine(potential_of(moved, frame), potential) > 0.85
    assert cosine(potential_of(moved, frame * [[1], [-1], [-1]]), potential) < 0.5


def test_frame_with_x_reversed_gives_the_same_descriptor_and_says_it_flipped():
    curve = evenly(blob())
    potential, reversed_x = (
        potential_of(curve, FRAME),
        potential_of(curve, FRAME * [[1], [-1], [1]]),
    )
    assert_allclose(
        reversed_x, potential[..., ::-1] * np.array([1, -1, 1, -1])[:, None, None], atol=1e-3
    )
    vectors, is_flipped = descriptors.describe(np.stack([potential, reversed_x]))
    assert_array_equal(np.sort(is_flipped), [False, True])
    assert_allclose(vectors[0], vectors[1], atol=1)
    assert_allclose(np.linalg.norm(vectors.astype(float), axis=1), descriptors.NORM, rtol=0.01)


def test_slopes_of_the_embeddings_loss_are_its_finite_differences():
    rng = np.random.default_rng(0)
    shapes = (2, 6, 5), (5,), (2, 5, 4), (4,)
    weights = [rng.standard_normal(shape, np.float32) for shape in shapes]
    inputs = rng.standard_normal((2, 16, 6), np.float32)
    _, slopes = loss_and_slopes(inputs, weights)
    for index, slope in enumerate(slopes):
        step = 2e-3 * slope / np.linalg.norm(slope)
        moved = (
            [*weights[:index], weights[index] + d, *weights[index + 1 :]] for d in (step, -step)
        )
        above, below = (loss_and_slopes(inputs, some)[0] for some in moved)
        assert above - below == pytest.approx(2 * np.vdot(slope, step), rel=0.03)
