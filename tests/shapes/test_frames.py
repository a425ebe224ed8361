import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.shapes.frames import rows as f
from app.shapes.frames.curves import INSET, find_frames
from app.shapes.frames.regions import SPREADS_PER_UNIT, region_moments
from app.shapes.frames.rows import KIND, LINE, MIDDLE
from app.synthetic.marks import turn
from tests.shapes.curves import blob, circle, evenly, level_lines

RECTANGLE = np.array([[20, 30], [140, 30], [140, 90], [20, 90]])
NOTCHED = np.array([[0, 0], [60, 0], [60, 30], [100, 30], [100, 0], [200, 0], [200, 120], [0, 120]])


def frames_of(polygon, *kinds):
    """(frames, 3, 2): centre, unit x, unit y."""
    frames, _ = find_frames(level_lines(evenly(polygon)))
    return frames[np.isin(frames[:, KIND], kinds), :6].reshape(-1, 3, 2)


def r1_r2(frame):
    centre, x, y = frame
    return sorted((centre - INSET * y + np.outer([-0.5, 0.5], x)).tolist(), key=sum)


def gaps(expected, found):
    """From each expected frame to the nearest found, in its own units. x has no sign."""
    both = np.concatenate([found, found * [[1], [-1], [1]]])
    offsets = (both - expected[:, None]) @ np.linalg.inv(expected[:, None, 1:])
    return np.abs(offsets).max(axis=(2, 3)).min(axis=1)


def mapped(frames, linear, shift):
    return frames @ linear.T + [shift, [0, 0], [0, 0]]


@pytest.mark.parametrize("way", [1, -1])
def test_each_side_of_a_rectangle_is_an_r1r2_with_y_inwards(way):
    frames = frames_of(RECTANGLE[::way], f.FLAT_PART)
    sides = [sorted(RECTANGLE[[side - 1, side]].tolist(), key=sum) for side in range(4)]
    assert_allclose(sorted(np.round(list(map(r1_r2, frames))).tolist()), sorted(sides), atol=1)
    for centre, x, y in frames:
        assert (RECTANGLE.mean(axis=0) - (centre - INSET * y)) @ y > 0
        assert (x @ y, x @ x) == pytest.approx((0, y @ y), abs=0.1)


def test_each_bridge_of_the_convex_hull_gives_an_r1r2_as_wide_as_the_curve():
    bridges = 0
    for frame in frames_of(blob(), f.BITANGENT):
        r1, r2 = np.array(r1_r2(frame))
        depths = (blob() - r1) @ frame[2] / np.linalg.norm(frame[2])
        along = (blob() - r1) @ (r2 - r1) / np.sum((r2 - r1) ** 2)
        bridges += (along.min(), along.max(), depths.min() / 10) == pytest.approx(
            (0, 1, 0), abs=0.02
        )
    assert bridges == 3


def test_pocket_frame_is_that_of_the_notch_as_a_region():
    centre, x, y = frames_of(NOTCHED, f.POCKET)[0]
    unit = SPREADS_PER_UNIT / np.sqrt(12)
    assert_allclose(centre, [80, 15], atol=1)
    assert_allclose([np.abs(x), y], [[40 * unit, 0], [0, 30 * unit]], atol=3)


def test_circle_has_no_direction_but_still_gets_a_frame():
    assert len(frames_of(circle(50), f.BITANGENT, f.FLAT_PART, f.INFLEXION, f.WHOLE_AFFINE)) == 0
    centre, x, _ = frames_of(circle(50), f.WHOLE_SIMILAR)[0]
    assert_allclose(centre, 100, atol=0.05)
    assert np.linalg.norm(x) == pytest.approx(SPREADS_PER_UNIT * 50 / 2, rel=0.01)


def test_straight_open_line_has_no_frame():
    xy = np.arange(100)[:, None] * [1.6, 1.2]
    assert len(find_frames(level_lines(xy, closed=False))[0]) == 0


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("kind", [f.BITANGENT, f.POCKET, f.WHOLE_AFFINE, f.WHOLE_SIMILAR])
def test_frames_follow_a_similarity_and_a_new_starting_point(kind, mirror):
    linear, shift = 1.4 * turn(0.9) * [mirror, 1], [500, 300]
    expected = mapped(frames_of(blob(), kind), linear, shift)
    found = frames_of(np.roll(blob(), 777, axis=0) @ linear.T + shift, kind)
    assert len(found) == len(expected) > 0
    assert gaps(expected, found).max() < 0.1


def test_frames_on_inflexions_follow_a_similarity():
    t = np.arange(3000) * 2 * np.pi / 3000
    flower = (50 + 22 * np.cos(5 * t))[:, None] * np.stack([np.cos(t), np.sin(t)], axis=1)
    kinds = f.INFLEXION, f.FLAT_PART  # an inflexion that is long enough counts as flat
    expected = mapped(frames_of(flower, *kinds), 1.2 * turn(2), [0, 0])
    assert len(expected) == 10
    assert np.median(gaps(expected, frames_of(flower @ (1.2 * turn(2)).T, *kinds))) < 0.15


@pytest.mark.parametrize(("kind", "polygon"), [(f.POCKET, NOTCHED), (f.WHOLE_AFFINE, blob())])
def test_frames_of_regions_follow_an_affine_map(kind, polygon):
    linear, shift = np.array([[1.1, 0.3], [-0.1, 0.85]]), [40, 10]
    expected = mapped(frames_of(polygon, kind), linear, shift)
    assert gaps(expected[:1], frames_of(polygon @ linear.T + shift, kind)) < 0.06


def test_angles_are_the_tangents_and_frames_name_their_line():
    lines = level_lines(evenly(circle(60)), evenly(blob()))
    frames, angles = find_frames(lines)
    first = lines.xy[: lines.starts[1]] - 100
    expected = np.arctan2(first[:, 0], -first[:, 1]) * 128 / np.pi
    assert np.abs((angles[: len(first)] - expected + 128) % 256 - 128).max() < 0.8
    assert set(frames[:, LINE]) == {0, 1}
    assert_allclose(np.searchsorted(lines.starts, frames[:, MIDDLE], "right") - 1, frames[:, LINE])


@pytest.mark.parametrize("way", [1, -1])
def test_region_moments_are_those_of_the_points_inside(way):
    linear = np.array([[1, 0.4], [-0.2, 0.7]])
    y, x = np.indices((120, 200)).reshape(2, -1) + 0.5
    inside = np.stack([x, y], axis=1)[~((x > 60) & (x < 100) & (y < 30))] @ linear.T
    (xx, xy), (_, yy) = np.cov(inside.T, bias=True)
    polygon = np.column_stack([NOTCHED[::way] @ linear.T, np.zeros(len(NOTCHED))])
    assert_allclose(region_moments(polygon), [*inside.mean(axis=0), xx, xy, yy], atol=0.15)
