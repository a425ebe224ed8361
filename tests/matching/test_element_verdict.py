import math

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import synthetic
from app.matching.nfa.codes import CodeSample
from app.matching.nfa.pairs import DECIDING_FORMS, meaningful_pairs
from tests.matching.slow_nfa import log10_probabilities
from tests.shapes.drawn_lines import shapes_of


@pytest.fixture(scope="module")
def sample():
    pages = [shapes_of(synthetic.scene(seed)) for seed in (100, 101)]
    return CodeSample.learn(pages, np.random.default_rng(0))


@pytest.fixture(scope="module")
def two_views():
    scene = synthetic.scene(0, 256, 192)
    return shapes_of(synthetic.wear(np.ascontiguousarray(np.rot90(scene)), 0)), shapes_of(scene)


def log10_tests(query, stored):
    return math.log10(max(2 * len(query) * len(stored), 1))


def compared(query, stored, epsilon, mirror=True, sample=None, **options):
    every_pair = np.argwhere(np.ones((len(query), len(stored), 2))) if sample else None
    tests = log10_tests(query, stored)
    return meaningful_pairs(query, stored, every_pair, sample, tests, epsilon, mirror, **options)


def hands(shapes):
    return np.sign(np.linalg.det(shapes.frames[:, 2:].reshape(-1, 2, 2)))


@pytest.mark.parametrize("mirror", [True, False])
@pytest.mark.parametrize("has_sample", [True, False])
def test_every_pair_within_epsilon_comes_back_surest_first(two_views, sample, has_sample, mirror):
    query, stored = two_views
    sample = sample if has_sample else None
    nfas = log10_probabilities(query, stored, DECIDING_FORMS, sample) + log10_tests(query, stored)
    if not mirror:
        nfas[hands(query)[:, None, None] * hands(stored)[:, None] * [1, -1] < 0] = np.inf
    elements, pairs = compared(query, stored, 300, mirror, sample)
    assert len(pairs) > 100
    assert sorted(pairs.tolist()) == np.argwhere(nfas <= math.log10(300)).tolist()
    found = [element.log10_nfa for element in elements]
    assert_allclose(found, nfas[tuple(pairs.T)], atol=1e-9)
    assert found == sorted(found)


@pytest.mark.parametrize("epsilon", [300, 1e300])
def test_a_cap_keeps_the_surest_pairs(two_views, epsilon):
    everything = compared(*two_views, 300).elements
    capped = compared(*two_views, epsilon, most=20).elements
    assert [one.log10_nfa for one in capped] == [one.log10_nfa for one in everything[:20]]


def test_matched_curves_follow_the_true_pose():
    scene = synthetic.scene(1)
    pose = cv2.getRotationMatrix2D((240, 180), 25, 0.8)
    query = synthetic.wear(255 - cv2.warpAffine(scene, pose, (480, 360)), 0)
    elements, _ = compared(shapes_of(query), shapes_of(scene), 0.01)
    errors = [
        np.median(
            np.linalg.norm(e.image_curve @ pose[:, :2].T + pose[:, 2] - e.query_curve, axis=1)
        )
        for e in elements
    ]
    assert len(errors) > 10
    assert np.mean(np.array(errors) < 5) > 0.8


def test_a_mirror_image_is_found_only_if_asked_for():
    noise = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    blobs = cv2.resize(noise, (400, 400), interpolation=cv2.INTER_CUBIC)
    query, stored = shapes_of(cv2.flip(blobs, 1)), shapes_of(blobs)
    found = len(compared(query, stored, 1e-4).pairs)
    assert found > 20
    assert len(compared(query, stored, 1e-4, mirror=False).pairs) < found / 20


def test_round_blobs_decide_nothing():
    blobs = np.full((300, 400), 255, np.uint8)
    for index in range(6):
        centre = 80 + 120 * (index % 3), 80 + 140 * (index // 3)
        cv2.ellipse(blobs, centre, (50, 22 + 4 * index), 30 * index, 0, 360, 0, -1, cv2.LINE_AA)
    shapes = shapes_of(blobs)
    assert len(shapes) > 5
    assert len(compared(shapes, shapes, 1).pairs) == 0


def test_unrelated_noise_gives_no_sure_pair():
    noise = np.random.default_rng(0).integers(0, 256, (2, 60, 60), np.uint8)
    query, stored = (shapes_of(cv2.resize(one, (500, 500))) for one in noise)
    assert min(len(query), len(stored)) > 100
    assert len(compared(query, stored, 1e-4).pairs) == 0


@pytest.mark.parametrize("has_sample", [True, False])
def test_a_blank_page_matches_nothing(two_views, sample, has_sample):
    blank = shapes_of(np.zeros((40, 40), np.uint8))
    for query, stored in (blank, two_views[0]), (two_views[0], blank), (blank, blank):
        elements, pairs = compared(query, stored, 1e9, sample=sample if has_sample else None)
        assert elements == []
        assert pairs.shape == (0, 3)
