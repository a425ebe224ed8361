import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.shapes.lines.smoothing import SPACING_PX, smooth
from tests.shapes.curves import blob, circle, level_lines, signed_area, split


def radii(lines):
    return np.linalg.norm(lines.xy - 100, axis=1)


def flowed_radius(radius, scale):
    return (radius ** (4 / 3) - scale ** (4 / 3)) ** 0.75


@pytest.mark.parametrize(("radius", "scale"), [(5, 1), (10, 1), (10, 3), (30, 4)])
def test_disc_shrinks_as_the_affine_flow_predicts(radius, scale):
    smoothed = smooth(level_lines(circle(radius)), scale, steps=60)
    assert_allclose(radius - radii(smoothed), radius - flowed_radius(radius, scale), rtol=0.04)


def test_step_too_long_for_a_wide_arc_is_limited_rather_than_unstable():
    shrinkage = 80 - radii(smooth(level_lines(circle(80)), 6, steps=3))
    assert 0 < shrinkage.min() <= shrinkage.max() < 80 - flowed_radius(80, 6)
    assert np.ptp(shrinkage) < 0.005


def test_ellipse_shrinks_as_the_disc_of_its_area_and_keeps_its_shape():
    stretch = np.array([1.5, 1 / 1.5])
    xy = smooth(level_lines(circle(20, (0, 0)) * stretch), 4, steps=100).xy
    assert_allclose(np.linalg.norm(xy / stretch, axis=1), flowed_radius(20, 4), atol=0.05)


def test_lines_are_resampled_evenly_and_apart():
    curves = blob(), circle(40)
    for before, after in zip(curves, split(smooth(level_lines(*curves), 0.0)), strict=True):
        steps = np.linalg.norm(after - np.roll(after, 1, axis=0), axis=1)
        assert_allclose(steps, SPACING_PX, rtol=0.02)
        assert signed_area(after) == pytest.approx(signed_area(before), rel=0.002)


def test_open_line_keeps_its_ends_and_loses_its_jitter():
    x = np.arange(0, 201, 2.0)
    jitter = np.r_[0, np.random.default_rng(0).normal(0, 0.15, len(x) - 2), 0]
    xy = smooth(level_lines(np.stack([x, 50 + jitter], axis=1), closed=False), 1.0, 5).xy
    assert_allclose(xy[[0, -1]], [[0, 50], [200, 50]], atol=0.01)
    assert xy[:, 1].std() < 0.6 * jitter.std()
