"""Gathering the files that were made from one another, and are no plain copies.

Sketches propose what was recoloured, inverted, mirrored, turned by right angles or edited.
Contours propose the rest. The pixels decide, and always against the group's first file.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from app.imaging.pictures import View, frame_to_page
from app.imaging.pixels import shrink
from app.matching.differences.changes import SIDE_PX, Change, agreement, changes
from app.matching.differences.planes import blurred
from app.matching.differences.sameness import sameness
from app.matching.grouping.duplicates import Sketches
from app.matching.grouping.library import Library, PageOf, components, view_of
from app.matching.grouping.sketches import LUMA_PX, Glance, alike_boxes, nearest_among

NEIGHBOURS = 4
MIN_CORRELATION, MIN_EDGE_CORRELATION = 0.6, 0.5
MIN_SPREAD_LEVELS = 0.5  # blank pages are in every book
MAX_ASPECT_CHANGE = 0.35
AS_GOOD = 0.02  # a symmetric mark fits its mirror image too: the simpler account is taken
GLANCE_SIDE_PX = 512
# The symmetries of a square, the simplest first: whether x and y swap, then the sign of each.
TURNS = [(False, x, y) for x, y in ((1, 1), (-1, 1), (1, -1), (-1, -1))]
TURNS += [(True, x, y) for x, y in ((-1, 1), (1, -1), (1, 1), (-1, -1))]


class Link(NamedTuple):
    page: PageOf
    other: PageOf
    homography: np.ndarray  # from the page to the other

    def reversed(self) -> Link:
        return Link(self.other, self.page, np.linalg.inv(self.homography))


class Variant(NamedTuple):
    link: Link  # from one of its pages to one of the first file's
    changes: list[Change]


def group_variants(
    library: Library,
    sketched: Sketches,
    files: list[int],
    by_contours: Callable[[PageOf], Iterable[Link]],
    until: tuple[float, float, float],
) -> dict[int, list[Variant]]:
    """By the file that they are variants of: of those that are linked, the earliest in `files`."""
    pages = [PageOf(file, n + 1) for file in files for n in range(len(sketched[file]))]
    proposed: dict[tuple[PageOf, PageOf], list[Link]] = defaultdict(list)
    found = library.each(lambda page: list(by_contours(page)), pages, until[0])
    for link in (*_by_sketches(library, sketched, pages), *(x for some in found for x in some)):
        if link.page.file != link.other.file:
            ordered = link if link.page < link.other else link.reversed()
            proposed[ordered.page, ordered.other].append(ordered)

    links: dict[int, list[Link]] = defaultdict(list)
    trials = [proposed[pair] for pair in sorted(proposed)]
    for best in filter(None, library.each(partial(_best, library), trials, until[1])):
        links[best.other.file].append(best)
        links[best.page.file].append(best.reversed())

    rank = {file: at for at, file in enumerate(files)}
    linked = components((file, link.page.file) for file in links for link in links[file])
    gathered = library.each(
        lambda some: dict(_gather(library, sketched, sorted(some, key=rank.__getitem__), links)),
        linked,
        until[2],
    )
    return {first: variants for groups in gathered for first, variants in groups.items()}


def _by_sketches(library: Library, sketched: Sketches, pages: list[PageOf]) -> Iterator[Link]:
    views = [
        (page, view)
        for page in pages
        for view in sketched[page.file][page.number - 1][:2]
        if view.vector[: LUMA_PX**2].std() > MIN_SPREAD_LEVELS
    ]
    if not views:
        return
    small = np.array([_unit(v.vector[: LUMA_PX**2].reshape(LUMA_PX, -1)) for _, v in views])
    stored = small.reshape(len(views), -1)
    pairs: set[tuple[int, int]] = set()
    search = nearest_among(stored)
    for turn, sign in product(TURNS, (1, -1)):
        library.go_on()
        asked = sign * _turned(small, turn).reshape(stored.shape)
        distances, found = search(asked, NEIGHBOURS + 1 if (turn, sign) == (TURNS[0], 1) else 2)
        rows, columns = np.nonzero((found >= 0) & (distances < 2 * (1 - MIN_CORRELATION)))
        ends = np.sort([rows, found[rows, columns]], axis=0)
        pairs.update(zip(*ends.tolist(), strict=True))
    for a, b in sorted(pairs):
        if views[a][0].file != views[b][0].file:
            yield from _simplest_link(library, *views[a], *views[b])


def _unit(plane: np.ndarray) -> np.ndarray:
    centred = plane.astype(np.float32) - np.float32(plane.mean())
    return centred / max(float(np.linalg.norm(centred)), 1)


def _turned(planes: np.ndarray, turn: tuple[bool, int, int]) -> np.ndarray:
    swap, x, y = turn
    return (planes.swapaxes(-1, -2) if swap else planes)[..., ::y, ::x]


def _simplest_link(
    library: Library, page: PageOf, view: Glance, other: PageOf, other_view: Glance
) -> Iterator[Link]:
    own, wanted = _edges(view.thumbnail), _edges(other_view.thumbnail)
    scores = [
        abs(np.vdot(_turned(own, turn), wanted))
        * (abs(view.aspect * (-1 if turn[0] else 1) - other_view.aspect) < MAX_ASPECT_CHANGE)
        for turn in TURNS
    ]
    if max(scores) >= MIN_EDGE_CORRELATION:
        swap, x, y = TURNS[np.argmax(np.array(scores) >= max(scores) - AS_GOOD)]
        turn = np.diag([x, y, 1]) @ np.eye(3)[[1, 0, 2] if swap else [0, 1, 2]]
        into, out_of = _from_square(library, other, other_view), _from_square(library, page, view)
        yield Link(page, other, into @ turn @ np.linalg.inv(out_of))


def _edges(thumbnail: np.ndarray) -> np.ndarray:
    """Without the broad shading, which any two skies and any two pages of text have in common."""
    return _unit(thumbnail - blurred(thumbnail, 2))


def _from_square(library: Library, page: PageOf, view: Glance) -> np.ndarray:
    """From a square of side 1 about the origin, to the view's box on its page."""
    low, high = np.reshape(view.box, (2, 2)) * library.page_sizes[page.file][page.number - 1]
    return frame_to_page((*low, *(high - low)), (1, 1))


def _best(library: Library, links: list[Link]) -> Link | None:
    """Of several guesses at one pair of pages."""
    a, b = (view_of(library, page, GLANCE_SIDE_PX) for page in links[0][:2])
    if not a or not b:
        return None
    scores = np.array([agreement(a, b, link.homography) for link in links])
    return links[np.argmax(scores >= scores.max() - AS_GOOD)] if scores.any() else None


def _gather(
    library: Library, sketched: Sketches, files: list[int], links: dict[int, list[Link]]
) -> Iterator[tuple[int, list[Variant]]]:
    """A variant's own variants are tried too, through the two links joined."""
    taken: set[int] = set()
    for first in files:
        if first in taken:
            continue
        taken.add(first)
        variants, tried = [], set()
        waiting = deque((link, True) for link in links[first])
        while waiting:
            link, is_sure = waiting.popleft()
            if link.page.file in taken or link.page in tried:
                continue
            library.go_on()
            tried.add(link.page)
            if is_sure or _best(library, [link]):
                taken.add(link.page.file)
                variants.append(Variant(link, _changes(library, sketched, link)))
                waiting += (
                    (Link(onward.page, link.other, link.homography @ onward.homography), False)
                    for onward in links[link.page.file]
                    if onward.other == link.page
                )
        if variants:
            yield first, variants


def _changes(library: Library, sketched: Sketches, link: Link) -> list[Change]:
    """Pages that are no copies of each other are taken to lie as the linked ones do."""
    a, b = link.page.file, link.other.file
    if len(sketched[a]) != len(sketched[b]) or link.page.number != link.other.number:
        return ["pages"]
    found: list[Change] = []
    with closing(library.pages(a)) as of_a, closing(library.pages(b)) as of_b:
        for number, (one, other) in enumerate(zip(of_a, of_b, strict=False), 1):
            if one.encoding.is_animated or other.encoding.is_animated:
                found.append("pages")
            if sameness(one, other, alike_boxes(sketched[a][number - 1], sketched[b][number - 1])):
                continue
            own, its = (
                View(shrink(page.pixels, SIDE_PX), (0, 0, *library.page_sizes[file][number - 1]))
                for page, file in ((one, a), (other, b))
            )
            if number != link.page.number and not agreement(own, its, link.homography):
                return list(dict.fromkeys([*found, "pages"]))
            found += changes(own, its, link.homography)
    return list(dict.fromkeys(found)) or ["content"]
