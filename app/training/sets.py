"""Collections with known answers, extracted and indexed as the service would.

A set is a folder with collection/, queries/ and truth.json: a list of {"query", "track"} with the
right "image" or "images", which the track "absent" lacks.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.imaging import open_document
from app.matching import Neighbours
from app.matching.memory_corpus import MemoryCorpus
from app.parallel import CORES
from app.shapes import DESCRIPTOR_SIZE, FIGURE_VECTOR_SIZE, MAX_SIDE_PX, Shapes, Window, extract
from app.storage.neighbours import open_store

PHOTO_SIDE_PX = 480
PLAIN = 0.3  # a picture with this share in one tone is artwork or print


class Truth(NamedTuple):
    query: Path
    track: str
    right: frozenset[str]  # names of stored files; empty when there is no match


class Case(NamedTuple):
    query: Shapes
    track: str
    right: frozenset[int]  # pages


class KnownSet(NamedTuple):
    name: str
    pages: list[Shapes]
    cases: list[Case]


class IndexedCorpus(MemoryCorpus):
    """On the service's indexes. It can answer as if one page had never been stored."""

    left_out: int | None = None

    def __init__(self, pages: Sequence[Shapes]) -> None:
        super().__init__(pages)
        self.pages = pages
        self.elements = open_store().open("elements", DESCRIPTOR_SIZE)
        self.elements.add(enumerate(page.descriptors for page in pages))
        self.figures = open_store().open("figures", FIGURE_VECTOR_SIZE, exact=True)
        self.figures.add(enumerate(page.figure_vectors for page in pages))

    def neighbours(self, descriptors: np.ndarray, k: int) -> Neighbours:
        return self.elements.search(descriptors, k, self._allowed())

    def figure_neighbours(self, vectors: np.ndarray, k: int) -> Neighbours:
        return self.figures.search(vectors, k, self._allowed())

    def _allowed(self) -> np.ndarray | None:
        if self.left_out is None:
            return None
        return np.delete(np.arange(self.page_count), self.left_out)


def on_every_core[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


def shapes_of(picture: np.ndarray, as_query: bool = False) -> Shapes:
    return extract(picture, Window(0, 0, *picture.shape[1::-1]), as_query)


def read_truth(folder: Path) -> list[Truth]:
    truths = []
    for case in json.loads((folder / "truth.json").read_text()):
        right = [] if case["track"] == "absent" else case.get("images") or [case["image"]]
        truths.append(Truth(folder / "queries" / case["query"], case["track"], frozenset(right)))
    return truths


def read_photos(folder: Path) -> list[np.ndarray]:
    """The stored pictures that are in colour and have no plain ground, at a common size."""

    def read(path: Path) -> list[np.ndarray]:
        with open_document(path.read_bytes()) as document:
            picture = np.array(document.render(1, PHOTO_SIDE_PX))
        is_large = picture.ndim == 3 and min(picture.shape[:2]) > PHOTO_SIDE_PX / 2
        return [picture] * int(
            is_large and np.bincount(picture.ravel() // 8).max() < PLAIN * picture.size
        )

    found = on_every_core(read, sorted((folder / "collection").iterdir()))
    return [picture for pictures in found for picture in pictures]


def read_known_set(folder: Path) -> KnownSet:
    def read(path: Path, as_query: bool = False) -> Shapes:
        with open_document(path.read_bytes()) as document:
            return shapes_of(document.render(1, MAX_SIDE_PX), as_query)

    def case(truth: Truth) -> Case:
        return Case(read(truth.query, True), truth.track, frozenset(keys[n] for n in truth.right))

    paths = sorted((folder / "collection").iterdir())
    keys = {path.name: key for key, path in enumerate(paths)}
    return KnownSet(
        folder.name, on_every_core(read, paths), on_every_core(case, read_truth(folder))
    )
