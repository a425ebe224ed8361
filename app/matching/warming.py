"""Compiles or loads the kernels of matching, with none of extraction's."""

from importlib.resources import files

import numpy as np

from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.background import builtin_background
from app.matching.nfa.rareness import nearest_centres
from app.matching.pose.contours import contours_of, query_of
from app.matching.pose.cylinder import rolled
from app.matching.pose.homographies import nearest_similarity
from app.matching.pose.hypotheses import Hypothesis
from app.matching.pose.second_look import correspondences
from app.matching.records import Options
from app.matching.searching import compare, search
from app.matching.shortlist import Votes
from app.matching.verdicts.itself import on_itself
from app.shapes import Shapes

SAMPLE_FILE = files("app.matching") / "sample.shapes"


def warm_up() -> None:
    shapes, background = Shapes.from_bytes(SAMPLE_FILE.read_bytes()), builtin_background()
    corpus = MemoryCorpus([shapes] * 3)
    for options in (Options(), Options(verdict="element"), Options(verify=False)):
        search(shapes, corpus, background, options)
    compare(shapes, shapes, background, Options(verdict="element"))
    # What only a bottle, a doubtful fit, a shared part and a rebuild call.
    _roll(shapes)
    nearest_similarity(np.eye(3), (0.0, 0.0))
    if fit := on_itself(shapes, shapes, background):
        fit.in_its_own_page(background.chance_for(shapes))
    nearest_centres(shapes.descriptors.copy(), background.centres)


def _roll(shapes: Shapes) -> None:
    page, radius = contours_of(shapes), shapes.size[0] / 2
    votes = Votes(0, shapes, np.empty((0, 3), np.int64), np.empty(0))
    flat = Hypothesis(votes, np.eye(3), (0.0, 0.0), radius, 0, 1, 0)
    pairs = correspondences(query_of(shapes), page, flat, flat.pose)
    pairs.seen[:, 0] = radius * (1 + np.sin(pairs.seen[:, 0] / radius - 1))
    rolled(page, flat, pairs._replace(tolerance_px=0.5))
