"""One number for how well a pose holds. The background turns it into an NFA.

Two things can be going on, and each has a linear score. One picture may be *imaged* in the other,
so that one of them is largely explained, and precisely. Or it may be *redrawn* as an outline, so
that both are wholly explained once they may bend. The weights come from a logistic fit of right
pages against the best wrong page of each search.
"""

import math
from typing import NamedTuple

from app.shapes.kernel import brief, helper, inner

SHARED_PART_SCORE = -18.0  # what a watermark or a heading earns, however exactly it agrees


class Traits(NamedTuple):
    """What is measured of a pose. "Either" is the better explained of query and page."""

    precise: float = 0.0  # the weight of contour that agrees to within a pixel
    explained: float = 0.0  # the share of either's contour that agrees
    spread: float = 0.0  # the share of either's patches in the overlap that agree
    in_view: float = 0.0  # the share of either's contour that lies in the overlap
    one_cluttered: float = 0.0  # the share of broken lines, on the side that has more
    both_cluttered: float = 0.0  # and on the side that has less
    distortion: float = 0.0  # how far the pose is from a similarity
    bending: float = 0.0  # how far the elastic mesh moved, as a share of the side
    both_explained: float = 0.0  # the lesser share that agrees after bending
    conflict: float = 0.0  # the share of contour where each side draws something else
    polarity: float = 0.0  # 1 if the dark sides all agree or all differ; an outline has both


NO_TRAITS = Traits()


@brief
def group_score(traits: Traits, evidence: float) -> float:
    """`evidence` is that of the agreeing elements."""
    rarity = math.log(evidence + 1.5)
    imaged = (
        2.3 * rarity
        + 2.15 * math.log(traits.precise + 20)
        + 6.0 * math.log(traits.explained + 0.03)
        + 8.0 * traits.in_view
        # Photos agree less than drawings do when they are the same, and less when they are not.
        + 4.3 * traits.one_cluttered
        + 3.4 * traits.both_cluttered
        - 0.5 * math.log(traits.distortion + 0.03)
        - 250 * traits.bending
        - 24.15
    )
    redrawn = 3.2 * rarity + 20 * traits.both_explained - 10 * traits.polarity - 13.3
    score = max(imaged, redrawn) + math.log1p(math.exp(-abs(imaged - redrawn)))
    score -= contradiction(traits)
    return min(score, SHARED_PART_SCORE + wholeness(traits) * (score - SHARED_PART_SCORE))


@brief
def contradiction(traits: Traits) -> float:
    """Two clean drawings that agree exactly here and draw different things there share a badge.

    Clutter, an outline's unsteady hand and a few stray strokes all explain conflict away.
    """
    clean = _ramp(traits.one_cluttered, 0.3, 0.0)
    exact = _ramp(traits.precise, 200.0, 500.0) * traits.polarity
    return 70 * max(traits.conflict - 0.11, 0) * clean * exact


@helper
def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0), 1)


@inner
def wholeness(traits: Traits) -> float:
    """1 when the pose accounts for most of either picture, 0 when for a mere part of both."""
    # Two overlapping views are judged on their overlap, if that is a good half of one of them.
    counted = max(traits.in_view, 0.5)
    expected = 0.48 - 0.45 * traits.one_cluttered
    by_area = _ramp(traits.spread * traits.in_view / counted, 0.4, 0.65)
    explained = max(traits.explained, traits.both_explained) / counted
    return min(by_area, _ramp(explained, expected - 0.15, expected))
