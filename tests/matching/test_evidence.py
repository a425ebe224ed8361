"""Agreeing elements, their rareness, and the tail that turns a score into an NFA."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.matching import Background, builtin_background
from app.matching.background import MEASURED_PAGES, NullTail
from app.matching.calibration import (
    RELATIVE_EPSILON,
    WORN_RATE,
    Probe,
    calibration,
    fit_tail,
    no_higher_than_seen,
    without_copies,
)
from app.matching.evidence import FLOOR, agreeing_pairs, element_evidence
from app.matching.rareness import NOBODY, chance_distances
from app.matching.score import Traits, group_score
from app.shapes.descriptors import MIRROR, NORM
from tests.matching.sightings import frames_under, random_frames, stored_marks

POSE = np.array([[0.9, 0.3, 20], [-0.2, 1.1, 50], [4e-4, 2e-4, 1]])


def test_agreeing_pairs_are_the_frames_that_the_pose_carries_onto_each_other():
    stored, descriptors = random_frames(30), stored_marks()[0].descriptors[:30]
    seen, noisy = frames_under(stored, POSE), descriptors.copy()
    noisy[:, 5] -= np.sign(noisy[:, 5] + 0.5).astype(np.int8) * np.arange(30, dtype=np.int8)
    seen[10:20, 2:4] *= -1
    noisy[10:20] *= MIRROR
    seen[20:25, :2] += 1000  # elsewhere
    seen[25:, 2:] *= 3  # in place, but of another size
    seen, noisy = seen[::-1].copy(), noisy[::-1].copy()
    seen.flags.writeable = noisy.flags.writeable = False
    by_x = np.argsort(seen[:, 0])
    pairs, distances = agreeing_pairs(seen, noisy, by_x, stored, descriptors, POSE)
    assert pairs.tolist() == [[29 - row, row, row >= 10] for row in range(20)]
    assert_allclose(distances, (np.arange(20) / NORM) ** 2)


def evidence(centres, distances, chance=0.6):
    frames = np.array([[x, y, 30, 0, 0, 30] for x, y in centres], np.float32)
    return element_evidence(frames, np.array(distances), np.full(len(frames), chance))


def test_evidence_of_distinct_elements_adds_up_and_common_ones_give_none():
    expected = sum(math.log((0.6 + FLOOR) / (distance + FLOOR)) for distance in (0.0, 0.1, 0.3))
    centres = [(0, 0), (100, 0), (0, 100), (100, 100)]
    assert evidence(centres, [0.1, 0.0, 0.3, 0.8]) == pytest.approx(expected)
    assert evidence(centres, [0.1] * 4, chance=0.1) == 0


def test_repeats_of_one_element_hardly_count():
    one = evidence([(0, 0)], [0.1])
    assert one <= evidence([(0, 0), (0.5, 0), (0, 0.5), (1, 0), (0, 1)], [0.1] * 5) < 1.5 * one


def test_more_evidence_and_more_agreement_never_lower_the_score():
    traits = Traits(precise=200, explained=0.7, spread=0.9, in_view=1, polarity=1)
    score = group_score(traits, 5.0)
    assert group_score(traits, 0.0) < score < group_score(traits, 50.0)
    assert group_score(traits._replace(explained=0.95, precise=400), 5.0) > score
    assert math.isfinite(group_score(Traits(), 0.0))


def slow_chance_distance(sample, descriptor, ignored):
    cell = np.sum((sample.centres - descriptor) ** 2, axis=1).argmin()
    rows = slice(*sample.starts[cell : cell + 2])
    distances = np.sum((sample.descriptors[rows] - descriptor) ** 2, axis=1) / NORM**2
    owners = sample.owners[rows]
    nearest = [distances[owners == owner].min() for owner in set(owners.tolist()) - {ignored}]
    return sorted([*nearest, 1, 1])[1]


def test_chance_distance_is_that_to_the_second_nearest_page_of_the_cell():
    sample = builtin_background().rareness
    owner = int(sample.owners[0])
    asked = np.concatenate(
        [stored_marks()[0].descriptors[:30], sample.descriptors[sample.owners == owner][:30]]
    )
    for ignored in (NOBODY, owner):
        expected = [slow_chance_distance(sample, row, ignored) for row in asked.astype(int)]
        assert_allclose(chance_distances(asked, sample, ignored), expected)


def test_nfa_is_the_number_of_tests_times_the_exponential_tail():
    tail = NullTail(origin=-3.0, scale=2.0)
    assert 10 ** tail.log10_nfa(7.0, 500) == pytest.approx(500 * math.exp(-5))
    assert tail.log10_nfa(tail.threshold(0.01, 500), 500) == pytest.approx(-2)


@pytest.mark.parametrize("shift", [-0.7, 0.0, 2.0, 4.5])
def test_fitted_tail_keeps_the_promise_on_simulated_searches(shift):
    prior, tests = NullTail(-10.0, 1.5), 2000
    # The best of many exponential scores follows Gumbel's law.
    mode = prior.origin + shift + prior.scale * math.log(tests)
    stored = np.random.default_rng(0).gumbel(mode, prior.scale, 50_000)
    wear = prior.scale * math.log(WORN_RATE)
    tail = fit_tail(stored[stored < prior.threshold(RELATIVE_EPSILON, tests)], tests, prior)
    assert tail == pytest.approx((prior.origin + shift + wear, prior.scale, 1), abs=0.08)
    for row in calibration(stored + wear, tests, tail)["false_alarms"]:
        assert row["observed"] == pytest.approx(row["promised"], rel=0.2)


def test_crowding_slows_the_tests_of_a_large_collection_only():
    builtin = builtin_background().tail
    learnt = builtin._replace(crowding=0.1)
    for pages in (1, 500, MEASURED_PAGES):
        assert learnt.tests_among(pages) == builtin.tests_among(pages) > pages
    growth = [
        tail.tests_among(10**6) / tail.tests_among(MEASURED_PAGES) for tail in (builtin, learnt)
    ]
    assert growth[1] == pytest.approx(growth[0] ** 0.1)


def test_a_threshold_is_raised_no_higher_than_one_search_in_a_hundred_reached():
    prior, raised = NullTail(-10.0, 1.5), NullTail(-4.0, 1.5)
    usual = prior.threshold(0.01, 100)

    def rise(*relatives, searches=250):
        best = [usual + above for above in relatives] + [-math.inf] * (searches - len(relatives))
        return no_higher_than_seen(raised, best, 100, prior).origin - prior.origin

    assert (rise(), rise(9), rise(9, 2, 1), rise(9, 8)) == pytest.approx((0, 0, 2, 6))
    assert rise(searches=50) == 6


def test_a_quiet_collection_lowers_the_threshold_only_so_far():
    prior = NullTail(-10.0, 1.5)
    tail = fit_tail(np.full(10_000, -math.inf), 100, prior)
    assert prior.origin - prior.scale * math.log(2) < tail.origin < prior.origin


def test_few_searches_leave_the_tail_near_its_prior():
    prior = NullTail(-10.0, 1.5)
    assert fit_tail(np.array([]), 100, prior) == pytest.approx(prior)
    for score in (-math.inf, prior.threshold(0.02, 100)):
        assert fit_tail(np.array([score]), 100, prior) == pytest.approx(prior, abs=0.5)


def test_one_page_of_each_family_is_kept():
    relatives = {0: {1}, 1: {0}, 2: set(), 3: {1}, 4: {5}}
    probes = [Probe(page, None, family, []) for page, family in relatives.items()]
    assert [probe.page for probe in without_copies(probes)] == [0, 2, 4]


def test_background_survives_its_bytes():
    background = builtin_background()
    restored = Background.from_bytes(background.to_bytes())
    assert restored.report() == background.report()
    for one, other in zip(restored.rareness, background.rareness, strict=True):
        assert_array_equal(one, other, strict=True)
    for name, array in background.codes.arrays().items():
        assert_array_equal(restored.codes.arrays()[name], array)


def test_damaged_background_is_refused():
    blob = builtin_background().to_bytes()
    middle = len(blob) // 2
    flipped = blob[:middle] + bytes([blob[middle] ^ 255]) + blob[middle + 1 :]
    for damaged in (b"", b"not a background", blob[:middle], flipped):
        with pytest.raises(ValueError):
            Background.from_bytes(damaged)
