"""From neighbours to pages, and from a page's pairs to first poses."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import synthetic
from app.matching.memory_corpus import MemoryCorpus
from app.matching.pose.hypotheses import MAX_STRETCH, hypotheses, zoom_of
from app.matching.records import Neighbours
from app.matching.shortlist import FLOOR, MIN_REFERENCE, UNSURE_FLIP, Votes, shortlist
from app.shapes.potential.descriptors import EVEN, MIRROR, NORM
from app.synthetic.marks import turn
from tests.matching.sightings import frames_under, mark, random_frames, stored_marks
from tests.shapes.drawn_lines import shapes_of


def slow_votes(query, corpus, k):
    """For each page, (gain, query element, stored element, is flipped), best first."""
    asked = [(element, row, 0) for element, row in enumerate(query.descriptors)]
    asked += [(element, row * MIRROR, 1) for element, row, _ in asked if row[EVEN] < UNSURE_FLIP]
    found = corpus.neighbours(np.array([row for _, row, _ in asked]), k)
    votes = {}
    for (element, _, flipped), distances, pages, rows in zip(asked, *found, strict=True):
        distances = distances / NORM**2
        for distance, page, row in zip(distances, pages, rows, strict=True):
            gain = math.log((max(distances[-1], MIN_REFERENCE) + FLOOR) / (distance + FLOOR))
            if gain > 1e-9:
                votes.setdefault(page, []).append((gain, element, row, flipped))
    return {page: sorted(pairs, reverse=True) for page, pairs in votes.items()}


def test_shortlist_holds_each_pages_pairs_best_first():
    query, corpus = shapes_of(synthetic.disguise(mark(0), 0)[0]), MemoryCorpus(stored_marks())
    listed, expected = shortlist(query, corpus, 10), slow_votes(query, corpus, 10)
    assert listed.pages[0] == 0
    assert sorted(listed.pages) == sorted(expected)
    assert (np.diff(listed.savings) <= 0).all()
    for page, start, end in zip(listed.pages, listed.starts, listed.starts[1:], strict=False):
        is_real = listed.gains[start:end] > 1e-6
        pairs = listed.pairs[start:end][is_real].tolist()
        assert sorted(map(tuple, pairs)) == sorted(vote[1:] for vote in expected[page])
        gains = [vote[0] for vote in expected[page]]
        assert_allclose(listed.gains[start:end][is_real], gains, atol=1e-5)


def savings(*neighbours):
    """Each query element has these (page, stored element) at one distance, then a far stranger."""

    class Query:
        descriptors = np.full((len(neighbours), 2 * EVEN), 25, np.int8)
        descriptors[:, 0], descriptors[:, EVEN] = range(len(neighbours)), 127

        def __len__(self):
            return len(neighbours)

    def answer(asked, k):
        found = np.array([[*neighbours[row], (99, 0)] for row in asked[:, 0]])
        distances = np.tile(np.float32([0.1] * (k - 1) + [0.8]) * NORM**2, (len(asked), 1))
        return Neighbours(distances, found[..., 0], found[..., 1])

    listed = shortlist(Query(), SimpleNamespace(neighbours=answer), len(neighbours[0]) + 1)
    return dict(zip(listed.pages.tolist(), listed.savings, strict=True))


def test_reconstruction_adds_up_pieces_and_uses_none_twice():
    one = savings([(7, 0)])[7]
    far_key = 2**40 + 7
    assert one > 0
    assert savings([(7, 0)], [(7, 1)], [(far_key, 0)]) == pytest.approx({7: 2 * one, far_key: one})
    assert savings([(7, 0)], [(7, 0)], [(7, 0)]) == pytest.approx({7: one})
    assert savings([(7, 0), (7, 1)]) == pytest.approx({7: one})


def pose_of(linear, shift):
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])


def poses_from(query_frames, stored_frames, flipped=0, mirror=True, most=2):
    count = len(stored_frames)
    pairs = np.column_stack([np.arange(count), np.arange(count), np.full(count, flipped)])
    query_frames.flags.writeable = False
    votes = Votes(0, SimpleNamespace(frames=stored_frames), pairs, np.ones(count))
    return list(hypotheses(query_frames, [votes], mirror, most))


SLANTED = pose_of(0.8 * turn(1.0) * [1, 0.6], [300, 40])


def test_one_pair_of_frames_gives_the_whole_affine_map():
    stored = random_frames(1)
    seen = frames_under(stored, SLANTED)
    (found,) = poses_from(seen, stored)
    assert_allclose(found.pose, SLANTED, atol=1e-3)
    assert_allclose(found.centre, seen[0, :2])
    assert found.zoom == pytest.approx(0.8 * 0.6**0.5, rel=1e-4)


def test_two_groups_among_wrong_pairs_give_two_poses_the_larger_first():
    stored, other = random_frames(40), pose_of(1.5 * turn(-2.0), [1500, 1500])
    seen = random_frames(40, seed=1).copy() + np.float32([3000, 0, 0, 0, 0, 0])
    seen[10:18], seen[24:] = frames_under(stored[10:18], other), frames_under(stored[24:], SLANTED)
    assert_allclose([found.pose for found in poses_from(seen, stored)], [SLANTED, other], atol=0.01)


def test_flipped_pairs_give_a_mirror_unless_mirrors_are_refused():
    stored, mirror = random_frames(6), SLANTED * [-1, 1, 1]
    seen = frames_under(stored, mirror) * np.float32([1, 1, -1, -1, 1, 1])
    assert_allclose(poses_from(seen, stored, flipped=1)[0].pose, mirror, atol=0.01)
    assert len(poses_from(seen, stored, flipped=1, mirror=False)) == 0


def test_zoom_is_zero_for_a_map_that_no_view_gives():
    def zoom(stretch):
        return zoom_of(*(turn(0.4) * [2 * stretch, 2] @ turn(1.0)).ravel())

    assert zoom(0.99 * MAX_STRETCH) == pytest.approx(2 * math.sqrt(0.99 * MAX_STRETCH))
    assert zoom(1.01 * MAX_STRETCH) == zoom(0) == 0
