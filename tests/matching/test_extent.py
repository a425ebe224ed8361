"""Where two pictures agree, on arcs that are laid out by hand."""

import math

import numpy as np
import pytest

from app.matching.extent import BLUR, DOUBT, elements_span, extent_of
from app.matching.nfa.arcs import ARC
from app.matching.nfa.tallies import TALLY

SIDE = 70  # ten arcs across each of seven patches


def lattice(agrees=True, is_present=True, astray=0):
    arcs = np.zeros((SIDE, SIDE), ARC)
    arcs["y"], arcs["x"] = np.indices(arcs.shape)
    arcs["weight"], arcs["agrees"], arcs["astray"] = 1, agrees, astray
    return arcs[np.broadcast_to(is_present, arcs.shape)]


def extent(stored, query, in_view=(1, 1)):
    tallies = np.zeros(4, TALLY)
    tallies["in_view"][:2] = in_view
    return extent_of((stored, query), tallies)


def test_a_copy_agrees_everywhere_as_far_as_it_is_in_view():
    assert extent(lattice(), lattice(), (1, 0.25)) == pytest.approx((1, 0.25, 1, 1, 1, 0), abs=1e-6)


def test_what_a_wrong_pose_finds_too_is_no_agreement():
    stripes = lattice(astray=1)
    assert extent(stripes, stripes) == pytest.approx((0, 0, 0, 0, 0, 1), abs=1e-6)


def test_what_differs_conflicts_and_what_is_hidden_does_not():
    is_left = np.arange(SIDE) < 40
    beside_another = extent(lattice(is_left), lattice(is_left))
    assert beside_another[:4] == pytest.approx([4 / 7] * 4)
    assert beside_another.worst_conflict == pytest.approx(1)
    hidden = extent(lattice(is_left), lattice(is_present=is_left))
    assert hidden[:4] == pytest.approx([4 / 7, 1, 1, 4 / 7])
    assert hidden.worst_conflict == pytest.approx(0, abs=1e-6)


def test_a_shared_border_leaves_the_middle_out():
    is_rim = np.pad(np.zeros((SIDE - 20, SIDE - 20), bool), 10, constant_values=True)
    found = extent(lattice(is_rim), lattice(is_rim))
    nearness = np.exp(-((np.arange(-3, 4) / 7) ** 2) / (2 * 0.17**2))
    assert found.concord == pytest.approx(24 / 49)
    assert found.middle == pytest.approx(1 - (nearness[1:-1].sum() / nearness.sum()) ** 2)


@pytest.mark.parametrize("across", [5, 20, 35])
def test_the_elements_span_is_the_ratio_of_two_variances(across):
    y, x = np.indices((across, across)).reshape(2, -1)
    frames = np.array([[*centre, 6, 0, 0, 6] for centre in zip(x, y, strict=True)], np.float32)
    variances = ((across**2 - 1 + 6**2) / 12 + BLUR) / ((SIDE**2 - 1) / 12 + BLUR)
    expected = math.log(variances) * len(frames) / (len(frames) + DOUBT)
    assert elements_span(frames, np.full(len(frames), 0.2), lattice()) == pytest.approx(expected)
    assert elements_span(frames, np.full(len(frames), 0.8), lattice()) == 0  # none is close
