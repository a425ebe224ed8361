"""Learning a background: search the collection with its own pages, and see what strangers score."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.matching.background import Background, NullTail, builtin_background
from app.matching.element_nfa import CodeSample
from app.matching.group_verdict import GroupVerdict
from app.matching.rareness import RarenessSample
from app.matching.records import Corpus, Options
from app.matching.searching import first_neighbours
from app.matching.shortlist import shortlist
from app.matching.verification import Fit
from app.parallel import CORES
from app.shapes import Shapes
from app.shapes.sharing import occupying_a_core

PROBES = 256
PROBE_ELEMENTS = 600  # about as many as a photo has, as a query
SAMPLE_SIZE = 24_000  # descriptors; built-in ones make up what the collection lacks
OWN_SHARE = 0.75
PAGE_SAMPLE = 200  # descriptors of one page at most
RELATIVE_EPSILON = 0.01  # a page that passes at this is a relative, not chance
TAIL_EPSILON = 0.15  # the tail begins at the score that this many strangers a search reach
KINSHIP_SCORE = -10.0
PRIOR_WEIGHT = 4.0  # the built-in tail counts as this many strangers seen in the tail
WORN_RATE = 1.3  # a worn query meets this many strangers for each one that a stored page does
LEAST_RATE = 0.55  # of the prior's rate of strangers: a quiet collection is believed only this far
# Only pages that are like a query compete with it, and most of a large collection is not. So its
# threshold rises little by itself, and further only as the probes meet more strangers.
CROWDING = 0.1
REPORTED_EPSILONS = 1.0, 0.3, 0.1, 0.03, 0.01
_BUILTIN_OWNERS = 1024  # own pages are numbered from here


class Probe(NamedTuple):
    page: int
    shapes: Shapes
    relatives: set[int]
    strangers: list[Fit]
    best_relative: float = -math.inf  # its score


def learn_background(
    corpus: Corpus, pages: Sequence[int], progress: Callable[[float], None]
) -> Background:
    builtin = builtin_background()
    prior = replace(builtin, tail=builtin.tail._replace(crowding=CROWDING))
    tests = prior.tail.tests_among(max(corpus.page_count - 1, 1))
    rng = np.random.default_rng(0)
    chosen = [pages[index] for index in rng.permutation(len(pages))[:PROBES]]
    probes = probe_pages(corpus, chosen, prior, progress)
    distinct = without_copies(probes)
    rareness = _rareness(distinct, prior.rareness, rng)
    scores = null_scores(distinct, probes, rareness)
    tail = fit_tail(scores, tests, prior.tail) if corpus.page_count > 1 else prior.tail
    tail = no_higher_than_seen(tail, [probe.best_relative for probe in probes], tests, prior.tail)
    codes = CodeSample.learn([probe.shapes for probe in distinct], rng) if distinct else prior.codes
    summary = {
        "sampled_pages": len(distinct),
        "calibration": calibration(scores, tests, tail)
        | {"with_relatives": len(probes) - len(scores)},
    }
    return Background(codes, rareness, tail, summary)


def probe_pages(
    corpus: Corpus, pages: Sequence[int], prior: Background, progress: Callable[[float], None]
) -> list[Probe]:
    @occupying_a_core()
    def probe(page: int) -> Probe | None:
        shapes = corpus.shapes([page]).get(page)
        if not shapes:
            return None
        shapes = shapes.as_query(PROBE_ELEMENTS)
        options = Options(RELATIVE_EPSILON, limit=3, asked_place=(page, shapes.window))
        verdict = GroupVerdict(shapes, corpus, prior, options, is_probe=True)
        listed = shortlist(shapes, corpus, first_neighbours(shapes) + 1)
        verdict.examine(listed)
        relatives = set(verdict.passed)
        if verdict.is_full:  # there are more than were verified
            relatives.update(listed.pages[listed.savings > listed.savings[3] / 3].tolist())
        scores = [fit.score for fits in verdict.passed.values() for fit in fits]
        return Probe(page, shapes, relatives, verdict.failed, max(scores, default=-math.inf))

    found = []
    pool = ThreadPoolExecutor(CORES)
    try:
        for done, result in enumerate(pool.map(probe, pages), 1):
            progress(done / len(pages))
            found += [result] if result else []
    finally:
        pool.shutdown(cancel_futures=True)
    return found


def without_copies(probes: Sequence[Probe]) -> list[Probe]:
    """One page of each family. Two pages that have a relative in common are of one family."""
    distinct, taken = [], set[int]()
    for probe in probes:
        family = probe.relatives | {probe.page}
        if taken.isdisjoint(family):
            distinct.append(probe)
        taken |= family
    return distinct


def null_scores(
    distinct: Sequence[Probe], probes: Sequence[Probe], rareness: RarenessSample
) -> np.ndarray:
    """The best stranger's score in each search that found no relative."""
    # A page that nearly matches a family is more often its poor photo than a stranger to it.
    related = {
        page for probe in probes if probe.relatives for page in (probe.page, *probe.relatives)
    }
    scores = []
    for owner, probe in enumerate(distinct, _BUILTIN_OWNERS):
        scored = [
            (found.score_against(probe.shapes, rareness, owner), found.page)
            for found in probe.strangers
        ]
        score, page = max(scored, default=(-math.inf, None))
        if not probe.relatives and not (page in related and score > KINSHIP_SCORE):
            scores.append(score)
    return np.array(scores)


def fit_tail(best_scores: np.ndarray, tests: float, prior: NullTail) -> NullTail:
    """Move the prior's tail to where these searches put it, by maximum likelihood.

    Strangers come as a Poisson process along the scores. Searches that passed `RELATIVE_EPSILON`
    were set aside as finding relatives, so each of the rest watched it from there down to its best
    stranger, or to the tail's start. So narrow a band cannot tell the slope.
    """
    expected = 10 ** np.array([prior.log10_nfa(score, tests) for score in best_scores])
    seen = np.sum(expected < TAIL_EPSILON)
    watched = np.sum(expected.clip(RELATIVE_EPSILON, TAIL_EPSILON) - RELATIVE_EPSILON)
    rate = max((WORN_RATE * seen + PRIOR_WEIGHT) / (watched + PRIOR_WEIGHT), LEAST_RATE)
    return prior._replace(origin=prior.origin + prior.scale * math.log(rate))


def no_higher_than_seen(
    tail: NullTail, best_relatives: Sequence[float], tests: float, prior: NullTail
) -> NullTail:
    """Near the scores' ceiling the tail falls faster than its fit, which would cost true matches.

    Even if every relative was a stranger, a score that one search in a hundred reaches is enough.
    """
    allowed = int(RELATIVE_EPSILON * (len(best_relatives) + 1))
    if not allowed:
        return tail
    reached = sorted(best_relatives)[-allowed]
    highest = prior.origin + max(reached - prior.threshold(RELATIVE_EPSILON, tests), 0)
    return tail._replace(origin=min(tail.origin, highest))


def calibration(best_scores: np.ndarray, tests: float, tail: NullTail) -> dict[str, object]:
    """The share of the searches in which a stranger would have passed, beside the promise."""
    rows = [
        {
            "epsilon": epsilon,
            "promised": round(-math.expm1(-epsilon), 4),
            "observed": round(float(np.mean(best_scores >= tail.threshold(epsilon, tests))), 4),
        }
        for epsilon in (REPORTED_EPSILONS if len(best_scores) else ())
    ]
    return {"searches": len(best_scores), "false_alarms": rows}


def sample_descriptors(
    pages: Sequence[Shapes], most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` descriptors, and the index of each one's page."""
    chosen = [rng.permutation(page.descriptors)[:PAGE_SAMPLE] for page in pages]
    owners = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen])
    kept = rng.permutation(len(owners))[:most]
    return np.concatenate(chosen)[kept], owners[kept]


def _rareness(
    probes: Sequence[Probe], prior: RarenessSample, rng: np.random.Generator
) -> RarenessSample:
    if not probes:
        return prior
    own, owners = sample_descriptors(
        [probe.shapes for probe in probes], int(OWN_SHARE * SAMPLE_SIZE), rng
    )
    rest = rng.permutation(len(prior.owners))[: SAMPLE_SIZE - len(own)]
    return RarenessSample.learn(
        np.concatenate([own, prior.descriptors[rest]]),
        np.concatenate([owners + _BUILTIN_OWNERS, prior.owners[rest]]),
    )
