"""The two faiss indexes behind a local index. Both number their vectors 0, 1, 2, ... as added.

The best stock index that was tried, `RR64,IVFn(IVF√n,Flat),PQ32x4fs`, has the same recall. But it
takes twice as long to fill (0.9 ms a page against 0.4, and 1.2 against 0.6 at four million vectors)
and a fifth longer to search. Hence the cells and codes of our own.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import faiss
import numpy as np

from app.storage.neighbours.cells import CellTree, learn_cells
from app.storage.neighbours.codes import BLOCK_VECTORS, Codebook, fit_codebook, pack_codes

CELL_VECTORS = 200  # opening a list costs about as much as scanning this many codes
CELLS_PER_ROOT = 8  # of the vector count: past 2.6 million, lists grow as well as multiply
SAMPLES_PER_CELL = 24
PROBES = 8
BRANCHES_WHEN_ADDING = 2
SCANNED_PER_NEIGHBOUR = 8  # so that a large k still has a choice
MAX_FILTER_WIDENING = 3
GROWTH_BEFORE_RETRAINING = 2.5  # of a list, against what a fresh index would have


@dataclass(frozen=True)
class ExactScanner:
    index: Any

    @classmethod
    def empty(cls, dimension: int) -> Self:
        bytes_as_they_are = faiss.ScalarQuantizer.QT_8bit_direct_signed
        return cls(faiss.IndexScalarQuantizer(dimension, bytes_as_they_are))

    @classmethod
    def restore(cls, index: Any, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(index)

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    @property
    def nbytes(self) -> int:
        return self.index.ntotal * self.index.d

    def suits(self, vector_count: int) -> bool:
        return True

    def prepare(self, vectors: np.ndarray) -> Callable[[], None]:
        return lambda: self.index.add(vectors.astype(np.float32))

    def erase(self, selector: Any, renumber: Callable[[np.ndarray], np.ndarray]) -> None:
        self.index.remove_ids(selector)  # the rest move up by themselves

    def decode(self, first: int, count: int) -> np.ndarray:
        return self.index.reconstruct_n(first, count).astype(np.int8)

    def search(
        self, queries: np.ndarray, k: int, selector: Any, share: float
    ) -> tuple[np.ndarray, np.ndarray]:
        options = faiss.SearchParameters(sel=selector)
        return self.index.search(queries.astype(np.float32), k, params=options)


@dataclass(frozen=True)
class ListScanner:
    """Inverted lists of product codes, which faiss scans in SIMD registers."""

    index: Any
    cells: CellTree
    codebook: Codebook

    @staticmethod
    def sample_size(vector_count: int) -> int:
        return SAMPLES_PER_CELL * _cells_for(vector_count)

    @classmethod
    def trained(cls, sample: np.ndarray, vector_count: int, previous: Scanner) -> Self:
        dimension = sample.shape[1]
        cells = learn_cells(sample, _cells_for(vector_count))
        # Under the same codebook, decoded vectors get their old codes back and lose nothing more.
        codebook = previous.codebook if isinstance(previous, cls) else fit_codebook(sample)
        words = dimension // 2
        # Its own quantiser stays empty, since `cells` names the lists.
        index = faiss.IndexIVFPQFastScan(
            faiss.IndexFlatL2(dimension), dimension, cells.cell_count, words, 4
        )
        faiss.copy_array_to_vector(np.tile(codebook.words.ravel(), words), index.pq.centroids)
        index.is_trained = True
        return cls(index, cells, codebook)

    @classmethod
    def restore(cls, index: Any, arrays: Mapping[str, np.ndarray]) -> Self:
        index.fine_quantizer = index.pq  # faiss reads it as null, and decoding would crash
        cells = CellTree(*(arrays[name] for name in CellTree._fields))
        return cls(index, cells, Codebook(*(arrays[name] for name in Codebook._fields)))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.cells._asdict() | self.codebook._asdict()

    @property
    def nbytes(self) -> int:
        # faiss rounds the room for a list's codes up to a power of two.
        code_bytes = 1.4 * self.index.code_size
        padding = self.index.nlist * BLOCK_VECTORS // 2
        tables = sum(array.nbytes for array in self.arrays().values())
        return int((self.index.ntotal + padding) * code_bytes) + 8 * self.index.ntotal + tables

    def suits(self, vector_count: int) -> bool:
        return _cells_for(vector_count) <= GROWTH_BEFORE_RETRAINING * self.index.nlist

    def prepare(self, vectors: np.ndarray) -> Callable[[], None]:
        """Does the slow half of adding; searches must wait only for the step that it returns."""
        cell_of = self.cells.nearest(vectors, 1, BRANCHES_WHEN_ADDING)[:, 0]
        order = np.argsort(cell_of.astype(np.uint32), kind="stable")
        cells, starts = np.unique(cell_of[order], return_index=True)
        spans = zip(cells.tolist(), pairwise([*starts.tolist(), len(order)]), strict=True)
        codes = self.codebook.encode(vectors[order])

        def insert() -> None:
            # A fast-scan index cannot add to lists that the caller chose: `add_sa_codes` does not
            # pack, and corrupts the heap. A test has faiss read back what is written here.
            lists, code_size = self.index.invlists, self.index.code_size
            new_ids = self.index.ntotal + order
            for cell, (first, end) in spans:
                old_size = lists.list_size(cell)
                lists.resize(cell, old_size + end - first)
                ids, blocks = _list_memory(lists, cell, code_size)
                ids[old_size:] = new_ids[first:end]
                pack_codes(codes[first:end], blocks, old_size)
            self.index.ntotal += len(codes)

        return insert

    def erase(self, selector: Any, renumber: Callable[[np.ndarray], np.ndarray]) -> None:
        """Remove the selected vectors for good, and close the gaps in the numbering."""
        self.index.remove_ids(selector)
        lists, code_size = self.index.invlists, self.index.code_size
        blank = np.zeros((BLOCK_VECTORS, self.index.M), np.uint8)
        for cell in filter(lists.list_size, range(lists.nlist)):
            ids, blocks = _list_memory(lists, cell, code_size)
            ids[:] = renumber(ids)
            pack_codes(blank[: -len(ids) % BLOCK_VECTORS], blocks, len(ids))

    def decode(self, first: int, count: int) -> np.ndarray:
        vectors = self.index.reconstruct_n(first, count) @ self.codebook.rotation.T
        return np.rint(vectors).clip(-128, 127).astype(np.int8)

    def search(
        self, queries: np.ndarray, k: int, selector: Any, share: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """`share` of the vectors pass `selector`. The fewer they are, the more lists are opened."""
        for_k = SCANNED_PER_NEIGHBOUR * k * self.index.nlist / self.index.ntotal
        widening = min(share**-0.5, MAX_FILTER_WIDENING)
        probes = min(round(max(PROBES, for_k) * widening), self.index.nlist)
        cells = self.cells.nearest(queries, probes, branches=2 + probes // 2)
        rotated = queries.astype(np.float32) @ self.codebook.rotation
        unused = np.zeros(cells.shape, np.float32)  # distances to the cells matter to residuals
        distances = np.empty((len(queries), k), np.float32)
        ids = np.empty((len(queries), k), np.int64)
        self.index.search_preassigned_c(
            len(queries),
            faiss.swig_ptr(rotated),
            k,
            *map(faiss.swig_ptr, (cells, unused, distances, ids)),
            False,
            faiss.SearchParametersIVF(nprobe=probes, sel=selector),
        )
        return self.codebook.unbiased(distances), ids


Scanner = ExactScanner | ListScanner


def _cells_for(vector_count: int) -> int:
    most = CELLS_PER_ROOT * math.isqrt(vector_count)
    return max(min(vector_count // CELL_VECTORS, most), 1)


def _list_memory(lists: Any, cell: int, code_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids and the blocks of codes of a list that is not empty, until it is next resized."""
    size = lists.list_size(cell)
    block_bytes = math.ceil(size / BLOCK_VECTORS) * BLOCK_VECTORS * code_size
    return (
        faiss.rev_swig_ptr(lists.get_ids(cell), size),
        faiss.rev_swig_ptr(lists.get_codes(cell), block_bytes),
    )
