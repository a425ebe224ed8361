"""What a search takes and gives. A page is known by an integer key that storage chooses."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

from app.shapes import Shapes, Window

Relation = Literal["same_file", "whole", "query_in_image", "image_in_query", "overlap", "part"]


class Neighbours(NamedTuple):
    """Three (queries, k) arrays, nearest first. A missing neighbour has page -1."""

    distances: np.ndarray  # float32, squared
    pages: np.ndarray  # int64
    rows: np.ndarray  # int64, which of the page's vectors


class Corpus(Protocol):
    """A collection as one search sees it. A filter narrows the neighbours, never the counts."""

    @property
    def page_count(self) -> int: ...

    @property
    def element_count(self) -> int: ...

    def neighbours(self, descriptors: np.ndarray, k: int) -> Neighbours:
        """Among the rows of every page's `Shapes.descriptors`."""

    def figure_neighbours(self, vectors: np.ndarray, k: int) -> Neighbours:
        """Among the rows of every page's `Shapes.figure_vectors`."""

    def shapes(self, pages: Sequence[int], whole: bool = True) -> Mapping[int, Shapes]:
        """Unless `whole`, a large page may have only its frames. Deleted ones are left out."""


@dataclass(frozen=True, slots=True)
class Options:
    epsilon: float = 0.01
    limit: int = 20
    mirror: bool = True
    verify: bool = True
    verdict: Literal["group", "element"] = "group"
    # Only the best page of each group counts towards `limit`.
    group_of: Callable[[int], Hashable] | None = None
    # The stored page and the part of it that the query was cut from: never an answer.
    asked_place: tuple[int, Window] | None = None
    # The pages whose file is the query's own. They match, however plain they are.
    same_pages: Sequence[int] = ()
    # How many pages of the shortlist are loaded at a time. The next follow only if several pass.
    batch_pages: int = 64


@dataclass(frozen=True, slots=True, eq=False)
class ElementMatch:
    """Two pieces of level line, (n, 2) in the pixels of their pages, and Musé's NFA."""

    log10_nfa: float
    query_curve: np.ndarray
    image_curve: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """One place where query and page agree, in the pixels of the pages as displayed."""

    log10_nfa: float
    homography: np.ndarray  # 3x3, query to stored page
    query_outline: np.ndarray  # (n, 2)
    image_outline: np.ndarray
    query_coverage: float  # the outline's share of the area
    image_coverage: float
    relation: Relation
    mirrored: bool
    inverted: bool
    elements: list[ElementMatch]


@dataclass(frozen=True, slots=True, eq=False)
class PageMatch:
    page: int
    instances: list[Instance]  # surest first, never empty


class LookAlike(NamedTuple):
    page: int
    dissimilarity: float


@dataclass(frozen=True, slots=True, eq=False)
class Ranking:
    matches: list[PageMatch] = field(default_factory=list)  # surest first
    shared_parts: list[PageMatch] = field(default_factory=list)  # likewise; none is a match
    similar: list[LookAlike] = field(default_factory=list)  # best first
    truncated: bool = False
    timings_ms: dict[str, float] = field(default_factory=dict)  # "shortlist", "verify"
