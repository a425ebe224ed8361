import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import synthetic
from app.matching.look_alikes.figure_distance import figure_distances, stack
from app.shapes import Window, extract, figure
from app.shapes.potential.edge_potential import GRID, HALF_SPANS, RHO_STEPS
from app.shapes.record import LINE, POINT, STEPS_PER_PX


def ellipse(width, height, count=1920):
    """The arrays of `Shapes` for one closed line."""
    t = np.arange(count) * 2 * np.pi / count
    xy = np.column_stack([width * np.cos(t), height * np.sin(t)]) + 1000
    angles = np.rint(np.arctan2(height * np.cos(t), -width * np.sin(t)) * 128 / np.pi) % 256
    points = np.zeros(count, POINT)
    points["x"], points["y"] = np.rint(xy * STEPS_PER_PX).T
    points["angle"], points["contrast"] = angles, 60
    return points, np.array([(0, count, 1, 0)], LINE), np.array([0, count], np.int32)


def shapes_of(picture):
    return extract(np.ascontiguousarray(picture), Window(0, 0, *picture.shape[1::-1]))


def distance(first, second, mirror=True):
    figures = stack([shapes_of(first).figure, shapes_of(second).figure])
    return figure_distances(figures, np.array([0]), np.array([1]), mirror)[0]


def test_figure_is_centred_scaled_and_made_rounder():
    edges = figure.normalised_edges(*ellipse(400, 100))
    assert_allclose(edges[:, :2].mean(axis=0), 0, atol=1e-4)
    assert_allclose(edges[:, :2].var(axis=0).sum(), 1, atol=1e-4)
    assert_allclose(edges[:, 0].std() / edges[:, 1].std(), 4 ** (1 - figure.ROUNDING), rtol=0.02)


def test_potential_around_a_circle_has_its_closed_form():
    pieces = figure.read_pieces(figure.normalised_edges(*ellipse(300, 300))).mean(axis=0)
    for scale, half_span in enumerate(figure.PIECE_UNIT * np.array(HALF_SPANS)):
        rho = RHO_STEPS * 2 * half_span / (GRID - 1)
        along, inward = np.meshgrid(*[np.linspace(-half_span, half_span, GRID)] * 2)
        from_centre = along + 1j * (inward - 1)
        phi = np.exp(-abs(abs(from_centre) - 1) / rho)
        double_angle = -((from_centre / abs(from_centre)) ** 2)
        expected = [phi, phi * double_angle.real, phi * double_angle.imag]
        errors = abs(pieces[scale] - expected)
        assert errors.mean() < 0.02
        assert errors.max() < 0.2  # Φ is flat within half a cell of the map from an edge


@pytest.mark.parametrize("seed", range(4))
def test_turned_recoloured_and_worn_mark_is_nearer_than_any_other(seed):
    mark = synthetic.mark(seed)
    disguised = synthetic.disguise(mark, seed)[0]
    strangers = [synthetic.mark(100 + other) for other in range(5)]
    assert distance(mark, disguised) < 0.8 * min(distance(mark, other) for other in strangers)
    vectors = [shapes_of(one).figure_vectors[0] for one in (mark, disguised, *strangers)]
    gaps = np.linalg.norm(np.array(vectors[1:], float) - vectors[0], axis=1)
    assert gaps.argmin() == 0


def test_mirror_image_is_the_same_figure_only_when_mirrors_count():
    flag = np.zeros((300, 300), np.uint8)
    cv2.fillPoly(flag, [np.array([[60, 30], [260, 90], [110, 150], [110, 270], [60, 270]])], 255)
    assert distance(flag, flag[:, ::-1]) < 0.25
    assert distance(flag, flag[:, ::-1], mirror=False) > 0.4
    assert distance(flag, np.rot90(255 - flag), mirror=False) < 0.25


def test_small_figure_on_a_large_page_is_read_in_a_finer_octave():
    mark = synthetic.mark(1, side=128)[..., 0]
    page = np.pad(mark, ((100, 900), (700, 300)), constant_values=255)
    strangers = [synthetic.mark(100 + other) for other in range(5)]
    assert distance(page, mark) < 0.8 * min(distance(page, other) for other in strangers)


def test_blank_page_has_no_figure():
    shapes = shapes_of(np.full((64, 64), 200, np.uint8))
    assert len(shapes.figure) == len(shapes.figure_vectors) == 0


def test_straight_edge_has_a_whole_figure():
    halves = np.repeat(np.array([[0, 255]], np.uint8), 150, axis=1).repeat(200, axis=0)
    lengths = np.linalg.norm(shapes_of(halves).figure.astype(float), axis=1)
    assert_allclose(lengths, np.full(figure.PIECES, figure.NORM), atol=2)
