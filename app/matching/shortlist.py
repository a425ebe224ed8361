"""The first stage: Mignotte's reconstruction error, from the neighbours that faiss finds.

Rebuilding the query from a page's elements costs the sum of each query element's distance to its
piece, no piece being used twice (his equation 2). Where faiss saw no piece of that page, the
distance is taken to be that of its last neighbour, so a page is scored by what it saves on that.
"""

import math
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.matching.records import Corpus, LookAlike, Options
from app.runtime.kernel import inner, kernel
from app.runtime.sharing import shared_map
from app.shapes import Shapes, Window
from app.shapes.potential.descriptors import EVEN, MIRROR, NORM

UNSURE_FLIP = 9  # an element whose flip hangs on less than this is asked both ways
ELEMENTS_A_SHARE = 600  # one thread looks up half as many at a time, at most
MANY, TAKEN_UP = 0.4, 0.6  # of an element's neighbours
CROWDED_SHARE = 0.5
FLOOR = 0.08  # added to squared distances, the norm being 1
SAVING_UNIT = 10.0
MIN_REFERENCE = 0.3  # a last neighbour nearer than this is a copy, not chance


class Votes(NamedTuple):
    """A page and the pairs of elements that speak for it, best first."""

    page: int
    stored: Shapes
    pairs: np.ndarray
    gains: np.ndarray


class Shortlist(NamedTuple):
    """Pages, best first. The pairs of page i are rows starts[i]:starts[i + 1], best first."""

    pages: np.ndarray
    savings: np.ndarray
    starts: np.ndarray
    pairs: np.ndarray  # query element, stored element, is the query's frame flipped
    gains: np.ndarray

    def ranking(self) -> Iterator[LookAlike]:
        """Dissimilarity is 1 for a page that saves nothing, and falls towards 0."""
        for page, saving in zip(self.pages, self.savings, strict=True):
            yield LookAlike(int(page), math.exp(-saving / SAVING_UNIT))

    def is_crowded(self, pages: Sequence[int], neighbours: int) -> bool:
        """These pages are many, and much of their support is from elements that met few others."""
        if len(pages) < MANY * neighbours:
            return False
        is_theirs = np.repeat(np.isin(self.pages, pages), np.diff(self.starts))
        element, _, is_flipped = self.pairs[is_theirs].T
        counts = np.bincount(2 * element + is_flipped)
        return bool(counts[counts >= TAKEN_UP * neighbours].sum() >= CROWDED_SHARE * counts.sum())

    def batches(
        self, corpus: Corpus, options: Options, done: Container[int], whole: bool
    ) -> Iterator[list[Votes]]:
        """The pages not yet done, loaded a batch at a time."""
        waiting = (
            (rank, page) for rank, page in enumerate(map(int, self.pages)) if page not in done
        )
        while batch := list(islice(waiting, options.batch_pages)):
            loaded = corpus.shapes([page for _, page in batch], whole)
            yield [
                self._votes(rank, page, loaded[page], options.asked_place)
                for rank, page in batch
                if page in loaded
            ]

    def _votes(
        self, rank: int, page: int, stored: Shapes, asked_place: tuple[int, Window] | None
    ) -> Votes:
        rows = slice(self.starts[rank], self.starts[rank + 1])
        pairs, gains = self.pairs[rows], self.gains[rows]
        if asked_place and asked_place[0] == page:
            # A frame's centre may lie a little beyond its page.
            centres = stored.frames[pairs[:, 1], :2].clip(0, np.subtract(stored.size, 1))
            is_elsewhere = ~lies_in(stored.on_page(centres), asked_place[1])
            pairs, gains = pairs[is_elsewhere], gains[is_elsewhere]
        return Votes(page, stored, pairs, gains)


def lies_in(xy: np.ndarray, window: Window) -> np.ndarray:
    offsets = xy - window[:2] + 0.5
    return ((offsets >= 0) & (offsets <= window[2:])).all(axis=1)


def shortlist(query: Shapes, corpus: Corpus, neighbours: int) -> Shortlist:
    if not len(query):  # a plain disc, say, which only its whole figure describes
        nothing = np.zeros(0, np.int64)
        return Shortlist(nothing, nothing, nothing, nothing, nothing)
    unsure = np.flatnonzero(query.descriptors[:, EVEN] < UNSURE_FLIP)
    asked = np.concatenate([query.descriptors, query.descriptors[unsure] * MIRROR])
    elements = np.concatenate([np.arange(len(query)), unsure])
    size = math.ceil(len(asked) / (2 + 2 * (len(asked) // ELEMENTS_A_SHARE)))
    shares = [asked[first : first + size] for first in range(0, len(asked), size)]
    found = shared_map(lambda share: corpus.neighbours(share, neighbours), shares)
    distances, pages, rows = map(np.concatenate, zip(*found, strict=True))
    distances = distances * np.float32(1 / NORM**2)
    return Shortlist(*_reconstruct(distances, pages, rows, elements, len(query)))


@kernel
def _reconstruct(
    distances: np.ndarray,
    pages: np.ndarray,
    rows: np.ndarray,
    elements: np.ndarray,
    element_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    asked, k = pages.shape
    gains, saved = np.zeros(asked * k), np.zeros(asked * k)
    slots = np.full(asked * k, -1)
    table = np.full(1 << int(math.log2(2 * asked * k + 1) + 1), -1)
    keys = np.empty(asked * k, np.int64)
    counts = np.zeros(asked * k + 1, np.int64)
    page_count = 0
    for row in range(asked):
        # With fewer than k neighbours, a small collection says nothing of chance.
        reference = max(distances[row, k - 1], MIN_REFERENCE) if pages[row, k - 1] >= 0 else 1.0
        for rank in range(k):
            page = pages[row, rank]
            distance = max(distances[row, rank], 0)
            gain = math.log((reference + FLOOR) / (distance + FLOOR))
            if page < 0 or not gain > 0:
                continue
            at = (page * 2654435761 >> 7) & (len(table) - 1)
            while table[at] >= 0 and keys[table[at]] != page:
                at = (at + 1) & (len(table) - 1)
            if table[at] < 0:
                table[at], keys[page_count] = page_count, page
                page_count += 1
            slots[row * k + rank], gains[row * k + rank] = table[at], gain
            # Squared, so that a few close pieces outweigh the many vague ones of a busy page.
            saved[row * k + rank] = 5 * math.log((reference + 0.5) / (distance + 0.5)) ** 2
            counts[table[at] + 1] += 1
    starts = np.cumsum(counts[: page_count + 1])
    filled = starts.copy()
    grouped = np.empty(starts[-1], np.int64)
    for pair in _roughly_falling(gains):
        if slots[pair] >= 0:
            grouped[filled[slots[pair]]] = pair
            filled[slots[pair]] += 1
    savings = np.zeros(page_count)
    query_used, stored_used = np.full(element_count, -1), np.full(rows.max() + 2, -1)
    for slot in range(page_count):
        own = grouped[starts[slot] : starts[slot + 1]]
        for placed in range(1, len(own)):
            while placed and gains[own[placed]] > gains[own[placed - 1]]:
                own[placed], own[placed - 1] = own[placed - 1], own[placed]
                placed -= 1
        for pair in own:
            element, stored = elements[pair // k], rows[pair // k, pair % k]
            if query_used[element] != slot and stored_used[stored] != slot:
                query_used[element] = stored_used[stored] = slot
                savings[slot] += saved[pair]
    order = np.argsort(-savings)
    pairs = np.empty((len(grouped), 3), np.int64)
    pair_gains = np.empty(len(grouped))
    new_starts = np.zeros(page_count + 1, np.int64)
    total = 0
    for rank, ranked in enumerate(order):
        for pair in grouped[starts[ranked] : starts[ranked + 1]]:
            row = pair // k
            pairs[total] = elements[row], rows[row, pair % k], np.int64(row >= element_count)
            pair_gains[total] = gains[pair]
            total += 1
        new_starts[rank + 1] = total
    return keys[order], savings[order], new_starts, pairs, pair_gains


@inner
def _roughly_falling(gains: np.ndarray) -> np.ndarray:
    """A counting sort, with as many buckets as gains. It leaves an insertion sort little to do."""
    count, highest = len(gains), 1e-9
    for gain in gains:
        highest = max(highest, gain)
    buckets, starts = np.empty(count, np.int64), np.zeros(count + 2, np.int64)
    for pair in range(count):
        buckets[pair] = count - int(gains[pair] / highest * count)
        starts[buckets[pair] + 1] += 1
    starts, order = np.cumsum(starts), np.empty(count, np.int64)
    for pair in range(count):
        order[starts[buckets[pair]]] = pair
        starts[buckets[pair]] += 1
    return order
