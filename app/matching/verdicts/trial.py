"""The trial of one page: does a pose pass, and where else in the page does the query lie?

A trial changes nothing outside itself, so those of different pages run side by side.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from app.matching.nfa.evidence import CLUTTERS
from app.matching.nfa.overlay import Chance
from app.matching.pose.alignment import HOMOGRAPHY, SIMILARITY
from app.matching.pose.contours import Query, contours_of
from app.matching.pose.cylinder import rolled
from app.matching.pose.fitting import quick_look
from app.matching.pose.homographies import carried, inverse, jacobian, nearest_similarity
from app.matching.pose.hypotheses import Hypothesis, hypotheses
from app.matching.pose.second_look import by_consensus, correspondences, is_better, misfits
from app.matching.records import Options
from app.matching.relation import is_a_frame
from app.matching.shortlist import Votes, lies_in
from app.matching.verdicts.fits import Fit, Place, best_fit

DOUBTFUL_SUMS, SLIGHT_DISTORTIONS = (20.0, 70.0), (0.04, 0.6)  # worth a second, stiffer fit
MIN_SUPPORT = 0.6  # of a further pose in a matched page
MIN_PROMISE = 0.25  # once a page has matched, a less promising pose is not worth a fit
# A fit gets a second look if many elements speak for it, and it explains less than its share. That
# is more for rich artwork: of one brewery's labels, the one that is fitted best comes first.
SECOND_LOOK_SUPPORT, SECOND_LOOK_ELEMENTS = 3.0, 3.0
RICH_ELEMENTS, ENOUGH_SHARES = (8.0, 16.0), (0.55, 0.75)
SURE_SUM, TRAILING_SUPPORT = 100.0, 0.6
ECHO = 0.5  # a page is no match for a fit with less than this share of a shared part's sum
MAX_INSTANCES, MAX_PARTS = 256, 4


class Rules(NamedTuple):
    """What the trials of one search share."""

    query: Query
    chance: Chance
    options: Options
    log10_nfa: Callable[[float, float], float]  # of a sum, and a clutter
    seeks_instances: bool
    best_support: float = 0.0  # of any pose so far


class Sighting(NamedTuple):
    """A fit that chance does not explain."""

    fit: Fit
    place: Place

    @property
    def is_part(self) -> bool:
        return self.place.relation == "part"


class Trial:
    def __init__(
        self, rules: Rules, votes: Votes, passed: Sequence[Sighting] = (), surest_part: float = 0.0
    ) -> None:
        self._rules, self._votes = rules, votes
        self.page = votes.page
        self.passed = list(passed)
        self.failed: list[Fit] = []
        self.surest_part = surest_part  # its sum, before it is judged against its own page

    def judge(self, hypothesis: Hypothesis) -> Self:
        if self._try(hypothesis) and self._rules.seeks_instances:
            self.find_other_instances()
        # A shared border also fits when it is stretched or slid along: poorly, and everywhere.
        if all(one.is_part or one.fit.total < ECHO * self.surest_part for one in self.passed):
            self.passed = [one for one in self.passed if one.is_part]
        return self

    def find_other_instances(self) -> Self:
        """Try the pairs that no instance explains, until they give no more."""
        query, (page, stored, pairs, gains) = self._rules.query, self._votes
        seen, kept = query.contours.frames[pairs[:, 0], :2], stored.frames[pairs[:, 1], :2]
        is_left = np.ones(len(pairs), np.bool_)
        for count, (_, place) in enumerate(self.passed, 1):  # the list grows as more are found
            is_left &= ~_explained_by(place, seen, kept)
            if count == len(self.passed) and count < (
                MAX_PARTS if place.relation == "part" else MAX_INSTANCES
            ):
                left = Votes(page, stored, pairs[is_left], gains[is_left])
                others = hypotheses(query.contours.frames, [left], self._rules.options.mirror, 4)
                looks = [
                    quick_look(query, h) for h in others if h.zoom and h.support >= MIN_SUPPORT
                ]
                looks.sort(key=lambda look: -look.promise)
                promising = (look for promise, look in looks[:3] if promise >= MIN_PROMISE)
                any(self._try(look._replace(rank=count)) for look in promising)
        return self

    def _try(self, hypothesis: Hypothesis) -> bool:
        fit = self._best_fit(hypothesis)
        if fit is None:
            return False
        if self._is_meaningful(fit) and not is_a_frame(fit.overlay):
            sighting = Sighting(fit, fit.place)
            self.surest_part = max(self.surest_part, fit.total * sighting.is_part)
            if not self._is_new(sighting):
                return False
            if sighting.is_part:
                fit = fit.in_its_own_page(self._rules.chance)
            if self._is_meaningful(fit):
                self.passed.append(sighting._replace(fit=fit))
                return True
        self.failed.append(fit)
        return False

    def _is_meaningful(self, fit: Fit) -> bool:
        return 10 ** self._rules.log10_nfa(fit.total, fit.clutter) < self._rules.options.epsilon

    def _best_fit(self, hypothesis: Hypothesis) -> Fit | None:
        """What is tried does not hang on `epsilon`, so neither does an NFA."""
        query, chance = self._rules.query, self._rules.chance
        first = best_fit(query, hypothesis, chance, HOMOGRAPHY)
        fits = [first]
        if first and _may_have_slanted(first):
            pose = nearest_similarity(first.overlay.pose, hypothesis.centre)
            fits.append(best_fit(query, hypothesis._replace(pose=pose), chance, SIMILARITY))
        fit = _best(fits)
        if _is_explained(fit) or (fit and self._is_sure_to_trail(fit)):
            return fit
        is_supported = hypothesis.rank == 0 and hypothesis.support >= SECOND_LOOK_SUPPORT
        if is_supported or (fit and fit.overlay.paired.evidence >= SECOND_LOOK_ELEMENTS):
            return self._second_look(hypothesis, fit)
        return fit

    def _is_sure_to_trail(self, fit: Fit) -> bool:
        """It is a match, and a better pose would hardly make it the first."""
        is_behind = fit.hypothesis.support < TRAILING_SUPPORT * self._rules.best_support
        return is_behind and fit.total >= SURE_SUM and fit.place.relation != "part"

    def _second_look(self, hypothesis: Hypothesis, fit: Fit | None) -> Fit | None:
        query, chance, stored = (
            self._rules.query,
            self._rules.chance,
            contours_of(self._votes.stored),
        )
        pose = fit.overlay.pose if fit else hypothesis.pose
        pairs = correspondences(query, stored, hypothesis, pose)
        if (agreed := by_consensus(hypothesis, pairs)) is None or not self._is_allowed(agreed):
            return fit
        if not fit or is_better(misfits(pairs, agreed.pose), misfits(pairs, pose)):
            fit = _best([fit, best_fit(query, agreed, chance)])
            if _is_explained(fit):
                return fit
            pairs = correspondences(query, stored, hypothesis, agreed.pose)
        # Between two clean drawings, rolling only squeezes one word until it fits another.
        if fit and max(laid.tallies["clutter"][:2].max() for laid in fit.overlays) <= CLUTTERS[0]:
            return fit
        if (label := rolled(stored, agreed, pairs)) and self._is_allowed(label[1]):
            return _best([fit, best_fit(query, label[1], chance, rolled=label[0])])
        return fit

    def _is_allowed(self, hypothesis: Hypothesis) -> bool:
        a, b, c, d = jacobian(hypothesis.pose, hypothesis.centre)
        return self._rules.options.mirror or a * d > b * c

    def _is_new(self, sighting: Sighting) -> bool:
        """Not the place asked about, nor one that is already found: a symmetric mark fits twice."""
        page, window = self._rules.options.asked_place or (None, None)
        if page != self.page and not self.passed:
            return True
        seen = sighting.place.agreeing.mean(axis=0, keepdims=True)
        kept = carried(seen, inverse(sighting.place.pose))
        if page == self.page and window and lies_in(self._votes.stored.on_page(kept), window)[0]:
            return False
        # Only a surer fit makes a match of what was found as a part.
        is_match, total = not sighting.is_part, sighting.fit.total
        earlier = (
            one for one in self.passed if not (is_match and one.is_part and one.fit.total < total)
        )
        return not any(_explained_by(other.place, seen, kept)[0] for other in earlier)


def _is_explained(fit: Fit | None) -> bool:
    if fit is None:
        return False
    enough = np.interp(fit.overlay.paired.evidence, RICH_ELEMENTS, ENOUGH_SHARES)
    return bool(fit.overlay.tallies["share"][:2].max() >= enough)


def _best(fits: list[Fit | None]) -> Fit | None:
    return max(filter(None, fits), key=lambda fit: fit.total, default=None)


def _may_have_slanted(fit: Fit) -> bool:
    """With part of a plain mark hidden, a homography slants to explain what is left."""
    is_doubtful = DOUBTFUL_SUMS[0] < fit.total < DOUBTFUL_SUMS[1]
    return is_doubtful and SLIGHT_DISTORTIONS[0] < fit.overlay.distortion < SLIGHT_DISTORTIONS[1]


def _explained_by(place: Place, seen: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Which pairs of places lie within what agrees, in the query and in the page alike."""
    left, top, width, height = cv2.boundingRect(place.agreeing)
    centre, reach = (left + width / 2, top + height / 2), (0.55 * width, 0.55 * height)
    inside = (np.abs(seen - centre) <= reach) & (
        np.abs(carried(kept, place.pose) - centre) <= reach
    )
    return inside[:, 0] & inside[:, 1]
