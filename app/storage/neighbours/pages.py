"""Which page each numbered vector belongs to, and which pages are still there."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.runtime.kernel import brief, kernel


@dataclass(frozen=True, eq=False)
class PageTable:
    """Page i owns the vectors from starts[i] up to starts[i + 1]. Removal leaves a tombstone."""

    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    alive: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    @property
    def vector_count(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def alive_count(self) -> int:
        return int(self.sizes[self.alive].sum())

    @cached_property
    def alive_bitmap(self) -> np.ndarray:
        return self.bitmap(self.alive)

    @cached_property
    def _sorted_keys(self) -> np.ndarray:
        return np.sort(self.keys[self.alive], kind="stable")  # quick on keys nearly in order

    def holds(self, key: int) -> bool:
        place = self._sorted_keys.searchsorted(key)
        return bool(place < len(self._sorted_keys) and self._sorted_keys[place] == key)

    def bitmap(self, chosen: np.ndarray) -> np.ndarray:
        """A bit for each vector, set for the pages of the mask `chosen`."""
        return _bitmap(self.starts, chosen)

    def extended(self, keys: np.ndarray, sizes: np.ndarray) -> Self:
        return replace(
            self,
            keys=np.concatenate([self.keys, keys]),
            starts=np.concatenate([self.starts, self.vector_count + np.cumsum(sizes)]),
            alive=np.concatenate([self.alive, np.ones(len(keys), bool)]),
        )

    def without(self, keys: np.ndarray) -> Self:
        return replace(self, alive=self.alive & ~np.isin(self.keys, keys))

    def compacted(self) -> PageTable:
        return PageTable().extended(self.keys[self.alive], self.sizes[self.alive])

    def renumbered(self, ids: np.ndarray) -> np.ndarray:
        """The numbers that live vectors have in the compacted table."""
        starts, rows = _locate(self.starts, self._compacted_starts, ids)
        return starts + rows

    @cached_property
    def _compacted_starts(self) -> np.ndarray:
        return self.starts[:-1] - np.cumsum(self.sizes * ~self.alive)

    def locate(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The page key and the row of each vector; -1 for an id of -1."""
        keys, rows = _locate(self.starts, self.keys, ids.ravel())
        return keys.reshape(ids.shape), rows.reshape(ids.shape)


@brief
def _locate(starts: np.ndarray, keys: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the bisections go in step, so that none waits for its own last look-up."""
    pages, size = np.zeros(len(ids), np.uint64), len(keys)
    while size > 1:
        half = np.uint64(size >> 1)
        for at in range(len(ids)):
            pages[at] += half * np.uint64(starts[pages[at] + half] <= ids[at])
        size -= size >> 1
    found, rows = np.full(len(ids), -1), np.full(len(ids), -1)
    for at in range(len(ids)):
        if ids[at] >= 0:
            found[at], rows[at] = keys[pages[at]], ids[at] - starts[pages[at]]
    return found, rows


@kernel
def _bitmap(starts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    bits = np.zeros(starts[-1] // 8 + 1, np.uint8)
    for page in range(len(chosen)):
        if chosen[page]:
            first, low = divmod(starts[page], 8)
            last, high = divmod(starts[page + 1], 8)
            # Each edge toggles the bits from itself to the end of its byte.
            bits[first] ^= (0xFF << low) & 0xFF
            bits[first + 1 : last + 1] = 0xFF
            bits[last] ^= (0xFF << high) & 0xFF
    return bits
