"""What the grouping needs of a collection. A file is known by its place in a list."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from app.imaging import Region
from app.imaging.pictures import View
from app.matching.differences.sameness import Page


class PageOf(NamedTuple):
    file: int
    number: int


class Library(Protocol):
    """Pages count from 1. The reading of a file that is gone or damaged just ends early."""

    @property
    def page_sizes(self) -> Sequence[Sequence[tuple[int, int]]]:
        """Of each file."""

    def pictures(
        self, file: int, side_px: int, numbers: Sequence[int] | None = None
    ) -> Generator[np.ndarray]:
        """These pages or else all, no larger than that."""

    def pages(self, file: int, numbers: Sequence[int] | None = None) -> Generator[Page]:
        """With all their pixels."""

    def part(self, page: PageOf, window: Region, side_px: int) -> np.ndarray | None:
        """A region inside a page."""

    def each[T, R](self, work: Callable[[T], R], items: Sequence[T], until: float) -> Iterator[R]:
        """In order, on every core, while the progress rises to `until`."""

    def go_on(self) -> None:
        """Raises if the work was cancelled."""


def view_of(library: Library, page: PageOf, side_px: int) -> View | None:
    window = (0, 0, *library.page_sizes[page.file][page.number - 1])
    found = list(library.pictures(page.file, side_px, [page.number]))
    return View(found[0], window) if found else None


def components(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets that the pairs link, each sorted."""
    sets: dict[int, list[int]] = {}
    for a, b in pairs:
        small, large = sorted((sets.setdefault(a, [a]), sets.setdefault(b, [b])), key=len)
        if small is not large:
            large += small
            sets.update(dict.fromkeys(small, large))
    return sorted(sorted(members) for first, members in sets.items() if first == members[0])
