"""From a file to the shapes of its pages, a few pages at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from app.catalog.parameters import parse_region
from app.errors import InvalidRequest
from app.imaging import Document
from app.parallel import CORES, map_ahead
from app.shapes import MAX_SIDE_PX, Shapes, Window, extract

Source = bytes | Path
Progress = Callable[[float], None]  # from 0 to 1; it may raise, to cancel


_page_pool = ThreadPoolExecutor(CORES, "page")


class NamedFile(NamedTuple):
    name: str
    source: bytes


class Part(NamedTuple):
    """A page, or a region of it."""

    page: int
    window: Window


class Reading(NamedTuple):
    shapes: Shapes
    timings_ms: dict[str, float]


def no_progress(_: float) -> None:
    pass


def select_parts(document: Document, page: int | None, region: str | None) -> list[Part]:
    """A region is cut to each page, and pages that it misses are left out."""
    sizes = document.page_sizes
    if page is not None and page > len(sizes):
        raise InvalidRequest(f"There is no page {page}: the file has {len(sizes)}.")
    numbers = range(1, len(sizes) + 1) if page is None else [page]
    if region is None:
        return [Part(n, Window(0.0, 0.0, *map(float, sizes[n - 1]))) for n in numbers]

    x, y, width, height = parse_region(region)
    left, top = max(x, 0.0), max(y, 0.0)
    parts = []
    for number in numbers:
        right, bottom = min(x + width, sizes[number - 1][0]), min(y + height, sizes[number - 1][1])
        if right - left >= 1 and bottom - top >= 1:
            parts.append(Part(number, Window(left, top, right - left, bottom - top)))
    if not parts:
        size = "{} x {}".format(*sizes[numbers[0] - 1])
        raise InvalidRequest(f"The region {region} is outside the page, which is {size} pixels.")
    return parts


def read_part(document: Document, part: Part, as_query: bool) -> Reading:
    started = time.perf_counter()
    is_whole = part.window[2:] == tuple(document.page_sizes[part.page - 1])
    pixels = document.render(part.page, MAX_SIDE_PX, None if is_whole else part.window)
    decoded = time.perf_counter()
    shapes = extract(pixels, part.window, as_query)
    spent = {"decode": decoded - started, "extract": time.perf_counter() - decoded}
    return Reading(shapes, {stage: 1000 * seconds for stage, seconds in spent.items()})


def map_pages[T, R](work: Callable[[T], R], parts: Sequence[T], progress: Progress) -> Iterator[R]:
    """In order, on every core. A single page stays in the caller's thread."""
    if len(parts) == 1:
        yield work(parts[0])
        return
    # Closed here, so that no page is still being rendered when the caller closes its document.
    with closing(map_ahead(_page_pool, work, parts)) as results:
        for done, result in enumerate(results, 1):
            progress(done / len(parts))
            yield result
