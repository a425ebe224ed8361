import numpy as np
import pytest

from app.matching.agreement import PATCHES, missing
from app.matching.edges import COLUMNS, IS_BROKEN
from app.matching.poses import carried, jacobian, nearest_similarity
from app.matching.score import Traits, contradiction


def test_missing_weight_is_binned_by_patch_and_spares_clutter():
    edges = np.zeros((4, COLUMNS), np.float32)
    edges[:, :2] = [(1, 1), (1, 1), (58, 1), (58, 58)]
    edges[3, IS_BROKEN] = 1
    weight = np.array([1, 2, 4, 8], np.float32)
    gaps = np.array([[0, 100, 0, 100], [1, 1, 0, 1]], np.float32)  # squared distance; parallel
    expected = np.zeros(PATCHES**2)
    expected[0], expected[PATCHES - 1] = 2, 4
    assert missing(edges, weight, gaps, (0.0, 0.0, 59.0, 59.0)).tolist() == expected.tolist()


def test_only_clean_exact_pairs_are_contradicted():
    badge = Traits(precise=800, conflict=0.3, polarity=1)
    assert contradiction(badge) > 10
    for excuse in ({"one_cluttered": 0.5}, {"polarity": 0}, {"conflict": 0.05}):
        assert contradiction(badge._replace(**excuse)) == 0


def test_jacobian_is_the_finite_difference():
    pose = np.array([[1.1, 0.2, 5], [-0.3, 0.9, 7], [1e-3, -5e-4, 1]])
    here, *steps = carried(np.array([40.0, 30]) + 1e-5 * np.eye(3, 2, -1), pose)
    assert np.reshape(jacobian(pose, tuple(here)), (2, 2)) == pytest.approx(
        (np.array(steps) - here).T / 1e-5, abs=1e-5
    )


@pytest.mark.parametrize("hand", [1, -1])
def test_a_similarity_is_its_own_nearest(hand):
    pose = np.array([[1.2, -0.5 * hand, 5], [0.5, 1.2 * hand, 7], [0, 0, 1]])
    assert nearest_similarity(pose, (20.0, 30.0)) == pytest.approx(pose)
