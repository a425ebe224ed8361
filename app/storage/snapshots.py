"""A collection's two neighbour indexes, and the immutable files that they are saved to."""

import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

from app.shapes import DESCRIPTOR_SIZE, FIGURE_VECTOR_SIZE, OLDEST_COMPARABLE_VERSION
from app.storage.collections import CollectionRow
from app.storage.files import Files
from app.storage.neighbours import DamagedSnapshot, NeighbourIndex, NeighbourStore


class Indexes(NamedTuple):
    elements: NeighbourIndex
    figures: NeighbourIndex


def files_of(snapshot: str | None) -> list[str]:
    return [f"{snapshot}.{kind}" for kind in Indexes._fields] if snapshot else []


class Snapshots:
    def __init__(self, files: Files, store: NeighbourStore) -> None:
        self._files = files
        self._store = store

    def empty(self, collection: CollectionRow) -> Indexes:
        return self._open(collection, None, None)

    def load(self, collection: CollectionRow) -> Indexes:
        """Raises `DamagedSnapshot`."""
        if not str(collection.snapshot).startswith(f"indexes/{_stem(collection)}"):
            raise DamagedSnapshot("it was made by another extractor")
        try:
            with (
                self._files.local_path(f"{collection.snapshot}.elements") as elements,
                self._files.local_path(f"{collection.snapshot}.figures") as figures,
            ):
                return self._open(collection, elements, figures)
        except FileNotFoundError as error:
            raise DamagedSnapshot("its file is missing") from error

    def save(self, collection: CollectionRow, indexes: Indexes) -> str:
        snapshot = f"indexes/{_stem(collection)}{uuid.uuid4().hex[:12]}"
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, kind) for kind in Indexes._fields]
            for index, path in zip(indexes, paths, strict=True):
                index.save(path)
            try:
                for key, path in zip(files_of(snapshot), paths, strict=True):
                    self._files.put(key, path)
            except Exception:  # on a full disk, the job tries again and again
                self._files.delete(files_of(snapshot))
                raise
        return snapshot

    def drop(self, collection: CollectionRow) -> None:
        self._files.delete(key for key in self._files.keys("indexes") if collection.uid in key)
        self._drop_indexes(collection, range(OLDEST_COMPARABLE_VERSION + 1))

    def drop_outdated(self, collection: CollectionRow) -> None:
        """What earlier extractors left in a shared store."""
        self._drop_indexes(collection, range(OLDEST_COMPARABLE_VERSION))

    def _drop_indexes(self, collection: CollectionRow, versions: range) -> None:
        for version in versions:
            for kind in Indexes._fields:
                self._store.drop(_stem(collection, version) + kind)

    def _open(
        self, collection: CollectionRow, elements: Path | None, figures: Path | None
    ) -> Indexes:
        stem = _stem(collection)
        return Indexes(
            self._store.open(stem + "elements", DESCRIPTOR_SIZE, snapshot=elements),
            self._store.open(stem + "figures", FIGURE_VECTOR_SIZE, exact=True, snapshot=figures),
        )


def _stem(collection: CollectionRow, version: int = OLDEST_COMPARABLE_VERSION) -> str:
    return f"c{collection.uid}_v{version}_"
