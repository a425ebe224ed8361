"""What resembles the query: whole figures, re-ranked along their neighbour graph, and parts.

The graph is built for each search among its own candidates, so the query need not be stored,
nothing is kept between searches, and a larger collection makes it no larger.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from app.matching.look_alikes.figure_distance import figure_distances, stack
from app.matching.look_alikes.figure_graph import MIN_NODES, reach_from_first
from app.matching.records import Corpus, LookAlike
from app.shapes import Shapes
from app.shapes.figure import with_figure

FIGURE_CANDIDATES = 120
PART_CANDIDATES = 20  # the last of them shows how much a stranger shares
SEEDS = 6  # the best candidates, whose own neighbours become candidates too
SEEDED_CANDIDATES = 80
GRAPH_PAGES = 180
FAINT_REACH = 0.003  # less than this hardly moves a page
MIN_STRANGER_ERROR = 0.6  # a page whose parts rebuild the query better than this is no stranger
PART_POWER = 2  # how much parts weigh beside the whole figure
HALVING_DECADES = 1.5  # a pose that is surer by so many halves a distance
MIRROR_IMAGE = 0.8  # a figure whose distance falls to this share in a mirror is a mirror image


def look_alikes(
    query: Shapes,
    corpus: Corpus,
    parts: Sequence[LookAlike],
    posed: Mapping[int, float],
    limit: int,
    mirror: bool,
    rerank: bool = True,
) -> list[LookAlike]:
    """Best first. `parts` is the ranking by elements, of `PART_CANDIDATES` pages if it has them.

    A dissimilarity is a distance between two figures. The graph and the elements only change which
    page gets which. Just a pose can lower it: `posed` says by how many decades of NFA it fits
    a page, such as a photo that holds the query, or the symbol of a lock-up.
    """
    query = query if len(query.figure) else with_figure(query)
    if not len(query.figure):
        return list(parts[:limit])
    pool = _Pool(query, corpus, mirror)
    nearest = _neighbours(corpus, query.figure_vectors, max(limit, FIGURE_CANDIDATES))
    pool.add([*nearest[:FIGURE_CANDIDATES], *(part.page for part in parts[:PART_CANDIDATES])])
    if rerank:
        pool.widen()
        pool.rerank()
    errors = _part_errors(parts)
    pool.add([*nearest, *errors, *posed])
    # Elements are voted for in either hand, so they would bring mirror images back.
    errors |= dict.fromkeys(pool.unwanted_mirror_images, 1.0)
    pages = pool.best(len(pool.distances))
    pool.trade(pages, np.array([errors.get(page, 1.0) for page in pages]))
    ranking = [
        LookAlike(page, distance * HALVING_DECADES / (HALVING_DECADES + posed.get(page, 0)))
        for page, distance in pool.distances.items()
    ]
    return sorted(ranking, key=lambda entry: entry.dissimilarity)[:limit]


def _part_errors(parts: Sequence[LookAlike]) -> dict[int, float]:
    stranger = 1.0
    if len(parts) >= PART_CANDIDATES:
        stranger = max(parts[PART_CANDIDATES - 1].dissimilarity, MIN_STRANGER_ERROR)
    return {page: (error / stranger) ** PART_POWER for page, error in parts if error < stranger}


def _neighbours(corpus: Corpus, vectors: np.ndarray, k: int) -> list[int]:
    """Every vector's nearest page, then every second nearest, and so on."""
    pages = corpus.figure_neighbours(vectors, k).pages.T.ravel()
    return list(dict.fromkeys(pages[pages >= 0].tolist()))


class _Pool:
    """The pages whose figures were compared with the query's."""

    def __init__(self, query: Shapes, corpus: Corpus, mirror: bool) -> None:
        self._query, self._corpus, self._mirror = query, corpus, mirror
        self._shapes: dict[int, Shapes] = {}
        self.distances: dict[int, float] = {}
        self.unwanted_mirror_images: list[int] = []

    def add(self, pages: Iterable[int]) -> None:
        wanted = [page for page in dict.fromkeys(pages) if page not in self.distances]
        loaded = self._corpus.shapes(wanted)
        new = {page: shapes for page, shapes in loaded.items() if len(shapes.figure)}
        figures = stack([shapes.figure for shapes in (self._query, *new.values())])
        others = np.arange(1, len(figures))
        distances = figure_distances(figures, np.zeros_like(others), others, self._mirror)
        self._shapes |= new
        self.distances.update(zip(new, distances.tolist(), strict=True))
        if not self._mirror:
            either_way = figure_distances(figures, np.zeros_like(others), others, True)
            is_mirrored = either_way < MIRROR_IMAGE * distances
            self.unwanted_mirror_images += compress(new, is_mirrored)

    def widen(self) -> None:
        if seeds := [self._shapes[page].figure_vectors for page in self.best(SEEDS)]:
            pages = _neighbours(self._corpus, np.concatenate(seeds), FIGURE_CANDIDATES)
            self.add([page for page in pages if page not in self.distances][:SEEDED_CANDIDATES])

    def rerank(self) -> None:
        """The best pages trade distances: the graph knows their order, not how alike they are."""
        pages = self.best(GRAPH_PAGES)
        if len(pages) < MIN_NODES:
            return
        distances = np.array([self.distances[page] for page in pages])
        nodes = [self._query, *(self._shapes[page] for page in pages)]
        reach = reach_from_first(nodes, distances, self._mirror)
        self.trade(pages, 1 / np.sqrt(FAINT_REACH + reach))

    def trade(self, pages: list[int], factors: np.ndarray) -> None:
        """Deal the pages' distances out again, in the order of distance times factor."""
        distances = np.array([self.distances[page] for page in pages])
        order = np.argsort(distances * factors, kind="stable")
        self.distances.update(zip([pages[at] for at in order], distances.tolist(), strict=True))

    def best(self, count: int) -> list[int]:
        return sorted(self.distances, key=self.distances.__getitem__)[:count]
