"""Arcs, their agreement, and what is added up of them."""

import math

import numpy as np
import pytest
from numba import njit

from app.matching.nfa.arcs import ARC_POINTS, KINDS, NEAR_PX, RUNS, arcs_of, count_outcomes, judge
from app.matching.nfa.tallies import TALLY, best_part, tally
from tests.matching.contours import BOX, edges_along, target
from tests.shapes.curves import circle

SQUARE = np.array([[50.0, 50], [350, 50], [350, 350], [50, 350]])


@njit
def judged(edges, other, maps):
    arcs = arcs_of(edges)
    judge(arcs, edges, edges, other, maps)
    for arc in arcs:
        arc.worth = arc.weight
    tallies, outcomes = np.zeros(1, TALLY), np.zeros((2, KINDS))
    tally(arcs, BOX, 1.0, tallies, 0)
    count_outcomes(arcs, outcomes)
    return arcs, tallies, outcomes, best_part((arcs, arcs), BOX)


def test_only_corners_are_news_on_a_square_and_nothing_on_a_circle():
    square, ring = (judged(edges_along(xy), *target(xy))[0] for xy in (SQUARE, circle(120)))
    assert len(square) == pytest.approx(4 * 300 / (2 * ARC_POINTS), abs=1)
    is_news = square["kind"] % RUNS == 0
    assert 4 <= is_news.sum() <= 9  # a corner may fall between two arcs
    assert square["turn"][~is_news].max() < 0.01
    assert (ring["kind"][1:] % RUNS > 0).all()
    assert (ring["kind"][9:] % RUNS == RUNS - 1).all()


def test_a_faint_arc_weighs_less():
    edges = edges_along(circle(60), circle(100))
    edges["contrast"][:60] = 10
    weights = judged(edges, *target(circle(60)))[0]["weight"]
    assert weights[0] < 0.1
    assert weights[-2] == pytest.approx(1)


@pytest.mark.parametrize("gap", [0, 1, 1.5, 4])
def test_agreement_falls_with_the_gap_as_the_closed_form_does(gap):
    [counted] = judged(edges_along(circle(60 + gap)), *target(circle(60)))[1]
    near = max(1 - gap**2 / (8 * NEAR_PX**2), 0) ** 4
    assert near == pytest.approx(math.exp(-(gap**2) / (2 * NEAR_PX**2)), abs=0.04)
    assert counted["share"] == pytest.approx(near**2 * (3 - 2 * near), abs=0.03)
    assert (counted["exactly"] > 0.9) == (gap == 0)


@pytest.mark.parametrize("way", [1, -1])
def test_polarity_tells_an_inverted_copy(way):
    [counted] = judged(edges_along(circle(60)[::way]), *target(circle(60)))[1]
    assert counted["polarity"] == pytest.approx(way, abs=0.02)


def test_a_lattice_runs_in_two_directions_and_a_circle_in_all():
    square, ring = (judged(edges_along(xy), *target(xy))[1][0] for xy in (SQUARE, circle(120)))
    assert square["directions"] < 2.2
    assert ring["directions"] > 6


def test_stripes_agree_under_a_wrong_pose_too_and_are_of_another_kind():
    rings = [circle(radius) for radius in range(40, 120, 4)]
    crowded = judged(edges_along(circle(80)), *target(*rings))[0]
    alone = judged(edges_along(circle(80)), *target(circle(80)))[0]
    assert (crowded["kind"] >= RUNS).mean() > 0.9 > 0.3 > (alone["kind"] >= RUNS).mean()


def test_agreement_in_one_corner_is_not_spread_and_is_the_best_part():
    circles = [circle(25, (x, y)) for x in (60, 200, 340) for y in (60, 200, 340)]
    _, [counted], outcomes, part = judged(edges_along(*circles), *target(circles[0]))
    assert counted["share"] == pytest.approx(1 / 9, abs=0.01)
    assert counted["spread"] < 0.25
    assert part == pytest.approx((25, 25, 100, 100), abs=1)
    followed, agreed = outcomes.sum(axis=1)
    assert followed - agreed == pytest.approx(1, abs=0.2)  # only the next circle's first arc
