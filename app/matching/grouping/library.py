"""What the grouping needs of a collection. A file is known by its place in a list."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np

from app.matching.differences.sameness import Page

T = TypeVar("T")
R = TypeVar("R")


class Library(Protocol):
    """Pages count from 1. The reading of a file that is gone or damaged just ends early."""

    @property
    def page_sizes(self) -> Sequence[Sequence[tuple[int, int]]]:
        """Of each file."""

    def pictures(
        self, file: int, side_px: int, numbers: Sequence[int] | None = None
    ) -> Generator[np.ndarray, None, None]:
        """These pages or else all, no larger than that."""

    def pages(self, file: int, numbers: Sequence[int] | None = None) -> Generator[Page, None, None]:
        """With all their pixels."""

    def each(self, work: Callable[[T], R], items: Sequence[T], until: float) -> Iterator[R]:
        """In order, on every core, while the progress rises to `until`."""

    def go_on(self) -> None:
        """Raises if the work was cancelled."""


def components(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets that the pairs link, each sorted."""
    sets: dict[int, list[int]] = {}
    for a, b in pairs:
        small, large = sorted((sets.setdefault(a, [a]), sets.setdefault(b, [b])), key=len)
        if small is not large:
            large += small
            sets.update(dict.fromkeys(small, large))
    return sorted(sorted(members) for first, members in sets.items() if first == members[0])
