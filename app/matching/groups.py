"""`group_by`: pages that stand for one thing take one place in an answer."""

from collections.abc import Callable, Hashable, Iterable, Iterator

GroupOf = Callable[[int], Hashable]


def first_of_groups(
    pages: Iterable[int], group_of: GroupOf | None, taken: set[Hashable]
) -> Iterator[int]:
    """The first page of each group that is not yet `taken`. With no grouping, a page is its own."""
    for page in pages:
        if (group := group_of(page) if group_of else page) not in taken:
            taken.add(group)
            yield page
