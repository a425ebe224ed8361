"""How close the background comes to a descriptor by chance.

It depends on the descriptor and on a bounded sample of unrelated pages alone, so it neither falls
when a mark is stored again nor goes stale as pages arrive.
"""

from collections.abc import Mapping
from typing import NamedTuple

import faiss
import numpy as np

from app.shapes import DESCRIPTOR_SIZE
from app.shapes.descriptors import NORM
from app.shapes.kernel import brief, helper, int32, int64

CELLS = 96
NOBODY = int64(-1)


class RarenessSample(NamedTuple):
    """Descriptors grouped by their nearest centre. An owner stands for the page they came from."""

    centres: np.ndarray
    starts: np.ndarray
    descriptors: np.ndarray
    owners: np.ndarray

    @classmethod
    def learn(cls, descriptors: np.ndarray, owners: np.ndarray) -> "RarenessSample":
        vectors = descriptors.astype(np.float32)
        means = faiss.Kmeans(DESCRIPTOR_SIZE, CELLS, niter=6, min_points_per_centroid=1, seed=0)
        means.train(vectors)
        cells = means.assign(vectors)[1]
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], np.arange(CELLS + 1))
        centres = np.rint(means.centroids).astype(np.int8)
        return cls(centres, starts, descriptors[order], owners[order].astype(np.int16))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "RarenessSample":
        return cls(*(arrays[name] for name in cls._fields))


@helper
def _squared_distance(one: np.ndarray, row: int, other: np.ndarray, other_row: int) -> int:
    total = int32(0)
    for column in range(DESCRIPTOR_SIZE):
        gap = np.int16(np.int16(one[row, column]) - np.int16(other[other_row, column]))
        total = int32(total + int32(gap) * int32(gap))
    return total


@brief
def chance_distances(asked: np.ndarray, rareness: RarenessSample, ignored: int) -> np.ndarray:
    """The squared distance, the norm being 1, to the second nearest page.

    The nearest may be the very page that the query is looking for.
    """
    centres, starts, sample, owners = rareness
    found = np.empty(len(asked))
    for row in range(len(asked)):
        cell, least = 0, 1 << 30
        for centre in range(len(centres)):
            distance = _squared_distance(asked, row, centres, centre)
            if distance < least:
                cell, least = centre, distance
        first = second = int(NORM**2)
        owner = NOBODY
        for index in range(starts[cell], starts[cell + 1]):
            distance = _squared_distance(asked, row, sample, index)
            if distance >= second or owners[index] == ignored:
                continue
            if owners[index] == owner:
                first = min(first, distance)
            elif distance < first:
                first, second, owner = distance, first, owners[index]
            else:
                second = distance
        found[row] = second / NORM**2
    return found
