"""Agreeing elements, their rareness, and the law that turns a sum into an NFA."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from app import synthetic
from app.matching import Background, PageMatch, Ranking, builtin_background, share_epsilon
from app.matching.nfa.calibration import RELATIVE_EPSILON, USUAL_SHARE, calibration, crowding
from app.matching.nfa.elements import (
    COINCIDENCE,
    FLOOR,
    distances_elsewhere,
    element_evidence,
)
from app.matching.nfa.evidence import (
    POSES,
    TWIN_PAGES,
    TWIN_REACHES,
    TWINS,
    log10_nfa,
    log_accidents,
)
from app.matching.nfa.rareness import NOBODY, Rareness, Sample, chance_distance
from app.matching.pose.element_pairs import SortedFrames, agreeing_pairs
from app.shapes.potential.descriptors import MIRROR, NORM
from tests.matching.sightings import ask, frames_under, mark, random_frames, stored_marks
from tests.shapes.drawn_lines import shapes_of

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
    pairs, distances = agreeing_pairs(SortedFrames.of(seen), noisy, stored, descriptors, POSE, 0.0)
    assert pairs.tolist() == [[29 - row, row, row >= 10] for row in range(20)]
    assert_allclose(distances, (np.arange(20) / NORM) ** 2)
    pairs, _ = agreeing_pairs(SortedFrames.of(seen), noisy, stored, descriptors, POSE, 1500.0)
    assert pairs[:25, :2].tolist() == [[29 - row, row] for row in range(25)]


def evidence(centres, distances, chance=0.6, are_alike=False):
    frames = np.array([[x, y, 30, 0, 0, 30] for x, y in centres], np.float32)
    descriptors = 127 * np.eye(64, dtype=np.int8)[np.arange(len(frames)) * (not are_alike)]
    return element_evidence(frames, descriptors, np.array(distances), np.full(len(frames), chance))


APART = [(0, 0), (100, 0), (0, 100), (100, 100)]


def test_evidence_of_distinct_elements_adds_up_and_a_common_one_gives_none():
    gains = [
        math.log((0.6 + FLOOR) / (distance + FLOOR)) + COINCIDENCE for distance in (0, 0.1, 0.3)
    ]
    assert evidence(APART, [0.1, 0.0, 0.3, 0.95]) == pytest.approx(sum(gains))
    assert evidence(APART, [0.3] * 4, chance=0.1) == 0


def test_repeats_in_one_place_or_along_a_lattice_hardly_count():
    one = evidence([(0, 0)], [0.1])
    assert one <= evidence([(0, 0), (0.5, 0), (0, 0.5), (1, 0), (0, 1)], [0.1] * 5) < 1.5 * one
    assert one <= evidence(APART, [0.1] * 4, are_alike=True) < 1.5 * one


def test_distance_elsewhere_passes_over_the_elements_own_place():
    page = stored_marks()[0]
    xy, vectors = page.frames[:, :2], page.descriptors / NORM
    areas = np.abs(np.linalg.det(page.frames[:, 2:].reshape(-1, 2, 2)))
    is_elsewhere = ((xy[:, None] - xy) ** 2).sum(axis=2) > areas[:, None]
    expected = ((vectors[:, None] - vectors) ** 2).sum(axis=2).min(1, where=is_elsewhere, initial=1)
    assert_allclose(
        distances_elsewhere(page.frames, page.descriptors, np.arange(len(page))), expected
    )


def slow_chance_distance(rareness, descriptor):
    cell = np.sum((rareness.centres - descriptor) ** 2, axis=1).argmin()
    nearest = [1, 1]
    for sample, ignored in ((rareness.builtin, NOBODY), (rareness.own, rareness.ignored)):
        rows = slice(*sample.starts[cell : cell + 2])
        distances = np.sum((sample.descriptors[rows] - descriptor) ** 2, axis=1) / NORM**2
        owners = sample.owners[rows]
        nearest += [distances[owners == one].min() for one in set(owners.tolist()) - {ignored}]
    return sorted(nearest)[1]


@njit
def chance_distances(descriptors, rareness):
    return [chance_distance(descriptors, row, rareness) for row in range(len(descriptors))]


@pytest.mark.parametrize("ignored", [-1, 0])
def test_chance_distance_is_that_to_the_second_nearest_page_of_the_cell(ignored):
    builtin, pages = builtin_background(), [page.descriptors for page in stored_marks()]
    owners = np.repeat(np.arange(len(pages)), [*map(len, pages)])
    own = Sample.of(np.concatenate(pages), owners, builtin.centres)
    rareness = Rareness(builtin.centres, builtin.sample, own, ignored)
    expected = [slow_chance_distance(rareness, row) for row in pages[0][:60].astype(int)]
    assert_allclose(chance_distances(pages[0][:60], rareness), expected)


@pytest.mark.parametrize("is_photo", [0, 1])
@pytest.mark.parametrize("total", [0.01, 1, 10, 100, 3000])
def test_law_is_that_of_pieces_whose_dependence_is_exponential(total, is_photo):
    dependence = np.geomspace(1e-6, 1e4, 200_000)
    integral = np.trapezoid(np.exp(-dependence - total / dependence), dependence)
    twins = TWINS / 2 * math.exp(-total / TWIN_REACHES[is_photo])
    expected = 2 * TWIN_PAGES * POSES * integral + twins
    assert 10 ** log10_nfa(total, is_photo, TWIN_PAGES, 2.0) / expected == pytest.approx(1, rel=0.1)


def test_a_good_sighting_of_a_mark_still_passes_among_a_hundred_thousand():
    nfas = [log10_nfa(120, 0, pages) for pages in (10, 1000, 100_000, 10_000_000)]
    assert (np.diff(nfas) > 0.3).all() and nfas[2] < -2 < nfas[3]


def test_nfa_falls_without_a_floor_as_agreeing_contour_is_added():
    sheet = np.vstack([np.hstack([mark(4 * row + at) for at in range(4)]) for row in range(2)])
    sheet = cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    pages, nfas = [shapes_of(sheet)], []
    for height, width in ((192, 192), (192, 384), (384, 384), (384, 768)):
        [match] = ask(synthetic.wear(sheet[:height, :width].copy(), 0), pages).matches
        nfas.append(match.instances[0].log10_nfa)
    assert (np.diff(nfas) < -2).all()
    assert nfas[-1] < -30


@pytest.mark.parametrize("true_crowding", [0.2, 1, 5])
def test_crowding_is_recovered_from_strangers_drawn_at_a_known_rate(true_crowding):
    # The least NFA of a Poisson process is exponential. Sums are read off the law's own curve.
    nfas = np.random.default_rng(0).exponential(1 / (USUAL_SHARE * true_crowding), 40_000)
    sums = np.geomspace(500, 0.01, 5000)
    best = np.interp(np.log(nfas), log_accidents(sums, 300), sums)
    assert crowding(best, 300) == pytest.approx(true_crowding, rel=0.1)
    relatives = np.full(5000, 400.0)
    assert np.exp(log_accidents(400, 300)) < RELATIVE_EPSILON
    assert crowding([*best, *relatives], 300) == crowding(best, 300)


def test_few_searches_leave_the_crowding_near_the_usual():
    assert crowding([], 100) == 1
    assert 0.9 < crowding([0.0] * 3, 100) < 1


def test_calibration_counts_the_searches_that_pass_however_surely():
    rows = calibration([-30, -1.2, 0.5, 2])["false_alarms"]
    assert [row["observed"] for row in rows] == [0.5, 0.5, 0.5, 0.25, 0.25]


@pytest.fixture(scope="module")
def found_at():
    instance = ask(mark(0), stored_marks()).matches[0].instances[0]
    return lambda nfa, **more: Ranking([PageMatch(0, [replace(instance, log10_nfa=nfa, **more)])])


def test_pages_that_match_earn_the_others_a_share_of_epsilon(found_at):
    def kept(rankings, searches):
        shared = share_epsilon(rankings, searches, 0.01)
        return [match.instances[0].log10_nfa for one in shared for match in one.matches]

    assert kept([found_at(-2.5)] * 40, 40) == [-2.5] * 40
    assert kept([found_at(-2.5), *[Ranking()] * 99], 100) == []
    assert kept([found_at(-4.5), *[Ranking()] * 99], 100) == [-2.5]
    assert kept([*[found_at(-9)] * 9, found_at(-3.5), found_at(-2.5)], 100) == [-8] * 9 + [-2.5]
    assert kept([found_at(1.0, relation="same_file")], 10) == [2]


def test_background_survives_its_bytes():
    background = replace(builtin_background(), crowding=2.5)
    restored = Background.from_bytes(background.to_bytes())
    assert restored.report() == background.report()
    for one, other in zip(restored.sample, background.sample, strict=True):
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
