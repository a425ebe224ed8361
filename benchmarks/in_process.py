"""Pictures and searches for the benchmarks that measure answers rather than time."""

import json
from collections.abc import Sequence
from copy import copy
from pathlib import Path

import cv2
import numpy as np

from app import matching
from app.imaging import open_document
from app.shapes import MAX_SIDE_PX, Shapes
from app.training.sets import IndexedCorpus

ARTWORK_SIDE_PX, ARTWORK_MARGIN_PX = 336, 24


def read_svgs(file: Path) -> list[str]:
    """The file is a JSON object whose values are SVG documents."""
    return list(json.loads(file.read_text()).values())


def artwork(svg: str) -> np.ndarray:
    """Black on white, with a margin."""
    picture = decoded(svg.encode(), ARTWORK_SIDE_PX)
    margins = [ARTWORK_MARGIN_PX] * 4
    return cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=(255, 255, 255))


def photo(file: Path) -> np.ndarray:
    return decoded(file.read_bytes())


def decoded(content: bytes, side: int = MAX_SIDE_PX) -> np.ndarray:
    with open_document(content) as document:
        pixels = document.render(1, side)
    return np.array(pixels) if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


class Searcher:
    """A collection on the service's index, with the built-in background until it is rebuilt."""

    def __init__(self, pages: Sequence[Shapes]) -> None:
        self.corpus = IndexedCorpus(pages)
        self.background = matching.builtin_background()

    def rebuild(self) -> Searcher:
        pages = range(self.corpus.page_count)
        self.background = matching.learn_background(self.corpus, pages, lambda _: None)
        return self

    def without(self, page: int) -> Searcher:
        other = copy(self)
        other.corpus = copy(self.corpus)
        other.corpus.left_out = page
        return other

    def search(
        self, query: Shapes, epsilon: float = 0.01, limit: int = 20
    ) -> list[matching.PageMatch]:
        if not query or not self.corpus.element_count:
            return []
        options = matching.Options(epsilon, limit)
        return matching.search(query, self.corpus, self.background, options).matches

    def least_log10_nfa(self, query: Shapes, epsilon: float) -> float:
        """Infinite if nothing passes at `epsilon`."""
        matches = self.search(query, epsilon)
        return matches[0].instances[0].log10_nfa if matches else np.inf
