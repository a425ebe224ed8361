"""A few pages held in memory and searched exactly: the other side of `compare`."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import faiss
import numpy as np

from app.matching.records import Neighbours
from app.shapes import Shapes


class _ExactIndex:
    def __init__(self, pages: Sequence[np.ndarray]) -> None:
        self._vectors = np.concatenate(pages, dtype=np.float32)
        self._starts = np.cumsum([0, *map(len, pages)])

    def search(self, queries: np.ndarray, k: int) -> Neighbours:
        distances, labels = faiss.knn(queries.astype(np.float32), self._vectors, k)
        pages = np.searchsorted(self._starts, labels, side="right") - 1  # label -1 gives page -1
        return Neighbours(distances, pages, np.where(pages < 0, 0, labels - self._starts[pages]))


class MemoryCorpus:
    """A page's key is its place in the list."""

    def __init__(self, pages: Sequence[Shapes]) -> None:
        self._pages = pages
        self.page_count = len(pages)
        self.element_count = sum(map(len, pages))

    @cached_property
    def _elements(self) -> _ExactIndex:
        return _ExactIndex([page.descriptors for page in self._pages])

    @cached_property
    def _figures(self) -> _ExactIndex:
        return _ExactIndex([page.figure_vectors for page in self._pages])

    def neighbours(self, descriptors: np.ndarray, k: int) -> Neighbours:
        return self._elements.search(descriptors, k)

    def figure_neighbours(self, vectors: np.ndarray, k: int) -> Neighbours:
        return self._figures.search(vectors, k)

    def shapes(self, pages: Sequence[int], whole: bool = True) -> Mapping[int, Shapes]:
        return {page: self._pages[page] for page in pages}
