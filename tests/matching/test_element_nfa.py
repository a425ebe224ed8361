import io
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app import synthetic
from app.matching.nfa.codes import (
    SAMPLE_SIZES,
    CodeSample,
    as_columns,
    best_elements,
    feature_distances,
    log10_probability,
    meaningful_radius,
    scan,
    score_pairs,
)
from app.shapes.codes import LONG, PIECE_SIZE, PLAIN, SHORT, code_features
from tests.matching.slow_nfa import codes_of, distances, log10_probabilities
from tests.shapes.drawn_lines import shapes_of

LOG10_TESTS = 6.0
FORMS = LONG, SHORT, PLAIN


@pytest.fixture(scope="module")
def sample():
    pages = [shapes_of(synthetic.mark(seed)) for seed in range(100, 130)]
    return CodeSample.learn(pages, np.random.default_rng(0))


@pytest.fixture(scope="module")
def scene():
    return shapes_of(synthetic.scene(0))


def walks(count, rng):
    steps = rng.normal(0, 0.1, (count, LONG.points, 2)).cumsum(axis=1)
    return code_features(steps - steps[:, [22]])


def mean_detections(queries, database, epsilon):
    limit = math.log10(epsilon / len(database))
    query_tags, tags = np.zeros(len(queries), np.uint8), np.zeros(len(database), np.uint8)
    rows, _, _ = scan(queries, query_tags, as_columns(database), tags, limit, 10**6)
    return len(rows) / len(queries)


def with_itself(shapes):
    return np.column_stack([np.arange(len(shapes))] * 2 + [np.zeros(len(shapes), np.int64)])


def test_distances_are_the_largest_gap_within_each_feature():
    codes = np.random.default_rng(0).integers(-16000, 16001, (38, 100), np.int16)
    table = np.empty((LONG.pieces + 1, 37), np.int16)
    feature_distances(codes[0], as_columns(codes[1:]), table)
    assert_array_equal(table, distances(codes[0], codes[1:], LONG))


def test_probability_and_radius_on_uniform_distances():
    table = np.tile(np.arange(1, 1001, dtype=np.int16), (6, 1))  # P_i(d) = d / 1000
    assert log10_probability(table, 100, 0) == pytest.approx(-6)
    assert log10_probability(table, 0, 1) == pytest.approx(-6 * math.log10(1001))
    assert meaningful_radius(table, 1, -5.999, 0) == 100
    assert meaningful_radius(table, 101, -5.999, 0) == -1


def test_probabilities_equal_the_slow_version(sample, scene):
    query = shapes_of(synthetic.mark(0))
    expected = log10_probabilities(query, scene, FORMS, sample)
    pairs = np.random.default_rng(0).integers(0, expected.shape, (2000, 3))
    scored = score_pairs(query, scene, pairs, sample, FORMS)
    assert set(scored.sizes) == {LONG.points, SHORT.points}
    assert_allclose(scored.log10_probabilities, expected[tuple(pairs.T)], atol=1e-9)


@pytest.mark.parametrize("epsilon", [1, 10, 100])
def test_independent_features_give_epsilon_detections(epsilon):
    rng = np.random.default_rng(0)
    queries, database = walks(400, rng), walks(5000, rng)
    for feature in np.split(database, PIECE_SIZE * np.arange(1, LONG.pieces + 1), axis=1):
        rng.shuffle(feature)
    assert mean_detections(queries, database, epsilon) == pytest.approx(epsilon, rel=0.15)


@pytest.mark.parametrize("epsilon", [1, 10, 100])
def test_random_walks_give_about_epsilon_detections(epsilon):
    # Somewhat more, as in the paper's Table 1: a walk's pieces bear on where they end.
    rng = np.random.default_rng(0)
    assert epsilon < mean_detections(walks(400, rng), walks(5000, rng), epsilon) < 2 * epsilon


def test_an_exact_copy_gets_the_floor_and_its_own_curve(sample, scene):
    pairs = with_itself(scene)[codes_of(scene, LONG).exists]
    best = best_elements(scene, scene, pairs, sample, LOG10_TESTS)[0]
    assert best.log10_nfa == pytest.approx(LOG10_TESTS - 6 * math.log10(SAMPLE_SIZES[LONG] + 1))
    assert_array_equal(best.query_curve, best.image_curve)


def test_best_elements_are_surest_first_and_lie_apart(sample, scene):
    own = with_itself(scene)[codes_of(scene, SHORT).exists]
    wrong = [own[0, 0], own[-1, 1], 0]
    pairs = np.array([wrong, own[0], own[0], *own[:: len(own) // 6]])
    found = best_elements(scene, scene, pairs, sample, LOG10_TESTS)
    assert len(found) == 3
    assert [match.log10_nfa for match in found] == sorted(match.log10_nfa for match in found)
    assert all(np.array_equal(match.query_curve, match.image_curve) for match in found)
    assert len(best_elements(scene, scene, pairs[:3], sample, LOG10_TESTS)) == 1
    assert best_elements(scene, scene, pairs[:0], sample, LOG10_TESTS) == []


def test_a_shape_that_the_background_is_full_of_is_less_meaningful(sample, scene):
    familiar = CodeSample.learn([scene] * 20, np.random.default_rng(0))
    pairs = with_itself(scene)[codes_of(scene, LONG).exists]
    rare, common = (
        score_pairs(scene, scene, pairs, one, FORMS).log10_probabilities
        for one in (sample, familiar)
    )
    assert np.median(common - rare) > 3


@pytest.mark.parametrize("blank_pages", [0, 2])
def test_a_sample_of_nothing_makes_nothing_meaningful(scene, blank_pages):
    pages = [shapes_of(np.zeros((40, 40), np.uint8))] * blank_pages
    empty = CodeSample.learn(pages, np.random.default_rng(0))
    found = best_elements(scene, scene, with_itself(scene), empty, LOG10_TESTS)
    assert {match.log10_nfa for match in found} == {LOG10_TESTS}


def test_a_full_sample_is_small_and_survives_saving(sample):
    file = io.BytesIO()
    np.savez(file, **sample.arrays())
    assert file.tell() < 400_000
    file.seek(0)
    loaded = CodeSample.from_arrays(np.load(file))
    for form, size in SAMPLE_SIZES.items():
        assert loaded.features[form].shape[1] == size
        assert_array_equal(loaded.features[form], sample.features[form])
