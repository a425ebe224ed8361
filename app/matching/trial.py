"""The trial of one page: does a pose pass, and where else in the page does the query lie?

A trial changes nothing outside itself, so those of different pages run side by side.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from app.matching.alignment import HOMOGRAPHY, SIMILARITY
from app.matching.contours import Query
from app.matching.edges import bounds
from app.matching.hypotheses import Hypothesis, hypotheses
from app.matching.overlay import Overlay
from app.matching.poses import carried, inverse, jacobian, nearest_similarity
from app.matching.rareness import RarenessSample
from app.matching.records import Options
from app.matching.shortlist import Votes, lies_in
from app.matching.verification import Fit, best_fit, by_consensus, quick_look

DOUBTFUL_SCORES, SLIGHT_DISTORTIONS = (-8.0, 4.0), (0.04, 0.6)  # worth a second, stiffer fit
MIN_SUPPORT = 0.6  # of a further pose in a matched page
MIN_PROMISE = 0.25  # once a page has matched, a less promising pose is not worth a fit
CONSENSUS_SUPPORT = 3.0  # a pose that fails with this much support gets a second chance
MAX_INSTANCES = 256


class Rules(NamedTuple):
    """What the trials of one search share."""

    query: Query
    rareness: RarenessSample
    options: Options
    threshold: float
    enough: float  # a fit that scores this much goes no finer
    seeks_instances: bool


class Trial:
    def __init__(self, rules: Rules, votes: Votes, passed: Sequence[Fit] = ()) -> None:
        self._rules, self._votes = rules, votes
        self.page = votes.page
        self.passed = list(passed)
        self.failed: list[Fit] = []

    def judge(self, hypothesis: Hypothesis) -> Self:
        passes = self._try(hypothesis) or self._try_consensus(hypothesis)
        return self.find_other_instances() if passes and self._rules.seeks_instances else self

    def find_other_instances(self) -> Self:
        """Try the pairs that no instance explains, until they give no more."""
        query, (page, stored, pairs, gains) = self._rules.query, self._votes
        seen, kept = query.contours.frames[pairs[:, 0], :2], stored.frames[pairs[:, 1], :2]
        is_left = np.ones(len(pairs), np.bool_)
        for count, fit in enumerate(self.passed, 1):  # the list grows as more are found
            is_left &= ~_explained_by(fit.overlay, seen, kept)
            if count == len(self.passed) and count < MAX_INSTANCES:
                left = Votes(page, stored, pairs[is_left], gains[is_left])
                others = hypotheses(query.contours.frames, [left], self._rules.options.mirror, 4)
                looks = [
                    quick_look(query, h) for h in others if h.zoom and h.support >= MIN_SUPPORT
                ]
                looks.sort(key=lambda look: -look.promise)
                any(self._try(look) for promise, look in looks[:2] if promise >= MIN_PROMISE)
        return self

    def _try(self, hypothesis: Hypothesis) -> bool:
        best = self._best_fit(hypothesis, HOMOGRAPHY)
        if best and DOUBTFUL_SCORES[0] < best.score < DOUBTFUL_SCORES[1]:
            # With part of a plain mark hidden, a homography slants to explain what is left.
            laid = best.overlay
            if SLIGHT_DISTORTIONS[0] < laid.traits.distortion < SLIGHT_DISTORTIONS[1]:
                pose = nearest_similarity(laid.pose, hypothesis.centre)
                upright = self._best_fit(hypothesis._replace(pose=pose), SIMILARITY)
                best = upright if upright and upright.score > best.score else best
        if best is None:
            return False
        passes = best.score >= self._rules.threshold
        (self.passed if passes else self.failed).append(best)
        return passes

    def _try_consensus(self, hypothesis: Hypothesis) -> bool:
        """All of a page's poses would come to the same one, so only its first is given this."""
        if hypothesis.rank or hypothesis.support < CONSENSUS_SUPPORT:
            return False
        agreed = by_consensus(self._rules.query.contours, hypothesis)
        if agreed is None:
            return False
        a, b, c, d = jacobian(agreed.pose, agreed.centre)
        return (self._rules.options.mirror or a * d > b * c) and self._try(agreed)

    def _best_fit(self, hypothesis: Hypothesis, model: int) -> Fit | None:
        rules = self._rules
        found = best_fit(rules.query, hypothesis, rules.rareness, model, rules.enough)
        return found if found and self._is_new_place(found.overlay) else None

    def _is_new_place(self, laid: Overlay) -> bool:
        """Not the place asked about, nor one that is already found: a symmetric mark fits twice."""
        page, window = self._rules.options.asked_place or (None, None)
        if page != self.page and not self.passed:
            return True
        seen = laid.agreeing.mean(axis=0, keepdims=True)
        kept = carried(seen, inverse(laid.pose))
        if page == self.page and window and lies_in(self._votes.stored.on_page(kept), window)[0]:
            return False
        return not any(_explained_by(fit.overlay, seen, kept)[0] for fit in self.passed)


def _explained_by(laid: Overlay, seen: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Which pairs of places lie within what agrees, in the query and in the page alike."""
    left, top, right, bottom = bounds(laid.agreeing)
    centre = (left + right) / 2, (top + bottom) / 2
    reach = 0.55 * (right - left), 0.55 * (bottom - top)
    inside = (np.abs(seen - centre) <= reach) & (np.abs(carried(kept, laid.pose) - centre) <= reach)
    return inside[:, 0] & inside[:, 1]
