"""The coarse quantiser: a k-means tree of two levels, whose leaves are the inverted lists.

With L cells it measures about sqrt(L) distances for each branch that it opens, where a flat
quantiser measures L. faiss's own two-level quantisers build a look-up table at each level, which
alone costs more than this whole walk.
"""

import math
from typing import NamedTuple

import faiss
import numpy as np

from app.runtime.kernel import helper, int64, kernel
from app.runtime.lanes import (
    LANES,
    SPAN,
    bits,
    counting,
    lane,
    lowest_bit,
    rows_from,
    squared_distances,
)

KMEANS_ROUNDS = 5
SAMPLES_PER_BRANCH = 256
CHILD_MASK = 2**32 - 1  # an entry of a ranking has a distance in its high half, then a child
NOTHING = 2**63 - 1


class CellTree(NamedTuple):
    """Node 0 is the root, and node b + 1 holds the cells of branch b."""

    centroids: np.ndarray  # int16 (children of all the nodes, padded dimension)
    first_child: np.ndarray  # int64 (nodes + 1,)

    @property
    def cell_count(self) -> int:
        return int(self.first_child[-1] - self.first_child[1])

    def nearest(self, vectors: np.ndarray, count: int, branches: int) -> np.ndarray:
        """(n, count) cells, nearest first, from the nearest `branches`; -1 where they run out."""
        return _nearest_cells(vectors, *self, count, min(branches, int(self.first_child[1])))


def learn_cells(sample: np.ndarray, cell_count: int) -> CellTree:
    """About `cell_count` cells of similar population. `sample` is int8, shuffled, not empty."""
    branch_count = math.isqrt(cell_count)
    root = kmeans(sample[: SAMPLES_PER_BRANCH * branch_count], branch_count)
    # A tree whose every branch is its own single cell sorts the sample into branches.
    branch_of = _tree([root, *root[:, None]]).nearest(sample, 1, 1)[:, 0]
    populations = np.bincount(branch_of, minlength=branch_count)
    groups = np.split(np.argsort(branch_of, kind="stable"), np.cumsum(populations)[:-1])
    shares = np.clip(np.rint(populations * cell_count / len(sample)), 1, 3 * branch_count)
    branches = [
        kmeans(sample[group], int(share))
        for group, share in zip(groups, shares, strict=True)
        if len(group)
    ]
    return _tree([root[populations > 0], *branches])


def kmeans(points: np.ndarray, count: int) -> np.ndarray:
    means = faiss.Kmeans(points.shape[1], count, niter=KMEANS_ROUNDS, min_points_per_centroid=1)
    means.train(points.astype(np.float32))
    return np.rint(means.centroids).clip(-128, 127).astype(np.int8)


def _tree(nodes: list[np.ndarray]) -> CellTree:
    centroids = np.concatenate(nodes).astype(np.int16)
    return CellTree(
        np.pad(centroids, [(0, 0), (0, -centroids.shape[1] % SPAN)]),
        np.cumsum([0, *map(len, nodes)]),
    )


@kernel
def _nearest_cells(
    vectors: np.ndarray,
    centroids: np.ndarray,
    first_child: np.ndarray,
    count: int,
    branch_count: int,
) -> np.ndarray:
    cells = np.empty((len(vectors), count), np.int64)
    vector = np.zeros((1, centroids.shape[1]), np.int16)
    branches = np.empty(branch_count, np.int64)
    leaves = np.empty(count, np.int64)
    for i in range(len(vectors)):
        for axis in range(vectors.shape[1]):
            vector[0, axis] = vectors[i, axis]
        branches[:] = NOTHING
        leaves[:] = NOTHING
        _keep_nearest(vector, centroids, int64(0), first_child[1], branches)
        for branch in branches:
            node = (branch & CHILD_MASK) + 1
            first, end = first_child[node], first_child[node + 1]
            _keep_nearest(vector, centroids, first, end, leaves)
        for j, leaf in enumerate(leaves):
            cells[i, j] = -1 if leaf == NOTHING else (leaf & CHILD_MASK) - first_child[1]
    return cells


@helper
def _keep_nearest(
    vector: np.ndarray,
    centroids: np.ndarray,
    first: int,
    end: int,
    best: np.ndarray,
) -> None:
    """Insert children into the sorted `best`."""
    for start in range(first, end, LANES):
        rows = rows_from(start, end)
        distances = rows * 0
        for column in range(0, vector.shape[1], SPAN):
            distances = distances + squared_distances(vector, 0, centroids, rows, column)
        nearer = bits((distances < best[-1] >> 32) & (counting(start) < end))
        while nearer:
            at, nearer = lowest_bit(nearer), nearer & nearer - 1
            entry = lane(distances, at) << 32 | start + at
            for place in range(len(best)):
                best[place], entry = min(best[place], entry), max(best[place], entry)
