"""The built-in background: what chance looks like among marks, icons, words, scenes and pages."""

from dataclasses import replace

import numpy as np

from app import synthetic
from app.matching import Background
from app.matching.learning import arc_outcomes, probe, sample_of
from app.matching.nfa.arcs import KINDS
from app.matching.nfa.codes import CodeSample
from app.shapes import Shapes
from app.storage.neighbours.cells import kmeans
from app.training.artwork import artwork
from app.training.sets import IndexedCorpus, on_every_core, shapes_of
from app.training.sightings import sighted, texture

PAGES, PROBES = 1000, 300
SAMPLE_SIZE, CELLS = 40_000, 160
FIRST_SEED = 1 << 40  # far from the seeds of tests and benchmarks


def learn_builtin_background() -> Background:
    rng = np.random.default_rng(0)
    pages = on_every_core(_page, range(FIRST_SEED, FIRST_SEED + PAGES))
    descriptors = [page.descriptors for page in pages]
    centres = kmeans(rng.permutation(np.concatenate(descriptors))[:SAMPLE_SIZE], CELLS)
    sample = sample_of(descriptors, SAMPLE_SIZE, centres, rng)
    summary = {"sampled_pages": PAGES, "calibration": None}
    even_odds = np.outer([2.0, 1.0], np.ones(KINDS))
    first = Background(CodeSample.learn(pages, rng), centres, sample, even_odds, 1.0, summary)
    corpus, seeds = IndexedCorpus(pages), range(FIRST_SEED - PROBES, FIRST_SEED)
    probes = on_every_core(lambda seed: probe(_page(seed, True), corpus, first), seeds)
    return replace(first, arc_outcomes=even_odds + arc_outcomes(probes))


def _page(seed: int, is_sighted: bool = False) -> Shapes:
    rng = np.random.default_rng(seed)
    if seed % 50 == 0:
        return shapes_of(synthetic.text_page(seed, 400, 300))
    if seed % 25 == 1:
        return shapes_of(texture(seed, rng))
    picture = artwork(seed)
    return shapes_of(sighted(picture, rng)[0] if is_sighted and seed % 2 else picture)
