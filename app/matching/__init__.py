"""Shortlist, pose, background and NFA. Arrays in, arrays out."""

from app.matching.learning import learn_background
from app.matching.nfa.background import Background, builtin_background
from app.matching.records import (
    Corpus,
    ElementMatch,
    Instance,
    LookAlike,
    Neighbours,
    Options,
    PageMatch,
    Ranking,
    Relation,
)
from app.matching.searching import compare, search
from app.matching.sharing_epsilon import share_epsilon
from app.matching.verdicts.itself import is_too_plain
from app.matching.warming import warm_up

__all__ = [
    "Background",
    "Corpus",
    "ElementMatch",
    "Instance",
    "LookAlike",
    "Neighbours",
    "Options",
    "PageMatch",
    "Ranking",
    "Relation",
    "builtin_background",
    "compare",
    "is_too_plain",
    "learn_background",
    "search",
    "share_epsilon",
    "warm_up",
]
