"""One pose, refined and read: its sum of evidence, and what it shows the two pictures to share."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from app.matching.nfa.elements import distances_elsewhere, element_evidence
from app.matching.nfa.evidence import as_photo, fitted_weights, readings
from app.matching.nfa.overlay import Chance, Overlay, overlays
from app.matching.nfa.rareness import Rareness
from app.matching.pose.alignment import HOMOGRAPHY
from app.matching.pose.contours import Contours, Query, contours_of
from app.matching.pose.hypotheses import Hypothesis
from app.matching.records import Relation
from app.matching.relation import agreeing_in_part, clutter_of, relation_of, traits_of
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
    overlays: list[Overlay]  # likewise
    clutter: float
    hypothesis: Hypothesis
    query: Contours

    @property
    def stored(self) -> Shapes:
        return self.hypothesis.votes.stored

    @property
    def traits(self) -> np.ndarray:
        """Of its relation."""
        return traits_of(self.overlay, self.overlays, self.query, contours_of(self.stored))

    @property
    def place(self) -> Place:
        laid = self.overlay
        relation = relation_of(laid, self.traits)
        agreeing = agreeing_in_part(laid) if relation == "part" else laid.agreeing
        return Place(laid.pose, agreeing, relation, laid.inverted)

    def in_its_own_page(self, chance: Chance) -> Fit:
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
    clutter = clutter_of(found)
    photo = as_photo(clutter)
    rows = np.concatenate(
        [
            readings(laid.tallies, laid.paired.evidence, laid.paired.rareness, laid.bending, photo)
            for laid in found
        ]
    )
    sums = fitted_weights().sums(rows).reshape(len(found), -1).max(axis=1)
    best = int(sums.argmax())
    return Fit(
        float(sums[best]),
        found[best],
        rows,
        found,
        clutter,
        hypothesis,
        query.contours,
    )


def _known_chances(stored: Shapes, chance: Chance) -> np.ndarray:
    """They are kept while the page is in memory: the same few strangers meet most queries."""
    known = _chances.get(stored)
    if known is None or known[0] is not chance.rareness:
        known = _chances[stored] = chance.rareness, np.full(len(stored), np.nan, np.float32)
    return known[1]
