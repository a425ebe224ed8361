"""Learning a background: search the collection with its own pages, and see what strangers earn."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from app.matching.decoys import decoy
from app.matching.nfa.background import Background, builtin_background
from app.matching.nfa.calibration import calibration, crowding
from app.matching.nfa.codes import CodeSample
from app.matching.nfa.rareness import Sample
from app.matching.pose.contours import query_of
from app.matching.records import Corpus, Options
from app.matching.searching import first_neighbours
from app.matching.shortlist import lies_in, shortlist
from app.matching.verdicts.fits import Fit, best_fit
from app.matching.verdicts.group import PATIENCE, GroupVerdict
from app.matching.verdicts.trial import Sighting
from app.parallel import CORES
from app.runtime.sharing import occupying_a_core
from app.shapes import Shapes, Window

PROBES, DECOYS = (32, 256), (16, 192)  # at least and at most
PAGES_A_PROBE, PAGES_A_DECOY = 8, 16
PROBE_ELEMENTS = 400
PROBE_PATIENCE = 4  # a stored page need only meet its best strangers. A decoy is asked in full
SAMPLE_SIZE = 16_000
PAGE_SAMPLE = 200  # descriptors of one page at most
STRANGERS_REFITTED = 2
BUILTIN_ARCS = 4000  # of each kind: what the built-in probabilities weigh beside a collection's


class Probe(NamedTuple):
    shapes: Shapes
    relatives: list[Sighting]  # what it shares beyond chance
    strangers: list[Fit]  # best first


def learn_background(
    corpus: Corpus, pages: Sequence[int], progress: Callable[[float], None]
) -> Background:
    builtin, rng = builtin_background(), np.random.default_rng(0)
    count = int(np.clip(len(pages) // PAGES_A_PROBE, *PROBES))
    chosen = [pages[index] for index in rng.permutation(len(pages))[:count]]
    probes = _on_every_core(
        partial(_probe_page, corpus, builtin), chosen, lambda done: progress(0.6 * done)
    )
    if not probes:
        return builtin
    learnt = Background(
        CodeSample.learn([probe.shapes for probe in probes], rng),
        builtin.centres,
        sample_of([_unshared(probe) for probe in probes], SAMPLE_SIZE, builtin.centres, rng),
        builtin.arc_probabilities ** [[0], [1]] * BUILTIN_ARCS + arc_outcomes(probes),
        crowding=1.0,
        summary={},
        beneath=builtin,
    )
    own = _on_every_core(
        lambda owner: _best_stranger(probes[owner], replace(learnt, ignored=owner)),
        [owner for owner, found in enumerate(probes) if not found.relatives],
        lambda _: progress(0.6),
    )
    numbers = range(int(np.clip(len(pages) // PAGES_A_DECOY, *DECOYS)))
    decoyed = _on_every_core(
        lambda n: probe(decoy(n), corpus, learnt), numbers, lambda done: progress(0.6 + 0.4 * done)
    )
    decoys = [_best_match(found) for found in decoyed]
    sums = [*own, *(total for total, _ in decoys)]
    learnt = replace(learnt, crowding=crowding(sums, corpus.page_count))
    measured = calibration([learnt.log10_nfa(*best, corpus.page_count) for best in decoys])
    with_relatives = round(1 - len(own) / len(probes), 3)
    return replace(
        learnt,
        summary={
            "sampled_pages": len(probes),
            "with_relatives": with_relatives,
            "calibration": measured,
        },
    )


@occupying_a_core()
def probe(shapes: Shapes, corpus: Corpus, background: Background, page: int | None = None) -> Probe:
    """A search with a query that may be the stored `page`."""
    shapes = shapes.as_query(PROBE_ELEMENTS)
    options = Options(limit=2, asked_place=None if page is None else (page, shapes.window))
    patience = PATIENCE if page is None else PROBE_PATIENCE
    verdict = GroupVerdict(
        shapes, corpus, background, options, seeks_instances=False, patience=patience
    )
    verdict.examine(shortlist(shapes, corpus, first_neighbours(shapes) + 1))
    relatives = [
        sighting for found in (verdict.matched | verdict.sharing).values() for sighting in found
    ]
    return Probe(shapes, relatives, sorted(verdict.failed, key=lambda fit: -fit.total))


def fits_of(query: Shapes, corpus: Corpus, background: Background) -> list[Fit]:
    """Every pose that a search tries before it gives up, if none is let pass."""
    verdict = GroupVerdict(query, corpus, background, Options(epsilon=0))
    verdict.examine(shortlist(query, corpus, first_neighbours(query)))
    return verdict.failed


def arc_outcomes(probes: Sequence[Probe]) -> np.ndarray:
    fits = (fit for probe in probes if not probe.relatives for fit in probe.strangers)
    return sum((fit.overlay.outcomes for fit in fits), np.zeros(1))


def sample_of(
    pages: Sequence[np.ndarray], most: int, centres: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Up to `most` of the pages' descriptors, each owned by its page's place in the list."""
    chosen = [rng.permutation(descriptors)[:PAGE_SAMPLE] for descriptors in pages]
    owners = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen])
    kept = rng.permutation(len(owners))[:most]
    return Sample.of(np.concatenate(chosen)[kept], owners[kept], centres)


def _probe_page(corpus: Corpus, background: Background, page: int) -> Probe | None:
    shapes = corpus.shapes([page]).get(page)
    return probe(shapes, corpus, background, page) if shapes else None


def _unshared(probe: Probe) -> np.ndarray:
    """Its descriptors, less those of what it shares: reuse does not make a woodcut an accident."""
    is_shared = np.zeros(len(probe.shapes), np.bool_)
    for _, place in probe.relatives:
        x, y, width, height = cv2.boundingRect(place.agreeing)
        margin = 0.2 * max(width, height)
        around = Window(x - margin, y - margin, width + 2 * margin, height + 2 * margin)
        is_shared |= lies_in(probe.shapes.frames[:, :2], around)
    return probe.shapes.descriptors[~is_shared]


def _best_stranger(probe: Probe, background: Background) -> float:
    """Its sum under the new background."""
    query, chance = query_of(probe.shapes), background.chance_for(probe.shapes)
    fits = (best_fit(query, fit.hypothesis, chance) for fit in probe.strangers[:STRANGERS_REFITTED])
    return max((fit.total for fit in fits if fit and fit.place.relation != "part"), default=0.0)


def _best_match(probe: Probe) -> tuple[float, float]:
    """Its sum, and its clutter."""
    fits = [*(sighting.fit for sighting in probe.relatives), *probe.strangers]
    matches = ((fit.total, fit.clutter) for fit in fits if fit.place.relation != "part")
    return max(matches, default=(0.0, 0.0))


def _on_every_core[Item, Result](
    work: Callable[[Item], Result | None], items: Sequence[Item], progress: Callable[[float], None]
) -> list[Result]:
    found = []
    pool = ThreadPoolExecutor(CORES)
    try:
        for done, result in enumerate(pool.map(work, items), 1):
            progress(done / len(items))
            found += [] if result is None else [result]
    finally:
        pool.shutdown(cancel_futures=True)
    return found
