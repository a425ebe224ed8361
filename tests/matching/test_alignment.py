"""Moving edges, and fitting poses and meshes to them."""

import math

import cv2
import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from app.matching.pose import alignment as align
from app.matching.pose.contours import EVERY_POINT, contours_of, query_of, unpacked
from app.matching.pose.edges import bounds
from app.matching.pose.fitting import first_fit
from app.matching.pose.homographies import distortion_of, inverse, jacobian, nearest_similarity
from app.matching.pose.partners import IN_PLACE, find_partners
from app.matching.pose.surfaces import displace, fit_mesh
from app.runtime.lanes import LANES, put_fields, rows_from
from app.shapes.record import places
from app.synthetic.marks import turn
from tests.matching.contours import edges_along, tangents, target
from tests.matching.sightings import carried, placement
from tests.shapes.curves import blob, circle, disc_image, evenly
from tests.shapes.drawn_lines import shapes_of

CENTRE = 200.0, 200.0
FIGURE = [blob(), circle(20, (215, 185)), np.array([[160, 190], [185, 200], [165, 225]])]


def about_centre(matrix):
    return placement(1, *CENTRE) @ matrix @ placement(1, -CENTRE[0], -CENTRE[1])


AFFINE = about_centre([[1.03, 0.04, 2], [-0.03, 0.97, -1.5], [0, 0, 1]])
HOMOGRAPHY = about_centre([[1.02, 0.03, 1.5], [-0.02, 0.98, -1], [3e-4, -2e-4, 1]])


def figure_under(pose):
    return [carried(curve, pose) for curve in FIGURE]


def worst_px(pose, expected):
    return np.linalg.norm(carried(blob(), pose) - carried(blob(), expected), axis=1).max()


def test_stored_disc_unpacks_to_its_tangents():
    edges = unpacked(contours_of(shapes_of(disc_image(40, 20, 230, side=300))), 0).edges
    outward = (places(edges) - 150) / 40
    assert_allclose(np.linalg.norm(outward, axis=1), 1, atol=0.02)
    assert_allclose(tangents(edges), outward[:, ::-1] * [-1, 1], atol=0.08)
    assert not edges["is_broken"].any()


def test_move_carries_points_and_tangents_as_the_homography_does():
    edges = edges_along(*FIGURE)
    xy = places(edges).astype(float)
    expected = carried(xy, HOMOGRAPHY)
    ahead = carried(xy + 1e-3 * tangents(edges), HOMOGRAPHY) - expected
    align.move(edges, HOMOGRAPHY)
    assert_allclose(places(edges), expected, atol=1e-3)
    assert_allclose(tangents(edges), ahead / np.linalg.norm(ahead, axis=1)[:, None], atol=1e-3)


def test_within_keeps_what_lands_in_the_box_and_thins_it_evenly():
    edges, box = edges_along(*FIGURE), (150.0, 0.0, 400.0, 230.0)
    landed = carried(places(edges), HOMOGRAPHY)
    is_inside = ((landed >= box[:2]) & (landed <= box[2:])).all(axis=1)
    assert_array_equal(align.within(edges, HOMOGRAPHY, box, EVERY_POINT), edges[is_inside])
    few = align.carry(edges, HOMOGRAPHY, box, 60)
    assert len(few) == 60
    assert_allclose(places(few).mean(axis=0), landed[is_inside].mean(axis=0), atol=3)
    assert bounds(edges) == (*places(edges).min(axis=0), *places(edges).max(axis=0))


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
    assert_allclose(places(moving), carried(places(edges_along(*FIGURE)), motion), atol=0.01)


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


def test_jacobian_is_the_finite_difference():
    here, *steps = carried(np.array([40.0, 30]) + 1e-5 * np.eye(3, 2, -1), HOMOGRAPHY)
    expected = (np.array(steps) - here).T / 1e-5
    assert_allclose(np.reshape(jacobian(HOMOGRAPHY, tuple(here)), (2, 2)), expected, atol=1e-5)


PARTNER = np.dtype([("across", "f4"), ("square", "f4"), ("cosine", "f4"), ("edge", "i4")])


@njit
def partners(moving, fixed, maps):
    found = np.empty(len(moving), PARTNER)
    for first in range(0, len(moving), LANES):
        rows = rows_from(first, len(moving))
        put_fields(found, rows, "across", find_partners(moving, rows, fixed, maps, 0, IN_PLACE))
    return found


@njit
def bend(moving, fixed, maps, box):
    return displace(moving, fit_mesh(moving, fixed, maps, box), box, 1.0)


def test_partners_are_at_squared_distances_and_signed_by_the_dark_side():
    fixed = target(circle(60))
    for way in (1, -1):
        found = partners(edges_along(circle(62)[::way]), *fixed)
        assert_allclose(np.sqrt(found["square"]), 2, atol=0.15)
        assert_allclose(found["cosine"], way, atol=0.01)
    far = partners(edges_along(circle(90)), *fixed)
    assert far["square"].min() >= 30**2
    assert not far["cosine"].any()


def test_the_mesh_takes_up_a_smooth_wobble_and_says_how_much():
    def bent(amplitude):
        wobbly = [xy + amplitude * np.sin(xy[:, ::-1] / 30) for xy in map(evenly, FIGURE)]
        moving, fixed = edges_along(*FIGURE), target(*wobbly)
        before = partners(moving, *fixed)["square"].mean()
        bending = bend(moving, *fixed, bounds(moving))
        return bending, before, partners(moving, *fixed)["square"].mean()

    bending, before, after = bent(2.5)
    assert after < before / 5
    assert 1 < bending * np.ptp(blob(), axis=0).max() < 3
    assert bent(0)[0] < bending / 20
