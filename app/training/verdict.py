"""The weights of the sum of evidence, from sets with known answers.

They part right pages from wrong ones. Their scale is then set by the strangers, for two drawings
and for photos apart, or the one kind would use up what the other leaves.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from app.matching import Background, Corpus, builtin_background
from app.matching.learning import fits_of
from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.evidence import TRAITS, Weights, as_photo, log10_nfa
from app.training.sets import Case, KnownSet, on_every_core

SMALL_COLLECTIONS = 1, 1, 2, 20  # pages
SHARPNESS = 4.0  # of the loss, in the logarithm of a sum
STRANGER_COST = 4.0  # beside that of a miss
EVENING = 0.6  # the power to which the sets are made to weigh alike
RIDGE = 3.0
EPSILON = 0.01
# The share of the searches that accept a stranger at it: among drawings, and with a photo. Most of
# the first are marks that ask marks. These searches try every pose, where a real one stops soon
# after a match, and so meets about half as many strangers beside it.
FALSE_ALARMS = 0.012, 0.018
RELATIVE_SUM = (
    100.0  # beside the right page, one with more is its kin, such as a brewery's other label
)
_NO_READINGS = np.empty((0, 3 + len(TRAITS)))


class Search(NamedTuple):
    """The readings of the poses that one search tried, each after its fit's clutter."""

    track: str
    half: int  # all the queries of one brand are in the same
    pages: int
    crowding: float
    is_absent: bool
    right: np.ndarray
    wrong: np.ndarray
    wrong_matches: np.ndarray  # those of them that are more than a part, less the next
    kin: np.ndarray


def gather(known: KnownSet, corpus: Corpus, background: Background) -> list[Search]:
    return on_every_core(
        lambda pair: _search(known.name, *pair, corpus, background), enumerate(known.cases)
    )


def gather_small(known: KnownSet) -> list[Search]:
    def search(task: tuple[int, tuple[Case, int]]) -> Search:
        number, (case, size) = task
        chosen = np.random.default_rng(number).choice(len(known.pages), size, replace=False)
        corpus = MemoryCorpus([known.pages[page] for page in chosen])
        return _search(
            f"{size} pages", number, case._replace(track=""), corpus, builtin_background()
        )

    absent = [(case, size) for case in known.cases if not case.right for size in SMALL_COLLECTIONS]
    return on_every_core(search, enumerate(absent))


def fit(searches: Sequence[Search]) -> Weights:
    weights, tried = _parting(searches), [search for search in searches if len(search.wrong)]
    with_photos = np.array([as_photo(np.median(search.wrong[:, 0])) > 0.5 for search in tried])
    one, photo = np.eye(len(TRAITS))[[TRAITS.index("one"), TRAITS.index("photo")]]
    for is_photo, traits in ((False, one), (True, photo), (False, one - photo), (True, photo)):
        alike = list(compress(tried, with_photos == is_photo))
        weights = _scaled(weights, traits, alike, FALSE_ALARMS[is_photo])
    return weights


def _scaled(
    weights: Weights, traits: np.ndarray, searches: Sequence[Search], share: float
) -> Weights:
    """Moved along `traits` until that share of the searches accept a stranger."""

    def moved(step: float) -> Weights:
        return weights._replace(traits=weights.traits + step * traits)

    def excess(step: float) -> float:
        nfas = [_log10_nfa(search, search.wrong_matches, moved(step)) for search in searches]
        return np.quantile(nfas, share) - np.log10(EPSILON)

    return moved(brentq(excess, -10, 10, xtol=1e-3))


def held_out_scores(searches: Sequence[Search], small: Sequence[Search]) -> dict[str, float]:
    """By track, the percentage found, or of false alarms, with the other half's weights."""
    marks: dict[str, list[bool]] = {}
    for half in (0, 1):
        weights = fit([search for search in searches if search.half != half])
        for search in (s for s in (*searches, *small) if s.half == half):
            rivals = np.concatenate([search.wrong_matches, search.kin])
            right, wrong = (_log10_nfa(search, rows, weights) for rows in (search.right, rivals))
            passes = min(right, wrong) < np.log10(EPSILON)
            marks.setdefault(search.track, []).append(
                passes and (search.is_absent or right < wrong)
            )
    return {track: 100 * float(np.mean(found)) for track, found in sorted(marks.items())}


def _log10_nfa(search: Search, rows: np.ndarray, weights: Weights) -> float:
    nfas = log10_nfa(weights.sums(rows[:, 1:]), rows[:, 0], search.pages, search.crowding)
    return float(nfas.min(initial=np.log10(search.pages)))


def _search(name: str, number: int, case: Case, corpus: Corpus, background: Background) -> Search:
    right, wrong, wrong_matches, kin = ([_NO_READINGS] for _ in range(4))
    for found in fits_of(case.query.as_query(), corpus, background):
        is_right, is_match = (
            found.hypothesis.votes.page in case.right,
            found.place.relation != "part",
        )
        rows = np.insert(found.readings, 0, found.clutter, axis=1)
        right += [rows] * (is_right and is_match)
        wrong += [rows] * (not is_right)
        is_kin = bool(case.right) and found.total > RELATIVE_SUM
        wrong_matches += [rows] * (not is_right and is_match and not is_kin)
        kin += [rows] * (not is_right and is_match and is_kin)
    return Search(
        f"{name} {case.track}".strip(),
        min(case.right, default=number // len(SMALL_COLLECTIONS)) % 2,
        corpus.page_count,
        background.crowding,
        not case.right,
        *map(np.concatenate, (right, wrong, wrong_matches, kin)),
    )


def _parting(searches: Sequence[Search]) -> Weights:
    """Right pages should have sums above 1, and wrong ones below. Gross errors cost little more."""
    # A small set is as likely to be a user's kind of picture as a large one.
    sizes = Counter(s.track.split()[0] for s in searches if not s.is_absent)
    shares = {name: (sizes.total() / len(sizes) / size) ** EVENING for name, size in sizes.items()}
    right = [s for s in searches if len(s.right)]
    groups = [(s.right, -1, shares[s.track.split()[0]], s.pages) for s in right]
    groups += [(s.wrong, 1, STRANGER_COST, s.pages) for s in searches if len(s.wrong)]
    rows = np.concatenate([group[0] for group in groups])[:, 1:]
    signs, costs, pages = np.array([group[1:] for group in groups]).T
    counts = [len(group[0]) for group in groups]
    starts = np.cumsum([0, *counts[:-1]])

    def cost(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        elements = np.exp(unknowns[0]) * rows[:, 1]
        pieces = rows[:, 0] + elements + 0.3
        powers = np.exp(3 * SHARPNESS * (np.log(pieces) + rows[:, 2:] @ unknowns[1:]))
        totals = np.add.reduceat(powers, starts) + 1e-300  # a softened maximum
        errors = signs * (np.log(totals) / 3 - 0.5 * np.log(pages / 500))
        losses = np.logaddexp(0, errors)
        slopes = np.repeat(costs * signs * expit(errors) / (1 + losses / 3) / totals, counts)
        gradient = SHARPNESS * (slopes * powers) @ np.column_stack([elements / pieces, rows[:, 2:]])
        shrunk = np.r_[0, 0, 0, unknowns[3:]]
        return costs @ (
            3 * np.log1p(losses / 3)
        ) + RIDGE * shrunk @ shrunk, gradient + 2 * RIDGE * shrunk

    start = np.r_[1.5, -3.0, 1.0, np.zeros(len(TRAITS) - 2)]
    unknowns = minimize(cost, start, jac=True, method="L-BFGS-B").x
    return Weights(float(np.exp(unknowns[0])), unknowns[1:])
