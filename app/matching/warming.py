"""Compiles or loads the kernels of matching, with none of extraction's."""

from importlib.resources import files

from app.matching.background import builtin_background
from app.matching.group_verdict import GroupVerdict
from app.matching.memory_corpus import MemoryCorpus
from app.matching.poses import nearest_similarity
from app.matching.records import Options
from app.matching.searching import compare, first_neighbours, search
from app.matching.shortlist import shortlist
from app.shapes import Shapes

SAMPLE_FILE = files("app.matching") / "sample.shapes"


def warm_up() -> None:
    shapes, background = Shapes.from_bytes(SAMPLE_FILE.read_bytes()), builtin_background()
    corpus = MemoryCorpus([shapes] * 3)
    for options in (Options(), Options(verdict="element"), Options(verify=False)):
        search(shapes, corpus, background, options)
    compare(shapes, shapes, background, Options(verdict="element"))
    # What only a doubtful fit and a rebuild call.
    verdict = GroupVerdict(shapes, corpus, background, Options())
    verdict.examine(shortlist(shapes, corpus, first_neighbours(shapes)))
    fit = verdict.passed[0][0]
    nearest_similarity(fit.overlay.pose, (0.0, 0.0))
    fit.score_against(shapes, background.rareness, 0)
