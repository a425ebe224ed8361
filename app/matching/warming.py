"""Compiles or loads the kernels of matching, with none of extraction's."""

from importlib.resources import files

import numpy as np

from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.background import builtin_background
from app.matching.nfa.rareness import nearest_centres
from app.matching.pose.homographies import nearest_similarity
from app.matching.records import Options
from app.matching.searching import compare, search
from app.matching.verdicts.itself import on_itself
from app.shapes import Shapes

SAMPLE_FILE = files("app.matching") / "sample.shapes"


def warm_up() -> None:
    shapes, background = Shapes.from_bytes(SAMPLE_FILE.read_bytes()), builtin_background()
    corpus = MemoryCorpus([shapes] * 3)
    for options in (Options(), Options(verdict="element"), Options(verify=False)):
        search(shapes, corpus, background, options)
    compare(shapes, shapes, background, Options(verdict="element"))
    # What only a doubtful fit, a shared part and a rebuild call.
    nearest_similarity(np.eye(3), (0.0, 0.0))
    if fit := on_itself(shapes, shapes, background):
        fit.in_its_own_page(background.chance_for(shapes))
    nearest_centres(shapes.descriptors.copy(), background.centres)
