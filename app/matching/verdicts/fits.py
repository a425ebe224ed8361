"""One pose, refined and read: its sum of evidence, and what it shows the two pictures to share."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from app.matching.nfa.elements import distances_elsewhere, element_evidence
from app.matching.nfa.evidence import fitted_weights, readings
from app.matching.nfa.overlay import Chance, Overlay, overlays
from app.matching.nfa.rareness import Rareness
from app.matching.pose.alignment import HOMOGRAPHY
from app.matching.pose.contours import Contours, Query, contours_of
from app.matching.pose.hypotheses import Hypothesis
from app.matching.records import Relation
from app.matching.relation import (
    agreeing_in_part,
    clutter_of,
    is_a_badge,
    is_a_corner,
    is_one_spot,
    relation_of,
)
from app.shapes import Shapes

_chances = WeakKeyDictionary[Shapes, tuple[Rareness, np.ndarray]]()


class Place(NamedTuple):
    pose: np.ndarray  # stored to query working pixels
    agreeing: np.ndarray  # (n, 2) float32 points of contour, in query working pixels
    relation: Relation
    inverted: bool = False


class Fit(NamedTuple):
    total: float  # the greatest sum of its readings
    overlay: Overlay  # that gave it
    readings: np.ndarray  # of every octave
    extents: list[np.ndarray]  # likewise
    clutter: float
    hypothesis: Hypothesis
    query: Contours
    is_rolled: bool

    @property
    def stored(self) -> Shapes:
        return self.hypothesis.votes.stored

    @property
    def place(self) -> Place:
        laid = self.overlay
        relation = relation_of(laid.extents, self.extents, self.clutter)
        pages = self.query, contours_of(self.stored)
        if relation != "part" and (
            is_a_badge(laid, self.clutter)
            or is_a_corner(laid, *pages, self.is_rolled)
            or (not self.is_rolled and is_one_spot(laid, self.extents, *pages))
        ):
            relation = "part"
        agreeing = agreeing_in_part(laid) if relation == "part" else laid.agreeing
        return Place(laid.pose, agreeing, relation, laid.inverted)

    def in_its_own_page(self, chance: Chance) -> "Fit":
        """Judged against the rest of its page too, where a word's letters are all found again."""
        laid, stored = self.overlay.paired, self.stored
        seen, kept = laid.pairs[:, 0], laid.pairs[:, 1].copy()
        usual = chance.distances[seen]
        nearer = np.minimum(usual, distances_elsewhere(stored.frames, stored.descriptors, kept))
        pairs = self.query.frames[seen], stored.descriptors[kept], laid.distances
        left = element_evidence(*pairs, nearer) / (element_evidence(*pairs, usual) + 1e-9)
        return self._replace(total=self.total * min(left, 1) ** 2)


def best_fit(
    query: Query,
    hypothesis: Hypothesis,
    chance: Chance,
    model: int = HOMOGRAPHY,
    rolled: Contours | None = None,
) -> Fit | None:
    """`rolled` stands for the stored one's contours, when it is not flat."""
    votes, pose, centre, radius, *_ = hypothesis
    page, chances = rolled or contours_of(votes.stored), _known_chances(votes.stored, chance)
    found = overlays(query, page, chance, chances, pose, centre, radius, model)
    if not found:
        return None
    rows = np.concatenate(
        [readings(laid.tallies, laid.paired.evidence, laid.bending) for laid in found]
    )
    sums = fitted_weights().sums(rows).reshape(len(found), -1).max(axis=1)
    best, extents = int(sums.argmax()), [laid.extents for laid in found]
    return Fit(
        float(sums[best]),
        found[best],
        rows,
        extents,
        clutter_of(extents),
        hypothesis,
        query.contours,
        rolled is not None,
    )


def _known_chances(stored: Shapes, chance: Chance) -> np.ndarray:
    """They are kept while the page is in memory: the same few strangers meet most queries."""
    known = _chances.get(stored)
    if known is None or known[0] is not chance.rareness:
        known = _chances[stored] = chance.rareness, np.full(len(stored), np.nan, np.float32)
    return known[1]
