"""The paper's own rule: a pair of elements matches when its NFA is at most ε (Musé et al.)."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.nfa.codes import CodeSample, as_columns, scan, score_pairs
from app.matching.records import ElementMatch
from app.shapes import Shapes
from app.shapes.codes import LONG, SHORT, encode

# Plain codes decide nothing: their features are so far from independent that the round blobs of
# any two photos would match.
DECIDING_FORMS = LONG, SHORT
MAX_PAIRS = 10_000  # a huge ε would otherwise ask for every pair there is
# A query element and a stored one whose tags share a bit are not compared.
_HAS_LONG_CODE, _ONE_HAND, _OTHER_HAND = 1, 2, 4


class MeaningfulPairs(NamedTuple):
    """Surest first."""

    elements: list[ElementMatch]
    pairs: np.ndarray  # int64 rows: query element, stored element, is the query frame flipped


def meaningful_pairs(
    query: Shapes,
    stored: Shapes,
    candidates: np.ndarray | None,
    sample: CodeSample | None,
    log10_tests: float,
    epsilon: float,
    mirror: bool,
    most: int = MAX_PAIRS,
) -> MeaningfulPairs:
    """The `most` surest pairs whose NFA is at most `epsilon`.

    The candidates are judged against the sample. Without either, every pair is judged against the
    stored page's own codes, as in the paper's section 5. With `mirror` each query element is tried
    both ways round, and `log10_tests` should count it twice.
    """
    log10_limit = math.log10(epsilon) - log10_tests
    if candidates is None and sample is None:
        return _among_all(query, stored, log10_tests, log10_limit, mirror, most)
    if candidates is None or sample is None:
        raise ValueError("candidates and a sample go together")
    if not mirror:
        seen = _is_mirrored(query, candidates[:, 0]) ^ (candidates[:, 2] != 0)
        candidates = candidates[seen == _is_mirrored(stored, candidates[:, 1])]
    scored = score_pairs(query, stored, candidates, sample, DECIDING_FORMS)
    rows = np.argsort(scored.log10_probabilities, kind="stable")[:most]
    scores = scored.log10_probabilities[rows]
    rows = rows[np.isfinite(scores) & (scores <= log10_limit)]
    return MeaningfulPairs([scored.match(row, log10_tests) for row in rows], candidates[rows])


def _is_mirrored(shapes: Shapes, elements: np.ndarray) -> np.ndarray:
    _, _, ux, uy, vx, vy = shapes.frames[elements].T
    return ux * vy < uy * vx


def _among_all(
    query: Shapes, stored: Shapes, log10_tests: float, log10_limit: float, mirror: bool, most: int
) -> MeaningfulPairs:
    asked, flips = np.divmod(np.arange(2 * len(query)), 2)
    offered = np.arange(len(stored))
    asked_tags, offered_tags = np.zeros(len(asked), np.uint8), np.zeros(len(offered), np.uint8)
    if not mirror:
        asked_tags[:] = np.where(_is_mirrored(query, asked) ^ (flips != 0), _ONE_HAND, _OTHER_HAND)
        offered_tags[:] = np.where(_is_mirrored(stored, offered), _OTHER_HAND, _ONE_HAND)
    elements, pairs = [], []
    for form in DECIDING_FORMS:
        seen = encode(query, asked, flips, form)
        kept = encode(stored, offered, np.zeros_like(offered), form)
        rows, columns, scores = _surest(
            seen.features[seen.exists],
            asked_tags[seen.exists],
            as_columns(kept.features[kept.exists]),
            offered_tags[kept.exists],
            log10_limit,
            most,
        )
        rows, columns = np.flatnonzero(seen.exists)[rows], offered[kept.exists][columns]
        nfas = (scores + log10_tests).tolist()
        elements += list(
            map(ElementMatch, nfas, seen.curves[rows], kept.curves[columns], strict=True)
        )
        pairs.append(np.column_stack([asked[rows], columns, flips[rows]]))
        asked_tags[seen.exists] |= _HAS_LONG_CODE
        offered_tags[kept.exists] |= _HAS_LONG_CODE
    order = np.argsort([element.log10_nfa for element in elements], kind="stable")[:most]
    return MeaningfulPairs([elements[row] for row in order], np.concatenate(pairs)[order])


def _surest(
    codes: np.ndarray,
    code_tags: np.ndarray,
    columns: np.ndarray,
    column_tags: np.ndarray,
    log10_limit: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `scan`, but keeping only the best: each time that they fill up, the limit tightens."""
    rows, partners, scores = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    start = 0
    while True:
        found = scan(codes[start:], code_tags[start:], columns, column_tags, log10_limit, most)
        rows, partners = np.r_[rows, start + found[0]], np.r_[partners, found[1]]
        scores = np.r_[scores, found[2]]
        best = np.argsort(scores, kind="stable")[:most]
        rows, partners, scores = rows[best], partners[best], scores[best]
        if len(found[0]) < most:
            return rows, partners, scores
        start += found[0][-1] + 1
        log10_limit = np.nextafter(scores[-1], -np.inf)
