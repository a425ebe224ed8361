"""The originals of a job's images, as `app.matching.grouping` reads them."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from app.drawing.sizes import MAX_LENGTH_PX
from app.errors import TooLarge, UnreadableImage
from app.imaging import Document, Region, open_document
from app.imaging.encodings import Encoding, encoding_of
from app.limits import MB
from app.matching.differences.sameness import Page
from app.matching.grouping.library import PageOf
from app.parallel import CORES, map_ahead
from app.storage import images
from app.storage.attributes import Filter
from app.storage.cache import Cache
from app.storage.images import ImageRow
from workers.run import Run

IMAGES_PER_READ = 1000
CACHED_BYTES = 192 * MB
UNREAD = Encoding("lossy")


log = logging.getLogger(__name__)


def images_of(run: Run, wanted: Filter | None = None) -> list[ImageRow]:
    """Those that the collection had when the job was asked for, oldest first."""
    found: list[ImageRow] = []
    with run.catalog.database.read() as connection:
        collection, until = run.collection(connection).key, run.task["last_image_key"]
        while rows := images.listing(
            connection,
            collection,
            IMAGES_PER_READ,
            found[-1].key if found else 0,
            until,
            images.Selection(wanted),
        ):
            found += rows
    return found


class StoredLibrary:
    def __init__(self, run: Run, rows: Sequence[ImageRow]) -> None:
        self.rows = rows
        self.page_sizes = [row.page_sizes for row in rows]
        self.unread: set[int] = set()
        self._run = run
        self._progress = 0.0
        self._cache: Cache[tuple[int, int, int], Page] = Cache(
            CACHED_BYTES, lambda page: page.pixels.nbytes
        )

    def pictures(
        self, file: int, side_px: int, numbers: Sequence[int] | None = None
    ) -> Generator[np.ndarray]:
        with closing(self._read(file, side_px, numbers)) as pages:
            yield from (page.pixels for page in pages)

    def pages(self, file: int, numbers: Sequence[int] | None = None) -> Generator[Page]:
        return self._read(file, MAX_LENGTH_PX, numbers)

    def part(self, page: PageOf, window: Region, side_px: int) -> np.ndarray | None:
        with self._leaving_out(page.file), self._opened(page.file) as (document, _):
            return document.render(page.number, side_px, window)
        return None

    def page_keys(self, files: Iterable[int]) -> dict[PageOf, int]:
        """As the corpus knows them."""
        with self._run.catalog.database.read() as connection:
            return {
                PageOf(file, number): key
                for file in files
                for number, key in images.pages_of(connection, self.rows[file].key).items()
            }

    def each[T, R](self, work: Callable[[T], R], items: Sequence[T], until: float) -> Iterator[R]:
        start = self._progress
        with (
            ThreadPoolExecutor(CORES, "grouping") as pool,
            closing(map_ahead(pool, work, items)) as results,
        ):
            for done, result in enumerate(results, 1):
                self._progress = start + (until - start) * done / len(items)
                self.go_on()
                yield result

    def go_on(self) -> None:
        self._run.report(self._progress)

    def _read(self, file: int, side_px: int, numbers: Sequence[int] | None) -> Generator[Page]:
        numbers = numbers or range(1, len(self.page_sizes[file]) + 1)
        if len(numbers) > 1:
            yield from self._decode(file, side_px, numbers)
        else:
            yield from self._cache.fetch([(file, side_px, numbers[0])], self._load).values()

    def _load(self, keys: list[tuple[int, int, int]]) -> dict[tuple[int, int, int], Page]:
        [(file, side_px, number)] = keys
        return dict(zip(keys, list(self._decode(file, side_px, [number])), strict=False))

    def _decode(self, file: int, side_px: int, numbers: Sequence[int]) -> Iterator[Page]:
        with self._leaving_out(file), self._opened(file) as (document, path):
            for number in numbers:
                is_whole = side_px == MAX_LENGTH_PX
                encoding = encoding_of(document, path, number) if is_whole else UNREAD
                yield Page(document.render(number, side_px), encoding)

    @contextmanager
    def _opened(self, file: int) -> Iterator[tuple[Document, Path]]:
        files = self._run.catalog.files
        with files.local_path(self.rows[file].file) as path, open_document(path) as document:
            yield document, path

    @contextmanager
    def _leaving_out(self, file: int) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, UnreadableImage, TooLarge) as error:
            image_id = self.rows[file].id
            log.warning("The image %r is left out of job %s: %s", image_id, self._run.job.id, error)
            self.unread.add(file)
