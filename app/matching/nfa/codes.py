"""The number of false alarms of one pair of shape elements (Musé et al., section 2).

    NFA = N_Q · N_B · Π_i P_i(d),   d = max_i d_i

d_i is the L∞ distance between the two codes' i-th features, and P_i(d) the share of the
background's codes whose i-th feature lies within d of the query's. A pair is compared in the first
form of code that both elements have, and each form has its own background.

A pair is an int64 row: query element, stored element, is the query frame's x flipped.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.matching.records import ElementMatch
from app.runtime.kernel import int64, kernel
from app.shapes import Shapes
from app.shapes.codes import END_SIZE, LONG, PIECE_SIZE, PLAIN, SHORT, Form, encode

# Short codes have fewer features, so each needs a lower floor to reach the same NFA.
SAMPLE_SIZES = {LONG: 896, SHORT: 1408, PLAIN: 384}
ELEMENTS_DRAWN = 8192  # enough to fill the sample from photos, where few lines are long
PAIRS_TRIED = 12  # by `best_elements`, which runs for every match reported
_OUT_OF_REACH = 32767
_BLOCK = 1 << 14  # distances counted at a time, so that the count fits 16 bits


@dataclass(frozen=True, eq=False)
class CodeSample:
    """For each form, the features of unrelated codes, one code a column."""

    features: Mapping[Form, np.ndarray]

    @classmethod
    def learn(cls, pages: Sequence[Shapes], rng: np.random.Generator) -> CodeSample:
        """Every element of every page is as likely to be drawn."""
        starts = np.cumsum([0, *map(len, pages)])
        drawn = np.sort(rng.choice(starts[-1], min(starts[-1], ELEMENTS_DRAWN), replace=False))
        cuts = np.searchsorted(drawn, starts)
        features = {}
        for form, size in SAMPLE_SIZES.items():
            found = [np.empty((0, form.pieces * (PIECE_SIZE + END_SIZE)), np.int16)]
            for index, page in enumerate(pages):
                elements = drawn[cuts[index] : cuts[index + 1]] - starts[index]
                codes = encode(page, elements, np.zeros_like(elements), form)
                found.append(codes.features[codes.exists])
            features[form] = as_columns(rng.permutation(np.concatenate(found))[:size])
        return cls(features)

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{form.name}_codes": columns for form, columns in self.features.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> CodeSample:
        return cls({form: np.array(arrays[f"{form.name}_codes"]) for form in SAMPLE_SIZES})


class ScoredPairs(NamedTuple):
    """One row for each pair asked."""

    log10_probabilities: np.ndarray  # infinite where the two share no form of code
    sizes: np.ndarray  # how many points of the two curves count
    query_curves: np.ndarray
    image_curves: np.ndarray

    def match(self, row: int, log10_tests: float) -> ElementMatch:
        size = self.sizes[row]
        return ElementMatch(
            float(self.log10_probabilities[row] + log10_tests),
            self.query_curves[row, :size],
            self.image_curves[row, :size],
        )


def as_columns(features: np.ndarray) -> np.ndarray:
    """The layout in which one code is compared with many at once."""
    return np.array(features.T, order="C")


def score_pairs(
    query: Shapes, stored: Shapes, pairs: np.ndarray, sample: CodeSample, forms: Sequence[Form]
) -> ScoredPairs:
    scores, sizes = np.full(len(pairs), np.inf), np.zeros(len(pairs), np.int64)
    query_curves, image_curves = np.empty((2, len(pairs), LONG.points, 2))
    rows = np.arange(len(pairs))
    for form in forms:
        if not len(rows):
            break
        query_elements, stored_elements, flips = pairs[rows].T.copy()
        seen = encode(query, query_elements, flips, form)
        kept = encode(stored, stored_elements, np.zeros_like(flips), form)
        is_coded = seen.exists & kept.exists
        size = form.points
        scores[rows] = _score(seen.features, kept.features, is_coded, sample.features[form])
        sizes[rows] = size
        query_curves[rows, :size], image_curves[rows, :size] = seen.curves, kept.curves
        rows = rows[~is_coded]
    return ScoredPairs(scores, sizes, query_curves, image_curves)


def best_elements(
    query: Shapes,
    stored: Shapes,
    pairs: np.ndarray,
    sample: CodeSample,
    log10_tests: float,
    most: int = 3,
) -> list[ElementMatch]:
    """Of the first few pairs, those of least NFA that lie apart in the query, surest first."""
    scored = score_pairs(query, stored, pairs[:PAIRS_TRIED], sample, (LONG, SHORT, PLAIN))
    order = np.argsort(scored.log10_probabilities, kind="stable")
    order = order[np.isfinite(scored.log10_probabilities[order])]
    rows = _apart(scored.query_curves, scored.sizes, order, most)
    return [scored.match(row, log10_tests) for row in rows]


@kernel
def feature_distances(code: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] becomes the L∞ distance between the i-th features of the code and of column j."""
    out[:] = 0
    for at in range(0, len(code), 4):
        farthest = out[min(at // PIECE_SIZE, len(out) - 1)]
        a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        own_a, own_b, own_c, own_d = code[at], code[at + 1], code[at + 2], code[at + 3]
        for column in range(len(farthest)):
            first = max(_gap(a[column], own_a), _gap(b[column], own_b))
            second = max(_gap(c[column], own_c), _gap(d[column], own_d))
            farthest[column] = max(farthest[column], max(first, second))


@kernel
def _gap(a: np.int16, b: np.int16) -> np.int16:
    """|a - b|. The casts keep it in 16 bits, which vectorise four times as wide."""
    return max(np.int16(a - b), np.int16(b - a))


@kernel
def _distance_table(columns: np.ndarray) -> np.ndarray:
    return np.empty((len(columns) // (PIECE_SIZE + END_SIZE) + 1, columns.shape[1]), np.int16)


@kernel
def log10_probability(distances: np.ndarray, radius: int, unseen: int) -> float:
    """log10 of Π_i P_i(radius).

    `unseen` is 1 if the code under test is not among the columns. It then joins them, so that no
    share is zero and an exact copy has a finite NFA.
    """
    product, count = 1.0, distances.shape[1]
    for feature in range(len(distances)):
        within = unseen
        for start in range(0, count, _BLOCK):
            within += _count_within(distances[feature, start : start + _BLOCK], np.int16(radius))
        product *= max(within, 1) / (count + unseen)
    return math.log10(product)


@kernel
def _count_within(distances: np.ndarray, radius: np.int16) -> int:
    within = np.int16(0)
    for index in range(len(distances)):
        within = np.int16(within + np.int16(distances[index] <= radius))
    return int(within)


@kernel
def meaningful_radius(distances: np.ndarray, least: int, log10_limit: float, unseen: int) -> int:
    """The paper's d*: the largest radius of probability within the limit; -1 if below `least`."""
    if least >= _OUT_OF_REACH or log10_probability(distances, least, unseen) > log10_limit:
        return -1
    low, high = int64(least), int64(_OUT_OF_REACH)
    while high - low > 1:
        middle = min((low + high) // 2, 2 * low + 16)  # it seldom lies far above `least`
        if log10_probability(distances, middle, unseen) <= log10_limit:
            low = middle
        else:
            high = middle
    return low


@kernel
def _score(
    seen: np.ndarray, kept: np.ndarray, is_coded: np.ndarray, sample: np.ndarray
) -> np.ndarray:
    scores = np.full(len(seen), np.inf)
    distances = _distance_table(sample)
    for pair in np.flatnonzero(is_coded):
        radius = 0
        for at in range(seen.shape[1]):
            radius = max(radius, int64(_gap(seen[pair, at], kept[pair, at])))
        feature_distances(seen[pair], sample, distances)
        scores[pair] = log10_probability(distances, radius, int64(1))
    return scores


@kernel
def scan(
    codes: np.ndarray,
    code_tags: np.ndarray,
    columns: np.ndarray,
    column_tags: np.ndarray,
    log10_limit: float,
    room: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each code against each column, the columns being the background too.

    Gives code, column and log10 probability of the pairs within the limit, and stops after the
    code that brings them to `room`. Two whose uint8 tags share a bit are no pair.
    """
    count, unseen = columns.shape[1], int64(0)
    found, scores = np.empty((2, room + count), np.int64), np.empty(room + count)
    distances, joint = _distance_table(columns), np.empty(count, np.int16)
    total = 0
    for index in range(len(codes)):
        if total >= room:
            break
        feature_distances(codes[index], columns, distances)
        tag = code_tags[index]
        for column in range(count):
            joint[column] = _OUT_OF_REACH if tag & column_tags[column] else 0
        for feature in range(len(distances)):
            for column in range(count):
                joint[column] = max(joint[column], distances[feature, column])
        nearest = np.int16(_OUT_OF_REACH)
        for column in range(count):
            nearest = min(nearest, joint[column])
        radius = meaningful_radius(distances, int64(nearest), log10_limit, unseen)
        for column in range(count if radius >= 0 else 0):
            if joint[column] <= radius:
                found[0, total], found[1, total] = index, column
                scores[total] = log10_probability(distances, int64(joint[column]), unseen)
                total += 1
    return found[0, :total], found[1, :total], scores[:total]


@kernel
def _apart(curves: np.ndarray, sizes: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """The first rows of `order` whose curves share less than about half with an earlier one."""
    chosen, total = np.empty(most, np.int64), 0
    for row in order:
        if total == most:
            break
        is_apart = True
        for earlier in chosen[:total]:
            one, other = curves[row, : sizes[row]], curves[earlier, : sizes[earlier]]
            is_apart &= not (_passes_middle(one, other) or _passes_middle(other, one))
        if is_apart:
            chosen[total] = row
            total += 1
    return chosen[:total]


@kernel
def _passes_middle(curve: np.ndarray, other: np.ndarray) -> bool:
    """Does the curve come within one of its own steps of the other's middle point?"""
    x, y = other[len(other) // 2, 0], other[len(other) // 2, 1]
    for index in range(1, len(curve)):
        at_x, at_y = curve[index, 0], curve[index, 1]
        step = (at_x - curve[index - 1, 0]) ** 2 + (at_y - curve[index - 1, 1]) ** 2
        if (at_x - x) ** 2 + (at_y - y) ** 2 <= step:
            return True
    return False
