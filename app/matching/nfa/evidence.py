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

from app.matching.nfa.overlay import QUERY_PART, STORED_PART
from app.runtime.kernel import brief

WEIGHTS_FILE = files("app.matching.nfa") / "weights.json"
POSES = 3  # that are tried for each page, at most
# The share of poses that meet a near-twin, and the mean of their sums: between two drawings, and
# with a photo, which shows less. They follow the highest 2% of the sums of queries with no match.
TWINS, TWIN_REACHES = 1e-5, (42.0, 14.0)
CLUTTERS = 0.03, 0.25  # of a drawing, at most, and of a photo, at least
# The logarithm of the independence is linear in these.
TRAITS = (
    "one",
    "share",
    "spread",
    "in_view",
    "clutter",
    "clean",
    "conflict",
    "exactly",
    "directions",
    "bending",
    "polarity",
    "part",
)


def surprise(total: float | np.ndarray, clutter: float | np.ndarray) -> np.ndarray:
    """-ln of the probability that a stranger's pose gives such a sum.

    Independent pieces would reach s with probability exp(-s). How many agree for one coincidence
    is itself a matter of chance: with an exponential law for that, the probability is
    2√s K₁(2√s), which the closed form below follows to within a tenth. And a few marks are
    near-twins, drawn alike by design, whose sums reach further still.
    """
    root = np.sqrt(total)
    by_accident = 0.5 * np.log1p(math.pi * root) - 2 * root
    by_design = math.log(TWINS) - total / np.interp(clutter, CLUTTERS, TWIN_REACHES)
    return -np.logaddexp(by_accident, by_design)


def log10_nfa(surprise: float, pages: int, crowding: float = 1.0) -> float:
    """In a collection with `crowding` times the usual look-alikes."""
    return math.log10(pages * POSES * crowding) - surprise / math.log(10)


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
def readings(tallies: np.ndarray, elements: float, bending: float) -> np.ndarray:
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
            math.log(max(own.in_view, other.in_view, 0.2)),
            other.clutter,
            clean,
            clean * (1 - other.share),
            clean * own.exactly,
            math.log(own.directions),
            100 * bending,
            abs(own.polarity),
            1.0 if row in (STORED_PART, QUERY_PART) else 0.0,
        )
    return rows
