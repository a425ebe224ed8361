"""From the pieces of an overlay to their sum, and from that to a number of false alarms.

An overlay is read four ways: by the arcs of either picture, in all the overlap or in its best part.

    sum = independence · Σ -ln p,     NFA = pages · poses · P[a stranger's pose gives this sum]

One coincidence, such as a shared letter, makes many pieces agree at once, so each counts as only a
share of an independent one. That share is least when much of the reading disagrees, and between
two clean drawings, which are made of the same few forms.
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from app.matching.nfa.overlay import QUERY_PART, STORED_PART, USUAL_CHANCE
from app.runtime.kernel import brief

WEIGHTS_FILE = files("app.matching.nfa") / "weights.json"
POSES = 3  # that are tried for each page, at most
# The near-twins that a query can expect, at most, and the pages that hold half of them.
TWINS, TWIN_PAGES = 0.06, 3000
# The mean of their sums: between two drawings, and with a photo, which shows less. These follow the
# highest 2% of the sums of queries with no match.
TWIN_REACHES = 42.0, 14.0
CLUTTERS = 0.03, 0.25  # of a drawing, at most, and of a photo, at least
# The logarithm of the independence is linear in these.
TRAITS = (
    "one",
    "share",
    "spread",
    "other_spread",
    "rareness",
    "in_view",
    "clutter",
    "clean",
    "conflict",
    "exactly",
    "directions",
    "bending",
    "polarity",
    "part",
    "photo",
)


def as_photo(clutter: float) -> float:
    """From 0 for two drawings to 1 for a pair with a photo."""
    return float(np.interp(clutter, CLUTTERS, (0, 1)))


def log_accidents[Sums: (float, np.ndarray)](total: Sums, pages: int) -> Sums:
    """ln of the number of strangers' poses that give such a sum by accident.

    Independent pieces would reach s with probability exp(-s). How many agree for one coincidence
    is itself a matter of chance: with an exponential law for that, the probability is
    2√s K₁(2√s), which the closed form below follows to within a tenth.
    """
    root = np.sqrt(total)
    return math.log(pages * POSES) + 0.5 * np.log1p(math.pi * root) - 2 * root


def log10_nfa[Sums: (float, np.ndarray)](
    total: Sums, clutter: Sums, pages: int, crowding: float = 1.0
) -> Sums:
    """In a collection with `crowding` times the usual look-alikes.

    A few marks are near-twins, drawn alike by design, whose sums reach further than accidents do.
    Such designs are commonplaces, and a few thousand marks already hold most of them.
    """
    reach = np.interp(clutter, CLUTTERS, TWIN_REACHES)
    twins = math.log(TWINS * pages / (pages + TWIN_PAGES)) - total / reach
    return np.logaddexp(math.log(crowding) + log_accidents(total, pages), twins) / math.log(10)


class Weights(NamedTuple):
    """What `app.training` fits."""

    elements: float  # an element's -ln p, for each unit of ln(chance distance / distance)
    traits: np.ndarray

    def sums(self, readings: np.ndarray) -> np.ndarray:
        pieces = readings[:, 0] + self.elements * readings[:, 1]
        return pieces * np.exp(readings[:, 2:] @ self.traits)

    def to_json(self) -> str:
        traits = dict(zip(TRAITS, self.traits.round(3).tolist(), strict=True))
        return json.dumps({"elements": round(self.elements, 3), "traits": traits}, indent=2)


@cache
def fitted_weights() -> Weights:
    read = json.loads(WEIGHTS_FILE.read_text())
    traits = np.array([read["traits"][name] for name in TRAITS])
    return Weights(read["elements"], traits)


@brief
def readings(
    tallies: np.ndarray, elements: float, rareness: float, bending: float, photo: float
) -> np.ndarray:
    """A row for each tally: the evidence of its arcs, that of the elements, then the `TRAITS`."""
    rows = np.empty((len(tallies), 2 + len(TRAITS)))
    for row in range(len(tallies)):
        own, other = tallies[row], tallies[row ^ 1]
        clean = (1 - other.clutter) ** 4
        rows[row] = (
            min(own.evidence, other.evidence),  # many arcs may have one partner
            elements,
            1.0,
            math.log(own.share + 0.05),
            own.spread,
            other.spread,
            4 * (rareness - USUAL_CHANCE),
            math.log(max(own.in_view, other.in_view, 0.2)),
            other.clutter,
            clean,
            clean * (1 - other.share),
            clean * own.exactly,
            math.log(own.directions),
            100 * bending,
            abs(own.polarity),
            1.0 if row in (STORED_PART, QUERY_PART) else 0.0,
            photo,
        )
    return rows
