"""Collections as searches see them: loaded on demand, caught up with the database each time."""

import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.limits import MB
from app.matching import Background, Neighbours, builtin_background
from app.runtime.sharing import shared_map
from app.shapes import EXTRACTOR_VERSION, OLDEST_COMPARABLE_VERSION, Shapes
from app.storage import collections, images
from app.storage.attributes import Filter
from app.storage.cache import Cache
from app.storage.collections import CollectionRow
from app.storage.database import Database, batches
from app.storage.images import PageRow
from app.storage.neighbours import DamagedSnapshot, return_freed_memory
from app.storage.snapshots import Indexes, Snapshots

SHAPES_SHARE_OF_MEMORY = 1 / 16  # a miss costs one read; the rest is for indexes
CACHED_PAGE_ROW_BYTES = 16 * MB
PAGE_ROW_BYTES = 600
BYTES_PER_CHARACTER = 6  # of metadata, as Python's objects
CACHED_FILTER_BYTES = 8 * MB
GROWTH_BETWEEN_COUNTS = 1 / 256  # of the budget
BLOBS_PER_READ = 64
BLOBS_PER_SHARED_READ = 16

log = logging.getLogger(__name__)


def _page_row_cache() -> Cache[int, PageRow]:
    return Cache(
        CACHED_PAGE_ROW_BYTES, lambda row: PAGE_ROW_BYTES + BYTES_PER_CHARACTER * len(repr(row))
    )


def _filter_cache() -> Cache[str, np.ndarray]:
    return Cache(CACHED_FILTER_BYTES, lambda pages: pages.nbytes + 4096)


@dataclass(slots=True)
class _Loaded:
    """What this process holds of one collection.

    Caches are replaced, never emptied: a search under way must not refill one with stale rows.
    """

    lock: threading.Lock = field(default_factory=threading.Lock)
    indexes: Indexes | None = None
    revision: int = 0
    snapshot_revision: int = 0  # of the snapshot that it started from
    unread_pages: int | None = None  # None until they are counted
    page_rows: Cache[int, PageRow] = field(default_factory=_page_row_cache)
    filters: Cache[str, np.ndarray] = field(default_factory=_filter_cache)
    background: tuple[int, Background] | None = None  # version 0 if the stored one is unusable
    background_asked: int = 0
    background_bytes: int = 0

    def needs_snapshot(self, collection: CollectionRow) -> bool:
        """Changes are kept only back to the latest one, which may also be better trained."""
        return self.indexes is None or self.snapshot_revision < collection.snapshot_revision

    @property
    def nbytes(self) -> int:
        caches = self.page_rows.size + self.filters.size
        return caches + self.background_bytes + sum(index.nbytes for index in self.indexes or ())


@dataclass(frozen=True, slots=True)
class StoredCorpus:
    """The `Corpus` of `app.matching`."""

    collection: CollectionRow
    indexes: Indexes
    allowed: np.ndarray | None  # the pages that pass the filter
    unread_pages: int  # by this extractor. The indexes lack them
    _corpora: Corpora
    _page_rows: Cache[int, PageRow]

    @property
    def page_count(self) -> int:
        return self.collection.page_count

    @property
    def element_count(self) -> int:
        return self.collection.element_count

    def neighbours(self, descriptors: np.ndarray, k: int) -> Neighbours:
        return self.indexes.elements.search(descriptors, k, self.allowed)

    def figure_neighbours(self, vectors: np.ndarray, k: int) -> Neighbours:
        return self.indexes.figures.search(vectors, k, self.allowed)

    def shapes(self, pages: Sequence[int], whole: bool = True) -> Mapping[int, Shapes]:
        return self._corpora.shapes(pages, whole)

    def page_rows(self, pages: Sequence[int]) -> dict[int, PageRow]:
        """Pages that were deleted meanwhile are left out."""
        before = self._page_rows.size
        rows = self._page_rows.fetch([int(page) for page in pages], self._read_page_rows)
        self._corpora.note_growth(self._page_rows.size - before)
        return rows

    def _read_page_rows(self, pages: list[int]) -> dict[int, PageRow]:
        with self._corpora.database.read() as connection:
            return images.page_rows(connection, pages)


class Corpora:
    """Every collection that this process has searched lately, under one memory budget."""

    def __init__(self, database: Database, snapshots: Snapshots, memory_bytes: int) -> None:
        self.database = database
        self._snapshots = snapshots
        shapes_budget = int(memory_bytes * SHAPES_SHARE_OF_MEMORY)
        self._index_budget = memory_bytes - shapes_budget
        self._shapes: Cache[int, Shapes] = Cache(shapes_budget, lambda shapes: shapes.nbytes)
        self._loaded: OrderedDict[int, _Loaded] = OrderedDict()
        self._growth = 0
        self._lock = threading.Lock()

    def open(self, collection: CollectionRow, wanted: Filter | None = None) -> StoredCorpus:
        """It holds every write up to the revision of `collection`."""
        loaded = self._entry(collection)
        with loaded.lock:
            if loaded.needs_snapshot(collection) or loaded.revision < collection.revision:
                self._catch_up(loaded, collection)
                self._keep_to_budget()
            indexes, page_rows, filters = loaded.indexes, loaded.page_rows, loaded.filters
        assert indexes is not None
        allowed = self._passing(collection, wanted, filters) if wanted else None
        return StoredCorpus(collection, indexes, allowed, loaded.unread_pages or 0, self, page_rows)

    def background(self, collection: CollectionRow) -> tuple[int, Background]:
        """With its version, which is 0 for the built-in one."""
        if collection.background_version == 0:
            return 0, builtin_background()
        loaded = self._entry(collection)
        with loaded.lock:
            if loaded.background is None or loaded.background_asked < collection.background_version:
                loaded.background = self._read_background(loaded, collection)
                loaded.background_asked = collection.background_version
                self.note_growth(loaded.background_bytes)
            return loaded.background

    def shapes(self, pages: Sequence[int], whole: bool = True) -> dict[int, Shapes]:
        read: dict[int, Shapes] = {}

        def load(missing: list[int]) -> dict[int, Shapes]:
            """Side by side: in a large collection, most of the time is a wait for the disk."""
            reader = self._read_shapes if whole else self._read_heads
            for part in shared_map(reader, list(batches(missing, BLOBS_PER_SHARED_READ))):
                read.update(part)
            return {page: shapes for page, shapes in read.items() if shapes.is_whole}

        cached = self._shapes.fetch([int(page) for page in pages], load)
        return read | cached

    def forget(self, collection_key: int) -> None:
        with self._lock:
            self._loaded.pop(collection_key, None)

    def release_memory(self) -> None:
        with self._lock:
            self._loaded.clear()
        self._shapes.forget()
        return_freed_memory()

    def note_growth(self, nbytes: int) -> None:
        """Of a collection's caches. Adding up every collection is too slow for each search."""
        self._growth += nbytes
        if self._growth > self._index_budget * GROWTH_BETWEEN_COUNTS:
            self._keep_to_budget()

    def _entry(self, collection: CollectionRow) -> _Loaded:
        with self._lock:
            if collection.key not in self._loaded:
                self._loaded[collection.key] = _Loaded()
            self._loaded.move_to_end(collection.key)
            return self._loaded[collection.key]

    def _keep_to_budget(self) -> None:
        """The collection used last stays, whatever its size."""
        with self._lock:
            self._growth = 0
            total = sum(loaded.nbytes for loaded in self._loaded.values())
            while total > self._index_budget and len(self._loaded) > 1:
                total -= self._loaded.popitem(last=False)[1].nbytes

    def _catch_up(self, loaded: _Loaded, collection: CollectionRow) -> None:
        while True:
            if loaded.needs_snapshot(collection):
                self._start_from_snapshot(loaded, collection)
            span = (collection.key, loaded.revision, collection.revision)
            with self.database.read() as connection:
                changed = collections.changes_between(connection, *span)
                added = images.pages_written(connection, *span)
                latest = collections.get_again(connection, collection)
            if latest.snapshot == collection.snapshot:
                break
            loaded.indexes, collection = None, latest  # a job replaced it while we were reading

        assert loaded.indexes is not None
        if removed := [page for page in changed if page is not None]:
            for index in loaded.indexes:
                index.remove(removed)
            self._shapes.forget(removed)
        if added:
            self._add(loaded.indexes, added)
        if changed:
            loaded.page_rows = _page_row_cache()
        if loaded.unread_pages != 0:
            with self.database.read() as connection:
                loaded.unread_pages = images.count_unread_pages(connection, collection.key)
        loaded.filters = _filter_cache()
        loaded.revision = collection.revision

    def _start_from_snapshot(self, loaded: _Loaded, collection: CollectionRow) -> None:
        loaded.indexes, loaded.revision, loaded.page_rows = None, 0, _page_row_cache()
        loaded.snapshot_revision = collection.snapshot_revision
        if collection.snapshot is not None:
            try:
                loaded.indexes = self._snapshots.load(collection)
                loaded.revision = collection.snapshot_revision
                return
            except DamagedSnapshot as error:
                self._ask_for_repair(collection, "index", error)
        loaded.indexes = self._snapshots.empty(collection)

    def _add(self, indexes: Indexes, pages: list[int]) -> None:
        figures = []

        def descriptors() -> Iterator[tuple[int, np.ndarray]]:
            for batch in batches(pages, BLOBS_PER_READ):
                for page, shapes in sorted(self._read_shapes(batch).items()):
                    figures.append((page, shapes.figure_vectors.copy()))  # a view holds its blob
                    yield page, shapes.descriptors

        indexes.elements.add(descriptors())
        indexes.figures.add(figures)

    def _read_heads(self, pages: Sequence[int]) -> dict[int, Shapes]:
        with self.database.read() as connection:
            heads = images.shape_heads(connection, pages)
        return {page: Shapes.from_head(head) for page, head in heads.items()}

    def _read_shapes(self, pages: Sequence[int]) -> dict[int, Shapes]:
        with self.database.read() as connection:
            blobs = images.shape_blobs(connection, pages)
        return {page: Shapes.from_bytes(blob) for page, blob in blobs.items()}

    def _passing(
        self, collection: CollectionRow, wanted: Filter, cache: Cache[str, np.ndarray]
    ) -> np.ndarray:
        text = json.dumps(wanted, sort_keys=True)

        def read(_: object) -> dict[str, np.ndarray]:
            with self.database.read() as connection:
                pages = images.pages_passing(connection, collection.key, wanted)
            return {text: np.sort(np.array(pages, np.int64))}

        before = cache.size
        pages = cache.fetch([text], read)[text]
        self.note_growth(cache.size - before)
        return pages

    def _read_background(
        self, loaded: _Loaded, collection: CollectionRow
    ) -> tuple[int, Background]:
        with self.database.read() as connection:
            row = collections.background(connection, collection.key)
        try:
            if (
                row is None
                or not OLDEST_COMPARABLE_VERSION <= row.extractor_version <= EXTRACTOR_VERSION
            ):
                raise ValueError("it is missing, or was learnt with another extractor")
            loaded.background_bytes = len(row.content)
            return row.version, Background.from_bytes(row.content)
        except ValueError as error:
            self._ask_for_repair(collection, "background", error)
            return 0, builtin_background()

    def _ask_for_repair(self, collection: CollectionRow, part: str, error: Exception) -> None:
        with self.database.write() as connection:
            latest = collections.get_again(connection, collection, lock=True)
            if latest.snapshot == collection.snapshot:  # or else a job has just replaced it
                log.warning("The %s of %r will be rebuilt: %s", part, collection.name, error)
                collections.ask_for_repair(connection, collection.key)
