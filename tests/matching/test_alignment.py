"""Moving edges, fitting poses to them, and counting what agrees."""

import math

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.matching import alignment as align
from app.matching.agreement import CHANCE_STRIDE, LOOSE_PX, Tally, tally, weights
from app.matching.contours import EVERY_POINT, MAP_LEVELS, contours_of, query_of, unpacked
from app.matching.edges import COLUMNS, CONTRAST, IS_BROKEN, TURN, bounds
from app.matching.poses import distortion_of, inverse, nearest_similarity
from app.matching.verification import first_fit
from app.shapes.edge_maps import nearest_edge_maps
from app.synthetic.marks import turn
from tests.matching.sightings import carried, placement
from tests.shapes.curves import blob, circle, disc_image, evenly
from tests.shapes.drawn_lines import shapes_of

BOX = 0.0, 0.0, 400.0, 400.0
CENTRE = 200.0, 200.0
FIGURE = [blob(), circle(20, (215, 185)), np.array([[160, 190], [185, 200], [165, 225]])]


def about_centre(matrix):
    return placement(1, *CENTRE) @ matrix @ placement(1, -CENTRE[0], -CENTRE[1])


AFFINE = about_centre([[1.03, 0.04, 2], [-0.03, 0.97, -1.5], [0, 0, 1]])
HOMOGRAPHY = about_centre([[1.02, 0.03, 1.5], [-0.02, 0.98, -1], [3e-4, -2e-4, 1]])


def edges_along(*curves):
    parts = []
    for xy in map(evenly, curves):
        tangents = np.roll(xy, -1, axis=0) - np.roll(xy, 1, axis=0)
        part = np.zeros((len(xy), COLUMNS), np.float32)
        part[:, :2], part[:, 2:4] = xy, tangents / np.linalg.norm(tangents, axis=1)[:, None]
        part[:, CONTRAST] = 50
        parts.append(part)
    return np.concatenate(parts)


def target(*curves):
    edges = edges_along(*curves)
    return edges, nearest_edge_maps(edges, BOX, MAP_LEVELS)


def figure_under(pose):
    return [carried(curve, pose) for curve in FIGURE]


def worst_px(pose, expected):
    return np.linalg.norm(carried(blob(), pose) - carried(blob(), expected), axis=1).max()


def test_stored_disc_unpacks_to_its_tangents_and_curvature():
    edges = unpacked(contours_of(shapes_of(disc_image(40, 20, 230, side=300))), 0).edges
    outward = (edges[:, :2] - 150) / 40
    assert_allclose(np.linalg.norm(outward, axis=1), 1, atol=0.02)
    assert_allclose(edges[:, 2:4], outward[:, ::-1] * [-1, 1], atol=0.08)
    assert edges[:, TURN].sum() == pytest.approx(2 * math.pi, rel=0.03)
    assert not edges[:, IS_BROKEN].any()


def test_move_carries_points_and_tangents_as_the_homography_does():
    edges = edges_along(*FIGURE)
    xy = edges[:, :2].astype(float)
    expected = carried(xy, HOMOGRAPHY)
    ahead = carried(xy + 1e-3 * edges[:, 2:4], HOMOGRAPHY) - expected
    align.move(edges, HOMOGRAPHY)
    assert_allclose(edges[:, :2], expected, atol=1e-3)
    assert_allclose(edges[:, 2:4], ahead / np.linalg.norm(ahead, axis=1)[:, None], atol=1e-3)


def test_within_keeps_what_lands_in_the_box_and_thins_it_evenly():
    edges, box = edges_along(*FIGURE), (150.0, 0.0, 400.0, 230.0)
    landed = carried(edges[:, :2], HOMOGRAPHY)
    is_inside = ((landed >= box[:2]) & (landed <= box[2:])).all(axis=1)
    assert_array_equal(align.within(edges, HOMOGRAPHY, box, EVERY_POINT), edges[is_inside])
    few = align.carry(edges, HOMOGRAPHY, box, 60)
    assert len(few) == 60
    assert_allclose(few[:, :2].mean(axis=0), landed[is_inside].mean(axis=0), atol=3)
    assert bounds(edges) == (*edges[:, :2].min(axis=0), *edges[:, :2].max(axis=0))


def test_algebra_of_poses_is_numpys():
    assert_allclose(inverse(HOMOGRAPHY), np.linalg.inv(HOMOGRAPHY))
    assert_allclose(align.compose(AFFINE, HOMOGRAPHY), AFFINE @ HOMOGRAPHY)
    scaled = align.between_octaves(HOMOGRAPHY, 1, 3)
    assert_allclose(scaled, np.diag([0.5, 0.5, 1]) @ HOMOGRAPHY @ np.diag([8, 8, 1]))
    assert_allclose(align.between_octaves(scaled, -1, -3), HOMOGRAPHY)


@pytest.mark.parametrize("handedness", [1, -1])
@pytest.mark.parametrize("stretch", [1, 1.7])
def test_distortion_of_an_affine_map_is_the_log_of_its_stretch(stretch, handedness):
    pose = placement(1, 30, 40)
    pose[:2, :2] = 3 * turn(0.5) * [stretch, handedness] @ turn(2)
    assert distortion_of(pose, CENTRE, 100.0) == pytest.approx((math.log(stretch), handedness))


def test_distortion_counts_perspective():
    pose = about_centre([[1, 0, 0], [0, 1, 0], [3e-4, 4e-4, 1]])
    assert distortion_of(pose, CENTRE, 100.0)[0] == pytest.approx(5e-4 * 100 / 2)


@pytest.mark.parametrize(
    ("pose", "unknowns"), [(AFFINE, align.AFFINE), (HOMOGRAPHY, align.HOMOGRAPHY)], ids="AH"
)
def test_grow_recovers_a_known_pose_despite_clutter(pose, unknowns):
    moving = edges_along(*FIGURE)
    clutter = circle(35, (270, 240)), circle(50, (130, 130))
    fixed = target(*figure_under(pose), *clutter)
    motion = align.grow(moving, *fixed, CENTRE, 50.0, 5.0, 12, unknowns)
    assert worst_px(motion, pose) < 0.3
    assert_allclose(moving[:, :2], carried(edges_along(*FIGURE)[:, :2], motion), atol=0.01)


def test_grow_can_be_held_to_a_similarity():
    fixed = target(*figure_under(AFFINE))
    motion = align.grow(edges_along(*FIGURE), *fixed, CENTRE, 50.0, 5.0, 12, align.SIMILARITY)
    assert distortion_of(motion, CENTRE, 100.0)[0] < distortion_of(AFFINE, CENTRE, 100.0)[0] / 10
    assert worst_px(motion, AFFINE) < worst_px(np.eye(3), AFFINE)


@pytest.mark.parametrize("handedness", [1, -1])
def test_nearest_similarity_drops_stretch_and_perspective(handedness):
    (a, b), (c, d) = 2 * turn(0.7) * [1, handedness]
    similar = np.array([[a, b, 0], [c, d, 0], [0, 0, 1]])
    pose = about_centre(similar @ [[1.2, 0.1, 0], [0.1, 0.8, 0], [3e-4, 1e-4, 1]])
    assert_allclose(nearest_similarity(pose, CENTRE), about_centre(similar), atol=1e-9)


def test_grow_stays_put_with_nothing_to_hold_on_to():
    fixed = target(circle(10, (20, 20)))
    motion = align.grow(edges_along(*FIGURE), *fixed, CENTRE, 50.0, 5.0, 10, align.HOMOGRAPHY)
    assert_allclose(motion, np.eye(3), atol=1e-9)


def test_first_fit_corrects_a_rough_pose_and_tells_it_from_a_wrong_one():
    def drawn(curves):
        picture = np.full((400, 400), 255, np.uint8)
        cv2.fillPoly(picture, [np.int32(16 * xy) for xy in curves], 0, cv2.LINE_AA, shift=4)
        return shapes_of(picture)

    def fitted(rough):
        query, stored = query_of(drawn(figure_under(AFFINE))), contours_of(drawn(FIGURE))
        return first_fit(query, stored, rough, CENTRE, 60.0, 1.0)

    pose, share = fitted(np.eye(3))
    assert worst_px(pose, AFFINE) < 1
    assert share > 2 * fitted(about_centre([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]))[1]


def test_gaps_are_squared_distances_signed_by_the_dark_side():
    fixed = target(circle(60))
    for way in (1, -1):
        squares, parallel = align.gaps(edges_along(circle(62)[::way]), *fixed, (0.0, 0.0), 1)
        assert_allclose(np.sqrt(squares), 2, atol=0.15)
        assert_allclose(parallel, way)
    far = align.gaps(edges_along(circle(90)), *fixed, (0.0, 0.0), 1)
    assert far[0].min() >= 30**2
    assert not far[1].any()


def test_bend_takes_up_a_smooth_wobble_and_says_how_much():
    def bent(amplitude):
        wobbly = [xy + amplitude * np.sin(xy[:, ::-1] / 30) for xy in map(evenly, FIGURE)]
        moving, fixed = edges_along(*FIGURE), target(*wobbly)
        before = align.gaps(moving, *fixed, (0.0, 0.0), 1)[0].mean()
        bending = align.bend(moving, *fixed, bounds(moving))
        return bending, before, align.gaps(moving, *fixed, (0.0, 0.0), 1)[0].mean()

    bending, before, after = bent(2.5)
    assert after < before / 5
    assert 1 < bending * np.ptp(blob(), axis=0).max() < 3
    assert bent(0)[0] < bending / 20


def test_bends_weigh_more_than_straight_runs_and_faint_edges_less():
    edges = edges_along(circle(50))
    edges[1, TURN], edges[2, CONTRAST] = 0.2, 5
    straight, bend, faint = weights(edges)[:3]
    assert 0 < faint < straight == 1 < bend


def tallied(edges, fixed):
    weight = np.ones(len(edges), np.float32)
    here = align.gaps(edges, *fixed, (0.0, 0.0), 1)
    astray = align.gaps(edges, *fixed, align.ASTRAY, CHANCE_STRIDE)
    counted = tally(edges, weight, here, astray)
    assert counted.total == len(edges)
    return Tally(*(np.array(counted[:-1]) / counted.total), counted.spread)


def test_tally_of_a_copy_an_inverted_copy_and_a_near_miss():
    fixed = target(circle(60))
    same, inverted = (tallied(edges_along(circle(60)[::way]), fixed) for way in (1, -1))
    assert (same.close, same.loose, same.signed, same.spread) == pytest.approx([1] * 4, abs=0.03)
    assert (inverted.loose, inverted.signed) == pytest.approx((1, -1), abs=0.03)
    assert same.chance < 0.25
    near = tallied(edges_along(circle(60 + LOOSE_PX / 2)), fixed)
    assert (near.close, near.loose) == pytest.approx((0, (1 - 1 / 4) ** 2), abs=0.05)


def test_agreement_in_one_corner_is_not_spread():
    circles = [circle(25, (x, y)) for x in (60, 200, 340) for y in (60, 200, 340)]
    counted = tallied(edges_along(*circles), target(circles[0]))
    assert counted.loose == pytest.approx(1 / 9, abs=0.01)
    assert counted.spread < 0.25
