"""Shortlist, pose, background and NFA. Arrays in, arrays out."""

from app.matching.background import Background, builtin_background
from app.matching.calibration import learn_background
from app.matching.records import (
    Corpus,
    ElementMatch,
    Instance,
    LookAlike,
    Neighbours,
    Options,
    PageMatch,
    Ranking,
)
from app.matching.searching import compare, search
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
    "builtin_background",
    "compare",
    "learn_background",
    "search",
    "warm_up",
]
