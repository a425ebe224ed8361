"""Product codes of two bits a coordinate, which learn nothing from the data but its scale.

After a random rotation every pair of coordinates is close to one Gaussian, which one codebook
serves. So the first image of a collection, however odd, cannot spoil the codes of later ones.
"""

from functools import cache
from typing import NamedTuple

import faiss
import numpy as np

from app.runtime.kernel import brief, kernel

WORDS = 16
GRID_STEPS = 128  # a pair's word is read from a grid over ±GRID_REACH deviations
GRID_REACH = 4.0
BLOCK_VECTORS = 32  # faiss interleaves the codes of this many vectors


class Codebook(NamedTuple):
    rotation: np.ndarray  # float32 (dimension, dimension), orthonormal
    words: np.ndarray  # float32 (WORDS, 2)
    word_at: np.ndarray  # uint8 (GRID_STEPS, GRID_STEPS)
    deviation: np.ndarray  # float32 scalar, of one coordinate
    loss: np.ndarray  # float32 scalar: the share of a vector's energy that its code misses

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        """uint8 (n, dimension / 2), a word in each byte."""
        to_grid = self.rotation * np.float32(GRID_STEPS / (2 * GRID_REACH * self.deviation))
        return _encode(vectors, to_grid, self.word_at)

    def unbiased(self, distances: np.ndarray) -> np.ndarray:
        """A code lies nearer the origin than its vector: E[d'] = loss·|x|² + (1 - loss)·d."""
        energy = len(self.rotation) * self.deviation**2
        with np.errstate(over="ignore"):  # faiss puts a missing neighbour at the largest float
            return np.maximum((distances - self.loss * energy) / (1 - self.loss), 0)


def fit_codebook(sample: np.ndarray) -> Codebook:
    deviation = np.float32(max(1.0, np.square(sample[:4096], dtype=np.float32).mean() ** 0.5))
    words, word_at, loss = _gaussian_words()
    rotation = _rotation(sample.shape[1])
    return Codebook(rotation, words * deviation, word_at, np.array(deviation), loss)


@cache
def _rotation(dimension: int) -> np.ndarray:
    random = np.random.default_rng(0).standard_normal((dimension, dimension))
    return np.ascontiguousarray(np.linalg.qr(random).Q, np.float32)


@cache
def _gaussian_words() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lloyd's algorithm on the grid, each point weighted by the standard normal density."""
    ticks = (np.arange(GRID_STEPS) + 0.5) * 2 * GRID_REACH / GRID_STEPS - GRID_REACH
    grid = np.stack(np.meshgrid(ticks, ticks, indexing="ij"), -1, dtype=np.float32).reshape(-1, 2)
    density = np.exp(-np.square(grid).sum(1) / 2)
    turns = np.arange(WORDS) + 0.5  # start from a sunflower's seeds, a golden angle apart
    start = 0.55 * np.sqrt(turns)[:, None] * np.c_[np.cos(2.4 * turns), np.sin(2.4 * turns)]
    kmeans = faiss.Kmeans(2, WORDS, niter=40, max_points_per_centroid=len(grid))
    kmeans.train(grid, weights=density, init_centroids=start.astype(np.float32))
    errors, word_at = kmeans.assign(grid)
    loss = np.array(np.average(errors, weights=density) / 2, np.float32)
    return kmeans.centroids, word_at.astype(np.uint8).reshape(GRID_STEPS, GRID_STEPS), loss


@kernel
def _encode(vectors: np.ndarray, to_grid: np.ndarray, word_at: np.ndarray) -> np.ndarray:
    count, dimension = vectors.shape
    codes = np.empty((count, dimension // 2), np.uint8)
    rotated = np.empty(dimension, np.float32)
    ticks = np.empty(dimension, np.uint8)
    for i in range(count):
        rotated[:] = GRID_STEPS / 2
        for axis in range(dimension):
            weight = np.float32(vectors[i, axis])
            for j in range(dimension):
                rotated[j] += weight * to_grid[axis, j]
        for j in range(dimension):
            ticks[j] = min(max(int(rotated[j]), 0), GRID_STEPS - 1)
        for word in range(dimension // 2):
            codes[i, word] = word_at[ticks[2 * word], ticks[2 * word + 1]]
    return codes


@brief
def pack_codes(codes: np.ndarray, blocks: np.ndarray, first: int) -> None:
    """Write the codes into a fast-scan list, from its position `first` on.

    A block gives each word of the code 16 bytes. Their low halves hold vectors 0, 8, 1, 9, ...
    and their high halves vectors 16, 24, 17, 25, ... This is part of faiss's file format.
    """
    words = codes.shape[1]
    for i in range(len(codes)):
        block, lane = divmod(first + i, BLOCK_VECTORS)
        shift = 4 * (lane // 16)
        byte = 16 * words * block + 2 * (lane % 8) + lane % 16 // 8
        for word in range(words):
            other_half = blocks[byte + 16 * word] & (0xF0 >> shift)
            blocks[byte + 16 * word] = other_half | codes[i, word] << shift
