"""The figures that recur in a collection, as groups of places.

Each figure is cut from its page and searched for. A hit links two places, if their pixels agree
too. Two groups are joined only if their first places are alike, so a chain cannot drift.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from app.imaging.pictures import View
from app.matching.differences.impressions import SIDE_PX, Impression, impression, likeness
from app.matching.differences.overlay import carried
from app.matching.differences.planes import blurred, rgb, square
from app.matching.grouping import figures
from app.matching.grouping.figures import Kind, find_figures
from app.matching.grouping.library import Library, PageOf, view_of
from app.matching.records import Instance
from app.shapes import MAX_SIDE_PX, Shapes, Window, extract

QUERY_SIDE_PX = 900
MARGIN = 0.03  # of a figure's longer side
FIGURES_A_WAVE = 16  # searched for side by side. A later wave skips what the earlier have settled
SETTLED_PLACES = 4
SAME_PLACE = 0.5  # intersection over union
MOSTLY = 0.4  # of a figure's box, for what agrees to stand for all of it
WORD_SHARE = 0.01
WITHIN = 0.65  # of a box
REPEATED = 0.85  # of a group's places
MIN_LIKENESS = 0.45

# Of a figure on its page. The number is that of all figures, which share the false alarms.
Search = Callable[[Shapes, PageOf, int], Iterator[tuple[PageOf, Instance]]]


@dataclass(eq=False)
class Place:
    page: PageOf
    outline: np.ndarray  # in the pixels of its page
    kind: Kind | None = None  # of a figure that was seen there, and not only found by a search
    log10_nfa: float = np.inf
    impression: Impression | None = None
    to_first: np.ndarray = field(default_factory=lambda: np.eye(3))
    group: list[Place] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.group.append(self)

    @property
    def box(self) -> np.ndarray:
        return box_of(self.outline)


class _Link(NamedTuple):
    log10_nfa: float
    one: Place
    other: Place
    homography: np.ndarray


def box_of(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def area(box: np.ndarray) -> float:
    return float((box[2:] - box[:2]).clip(0).prod())


def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    return area(np.concatenate([np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])]))


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union."""
    return shared_area(a, b) / max(area(a) + area(b) - shared_area(a, b), 1)


def find_reuses(library: Library, pages: Sequence[PageOf], search: Search) -> list[list[Place]]:
    """The largest and richest figures first."""
    return _Survey(library, search).run(pages)


class _Survey:
    def __init__(self, library: Library, search: Search) -> None:
        self._library, self._search = library, search
        self._places: dict[PageOf, list[Place]] = defaultdict(list)
        self._figure_count = 0

    def run(self, pages: Sequence[PageOf]) -> list[list[Place]]:
        library = self._library
        seen = [place for found in library.each(self._figures, pages, 0.3) for place in found]
        for place in seen:
            self._places[place.page].append(place)
        self._figure_count = len(seen)
        seen.sort(key=lambda place: (place.kind == "page", -area(place.box)))
        for start in range(0, len(seen), FIGURES_A_WAVE):
            wave = [
                p for p in seen[start : start + FIGURES_A_WAVE] if len(p.group) < SETTLED_PLACES
            ]
            until = 0.3 + 0.6 * min((start + FIGURES_A_WAVE) / len(seen), 1)
            links = [link for found in library.each(self._links, wave, until) for link in found]
            for link in sorted(links, key=lambda link: link.log10_nfa):
                self._join(link)
        firsts = [p for found in self._places.values() for p in found if p is p.group[0]]
        groups = _without_repeats(
            [_distinct(p.group) for p in firsts if not self._is_word(p.group)]
        )
        later = [place for group in groups for place in group[1:]]
        for place, found in zip(later, library.each(self._impression, later, 1), strict=True):
            place.impression = found
        return sorted(groups, key=self._weight, reverse=True)

    def _size(self, page: PageOf) -> tuple[int, int]:
        return self._library.page_sizes[page.file][page.number - 1]

    def _is_word(self, group: list[Place]) -> bool:
        """A small blot that stood out on one page alone, and was read as type on the others."""
        seen = [place for place in group if place.kind]
        return len(seen) == 1 and self._share_of_page(seen[0]) < WORD_SHARE

    def _share_of_page(self, place: Place) -> float:
        return area(place.box) / float(np.prod(self._size(place.page)))

    def _weight(self, group: list[Place]) -> float:
        """Its share of the page, and the evidence for it, which grows with its detail."""
        evidence = max(-min(place.log10_nfa for place in group), 1)
        return self._share_of_page(group[0]) * evidence

    def _figures(self, page: PageOf) -> list[Place]:
        view = view_of(self._library, page, figures.SIDE_PX)
        found = find_figures(view.pixels) if view else []
        return [Place(page, outline * self._size(page) - 0.5, kind) for kind, outline in found]

    def _window(self, place: Place) -> Window:
        box = place.box + 0.5
        margin = MARGIN * max(box[2:] - box[:2]) + 2
        low = np.floor(box[:2] - margin).clip(0, np.subtract(self._size(place.page), 1))
        high = np.ceil(box[2:] + margin).clip(low + 1, self._size(place.page))
        return Window(*low.tolist(), *(high - low).tolist())

    def _close_up(self, place: Place, side_px: int) -> View | None:
        window = self._window(place)
        pixels = self._library.part(place.page, window, side_px)
        return None if pixels is None else View(pixels, window)

    def _links(self, figure: Place) -> list[_Link]:
        """Nothing is changed here, so that the threads of a wave do not affect each other."""
        view = self._close_up(figure, MAX_SIDE_PX if figure.kind == "page" else QUERY_SIDE_PX)
        if view is None:
            return []
        pixels = view.pixels if figure.kind == "page" else _alone(view, figure.outline)
        shapes = extract(pixels, Window(*view.window), as_query=True)
        links = []
        for page, found in (
            self._search(shapes, figure.page, self._figure_count) if len(shapes) else ()
        ):
            if ends := self._ends(figure, page, found):
                link = _Link(found.log10_nfa, *ends, found.homography)
                links += [link] * (self._likeness(*link[1:]) >= MIN_LIKENESS)
        return links

    def _ends(self, figure: Place, page: PageOf, found: Instance) -> tuple[Place, Place] | None:
        """The two places that a hit stands for. Often only a part of each has agreed."""
        there = self._carried(figure, found.homography, page)
        pictures = [place for place in self._places.get(page, ()) if place.kind != "page"]
        if figure.kind == "letterhead":  # the same words further down a page are text
            is_head = there and there.box[1] < 1.5 * figures.HEAD_WITHIN * self._size(page)[1]
            there = there if is_head else None
        if figure.kind != "page" and there:
            is_expected = any(overlap(there.box, place.box) >= SAME_PLACE for place in pictures)
            if is_expected or _is_mostly(found.query_outline, figure):
                return figure, there
        for place in pictures:
            if place.kind and _is_mostly(found.image_outline, place):
                here = self._carried(place, np.linalg.inv(found.homography), figure.page)
                return (here, place) if here else None
        if figure.kind == "page" and _is_photo(self._places.get(page, ())):
            return Place(figure.page, found.query_outline), Place(page, found.image_outline)
        return None

    def _carried(self, place: Place, homography: np.ndarray, page: PageOf) -> Place | None:
        """None if much of it would lie off that page."""
        depths = place.outline @ homography[2, :2] + homography[2, 2]
        if depths.min() * depths.max() <= 0:
            return None
        outline = carried(place.outline, homography)
        within = outline.clip(-0.5, np.subtract(self._size(page), 0.5))
        return (
            Place(page, within) if overlap(box_of(outline), box_of(within)) > SAME_PLACE else None
        )

    def _likeness(self, one: Place, other: Place, homography: np.ndarray) -> float:
        a, b = (view_of(self._library, place.page, figures.SIDE_PX) for place in (one, other))
        return likeness(_cut(a, one.box), b, homography, one.outline) if a and b else 0

    def _known(self, place: Place) -> Place:
        """The place that is already listed there, or else this one."""
        if place.kind:
            return place
        listed = [other for other in self._places[place.page] if other.kind != "page"]
        best = max(listed, key=lambda other: overlap(other.box, place.box), default=place)
        return best if overlap(best.box, place.box) >= SAME_PLACE else place

    def _join(self, link: _Link) -> None:
        self._library.go_on()
        one, other, homography = self._known(link.one), self._known(link.other), link.homography
        if one is other:
            return
        if len(one.group) < len(other.group):
            one, other, homography = other, one, np.linalg.inv(homography)
        if one.group is not other.group:
            first, joining = one.group[0], other.group[0]
            onto = one.to_first @ np.linalg.inv(other.to_first @ homography)
            if (first, joining) != (one, other) and not self._is_alike(joining, first, onto):
                return
            for place in other.group:
                place.to_first, place.group = onto @ place.to_first, first.group
                first.group.append(place)
        for place in one, other:
            place.log10_nfa = min(place.log10_nfa, link.log10_nfa)
            if place not in self._places[place.page]:
                self._places[place.page].append(place)

    def _is_alike(self, one: Place, other: Place, homography: np.ndarray) -> bool:
        there = self._carried(one, homography, other.page)
        if not there or overlap(there.box, other.box) < MOSTLY:
            return False
        return self._likeness(one, other, homography) >= MIN_LIKENESS

    def _impression(self, place: Place) -> Impression | None:
        first = place.group[0]
        if not any(other.kind == "picture" for other in place.group):
            return None
        a, b = self._close_up(place, SIDE_PX), self._close_up(first, SIDE_PX)
        return impression(a, b, place.to_first, place.outline) if a and b else None


def _is_mostly(agreeing: np.ndarray, place: Place) -> bool:
    return shared_area(box_of(agreeing), place.box) >= MOSTLY * area(place.box)


def _is_photo(places: Sequence[Place]) -> bool:
    return any(place.kind == "page" for place in places)


def _cut(view: View, box: np.ndarray) -> View:
    """Of a view of a whole page."""
    zoom = np.divide(view.pixels.shape[1::-1], view.window[2:])
    low = np.floor((box[:2] + 0.5) * zoom).clip(0, np.subtract(view.pixels.shape[1::-1], 1))
    high = np.ceil((box[2:] + 0.5) * zoom).clip(low + 1, view.pixels.shape[1::-1])
    (left, top), (right, bottom) = low.astype(int), high.astype(int)
    (x, y), (width, height) = low / zoom, (high - low) / zoom
    return View(view.pixels[top:bottom, left:right], (x, y, width, height))


def _alone(view: View, outline: np.ndarray) -> np.ndarray:
    """With blank paper in place of the text and the neighbours that reach into its box."""
    pixels = rgb(view.pixels)
    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(inside, [np.rint(carried(outline, np.linalg.inv(view.to_page))).astype(int)], 1)
    reach = max(round(MARGIN * max(inside.shape) / 3), 2)
    share = blurred(cv2.dilate(inside, square(2 * reach)), reach / 2)[..., None]
    paper = np.percentile(pixels[::4, ::4], 85, axis=(0, 1))
    return np.rint(paper + (pixels - paper) * share).astype(np.uint8)


def _lies_within(box: np.ndarray, other: np.ndarray) -> bool:
    return shared_area(box, other) > WITHIN * area(box)


def _distinct(group: list[Place]) -> list[Place]:
    """One for each spot: a figure may have been seen there, and found again with other bounds."""
    on_page: dict[PageOf, list[Place]] = defaultdict(list)
    for place in group:
        boxes = [(place.box, other.box) for other in on_page[place.page]]
        if not any(_lies_within(a, b) or _lies_within(b, a) for a, b in boxes):
            on_page[place.page].append(place)
    return [place for places in on_page.values() for place in places]


def _without_repeats(groups: list[list[Place]]) -> list[list[Place]]:
    """Leaves out a part of a figure, and the lines round an emblem, if they recur only with it."""
    kept: list[list[Place]] = []
    taken: dict[PageOf, list[Place]] = defaultdict(list)
    for group in sorted(groups, key=lambda g: (g[0].kind == "letterhead", -area(g[0].box))):
        hosts = Counter(
            id(other.group)
            for place in group
            for other in taken[place.page]
            if _lies_within(place.box, other.box)
            or (group[0].kind == "letterhead" and _lies_within(other.box, place.box))
        )
        if len(group) > 1 and max(hosts.values(), default=0) < REPEATED * len(group):
            kept.append(group)
            for place in group:
                taken[place.page].append(place)
    return kept
