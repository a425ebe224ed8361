import math

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.shapes.lines.level_lines import (
    gradient_tail,
    log_binomial_tail,
    meaningful_boundaries,
    trace,
)
from tests.shapes.curves import disc_image, signed_area, split


def boundaries(image, max_points=50_000):
    return meaningful_boundaries(image[None].copy(), max_points)


def bilinear(image, xy):
    column, row = np.minimum(xy.astype(int), np.array(image.shape[::-1]) - 2).T
    x, y = xy[:, 0] - column, xy[:, 1] - row
    upper = image[row, column] * (1 - x) + image[row, column + 1] * x
    return (1 - y) * upper + y * (image[row + 1, column] * (1 - x) + image[row + 1, column + 1] * x)


def clouds(seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (16, 16), np.uint8)
    return cv2.resize(coarse, (160, 160), interpolation=cv2.INTER_CUBIC)


def traced(image, x, y, level):
    """The line between the bright pixel (x, y) and the dark one to its left, never given up."""
    known = np.zeros(np.add(image.shape, 2), np.uint8)[1:, 1:]
    out = np.empty((100, 4), np.float32)
    count, is_closed = trace(image, known, x, y, -1, 0, level, 1, 0.0, out)
    return out[:count, :2], is_closed


def test_line_round_one_pixel_crosses_its_four_edges_where_the_level_is():
    image = np.zeros((5, 5), np.uint8)
    image[2, 2] = 100
    xy, is_closed = traced(image, 2, 2, 25.0)
    assert is_closed
    assert sorted(xy.tolist()) == [[1.25, 2], [2, 1.25], [2, 2.75], [2.75, 2]]


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(("offset", "crossings"), [(-0.5, 8), (0.5, 4)])
def test_saddle_joins_bright_corners_only_below_its_bilinear_value(flipped, offset, crossings):
    a, b, c, d = 200, 20, 10, 100
    saddle = (a * d - b * c) / (a - b - c + d)  # 73.3, where the corners' mean is 82.5
    image = np.zeros((6, 6), np.uint8)
    image[2:4, 2:4] = [[c, d], [a, b]] if flipped else [[a, b], [c, d]]
    xy, is_closed = traced(image, 2, 2 + flipped, saddle + offset)
    assert is_closed
    assert len(xy) == crossings


def test_every_point_of_a_line_lies_on_one_level_between_two_integers():
    image = clouds()
    curves = split(boundaries(image))
    assert len(curves) > 10
    for xy in curves:
        values = bilinear(image, xy)
        assert_allclose(values, math.floor(values[0]) + 0.5, atol=0.01)
        assert np.abs(np.diff(xy, axis=0)).max() <= 2  # no jump, even where two halves are joined


@pytest.mark.parametrize(("inside", "outside"), [(220, 30), (30, 220)])
def test_disc_gives_one_closed_line_with_the_brighter_side_on_its_left(inside, outside):
    lines = boundaries(disc_image(30, inside, outside))
    assert lines.closed.tolist() == [True]
    assert_allclose(np.linalg.norm(lines.xy - 60, axis=1), 30, atol=0.4)
    assert np.sign(signed_area(lines.xy)) == (-1 if inside > outside else 1)
    assert np.median(lines.contrast) == pytest.approx(190 / 2, rel=0.2)


def test_blurred_edge_gives_one_line_not_its_whole_bundle():
    lines = boundaries(cv2.GaussianBlur(disc_image(30, 250, 5), (0, 0), 2))
    assert len(lines.closed) == 1


def test_thin_stroke_keeps_both_its_sides():
    ring = 255 - (disc_image(32, 255, 0) - disc_image(29, 255, 0))
    radii = [np.linalg.norm(xy - 60, axis=1).mean() for xy in split(boundaries(ring))]
    assert_allclose(sorted(radii), [29, 32], atol=0.5)


def test_line_ends_at_the_border_and_never_follows_it():
    quarter = disc_image(40, 220, 30)[60:, 60:]
    lines = boundaries(quarter)
    assert lines.closed.tolist() == [False]
    assert_allclose(np.linalg.norm(lines.xy, axis=1), 40, atol=0.4)
    assert lines.xy[[0, -1]].min(axis=1).tolist() == [0, 0]


def test_short_weak_stretch_does_not_sink_a_line():
    image = disc_image(30, 220, 30)
    image[58:62, 80:100] = np.linspace(135, 115, 20)  # a gentle ramp through the edge's level
    lines = boundaries(image)
    xy = max(split(lines), key=len)
    angles = np.arctan2(*(xy - 60).T)
    assert np.histogram(angles, 16, (-np.pi, np.pi))[0].min() > 0


def test_shading_and_faint_grain_give_no_line():
    ramp = np.tile(np.arange(200, dtype=np.uint8), (200, 1))
    grain = np.random.default_rng(0).integers(127, 131, (200, 200), np.uint8)
    assert len(boundaries(ramp).closed) == len(boundaries(grain).closed) == 0


def test_budget_keeps_the_most_contrasted_lines():
    image = np.hstack([disc_image(30, inside, 20) for inside in (90, 250, 160)])
    assert len(boundaries(image).closed) == 3
    assert_allclose(boundaries(image, max_points=400).xy[:, 0].min(), 150, atol=1)


def test_edge_of_chroma_alone_is_traced_and_a_shared_one_only_once():
    flat, disc = np.full((120, 120), 128, np.uint8), disc_image(30, 200, 60)
    for planes in ([flat, disc, flat], [disc, disc, 255 - disc]):
        assert len(meaningful_boundaries(np.stack(planes), 50_000).closed) == 1


def test_gradient_tail_is_the_share_of_cells_with_that_gradient_or_more():
    planes = np.stack([clouds(1), np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8)])
    for u, tail in zip(planes.astype(float), gradient_tail(planes), strict=True):
        a, b, c, d = u[:-1, :-1], u[:-1, 1:], u[1:, :-1], u[1:, 1:]
        norms = np.hypot(b + d - a - c, c + d - a - b) / 2
        assert_allclose(tail, [np.mean(norms >= mu) for mu in range(257)], atol=0.04)  # it samples
        assert tail.min() > 0


@pytest.mark.parametrize("probability", [0.01, 0.3])
@pytest.mark.parametrize("successes", [0, 5, 20, 39, 40])
def test_binomial_tail_is_a_close_upper_bound(successes, probability):
    exact = math.log(
        sum(
            math.comb(40, k) * probability**k * (1 - probability) ** (40 - k)
            for k in range(successes, 41)
        )
    )
    slack = 1e-9 if successes == 40 else math.log(2 * 40) / 2
    assert -1e-9 <= log_binomial_tail(40.0, successes / 40, probability) - exact <= slack
