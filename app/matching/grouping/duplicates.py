"""Sorting files into groups of one picture, each led by the copy to keep.

Sketches propose a few pairs for each file, and the pixels decide. Every member has been compared
with the leader itself, so a chain of near-copies cannot join its two ends.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from app.matching.differences.sameness import Sameness, sameness
from app.matching.grouping import sketches
from app.matching.grouping.library import Library, components
from app.matching.grouping.sketches import Glance, alike_boxes, nearest_among

NEIGHBOURS, CROWDED_FROM = 10, 8
MAX_DISTANCE_LEVELS = 14  # root mean square, between two sketches
MAX_TRIALS = 3  # groups that one file is compared with
MAX_ROUNDS = 4
CROWD_SAMPLE = 7
CLEARLY_NEARER = 0.5
STRONG_REASONS = "vector", "more_detail", "not_enlarged"

Sketches = Sequence[Sequence[list[Glance]]]  # by file and page; no page if a file cannot be read


@dataclass(eq=False)
class Copies:
    leader: int
    members: dict[int, Sameness] = field(default_factory=dict)  # of the leader and each


def sketch_files(library: Library, until: float) -> Sketches:
    def sketch(file: int) -> list[list[Glance]]:
        pages = [*map(sketches.sketch, library.pictures(file, sketches.SIDE_PX))]
        return pages if len(pages) == len(library.page_sizes[file]) else []

    return list(library.each(sketch, range(len(library.page_sizes)), until))


def group_copies(library: Library, sketched: Sketches, until: float) -> list[Copies]:
    """Every file is in one group, most of them alone."""
    sorting = _Sorting(library, sketched)
    unsettled = set(sorting.groups)
    # Many copies fill each other's neighbours, so the leaders of new groups look again.
    for _ in range(MAX_ROUNDS):
        near = _candidates(sketched, list(sorting.groups), unsettled)
        linked = _linked(sketched, list(sorting.groups), near)
        changed = library.each(partial(sorting.sort, near=near), linked, until)
        if not (unsettled := {leader for leaders in changed for leader in leaders}):
            break
    return sorted(sorting.groups.values(), key=lambda group: group.leader)


def _linked(sketched: Sketches, files: list[int], near: dict[int, list[int]]) -> list[list[int]]:
    """The sets of files to sort together.

    The members of a crowd see only each other. So one of them looks round for all, until the
    scans of a form have met their JPEGs.
    """
    pairs = [(a, b) for a, others in near.items() for b in others]
    linked = components(pairs)
    while crowds := [some for some in linked if _is_crowd(some, near)]:
        hidden = {file for _, *others in crowds for file in others}
        in_sight = [file for file in files if file not in hidden]
        seen = _candidates(sketched, in_sight, {some[0] for some in crowds})
        pairs += [(a, b) for a, others in seen.items() for b in others]
        if linked == (linked := components(pairs)):
            break
    return linked


def _is_crowd(files: list[int], near: dict[int, list[int]]) -> bool:
    return any(len(near.get(file, ())) >= CROWDED_FROM for file in files)


def _candidates(sketched: Sketches, files: list[int], asking: set[int]) -> dict[int, list[int]]:
    """For each file that has any, the files that look the same at a glance, nearest first."""
    by_length = defaultdict(list)
    for file in files:
        by_length[len(sketched[file])].append(file)
    distances: dict[int, dict[int, float]] = defaultdict(dict)
    for length, alike in by_length.items():
        if length and len(alike) > 1 and not asking.isdisjoint(alike):
            for (a, b), distance in _near_pairs(sketched, alike, asking).items():
                if all(map(_look_same, sketched[a], sketched[b], strict=False)):
                    distances[a][b] = distances[b][a] = distance
    return {file: sorted(near, key=near.__getitem__) for file, near in distances.items()}


def _look_same(a: list[Glance], b: list[Glance]) -> bool:
    return next(alike_boxes(a, b), None) is not None


def _near_pairs(
    sketched: Sketches, files: list[int], asking: set[int]
) -> dict[tuple[int, int], float]:
    owners = np.repeat(files, [max(map(len, sketched[file])) for file in files])
    rows = (vector for file in files for vector in _vectors(sketched[file]))
    vectors = np.fromiter(rows, (np.float32, sketches.VECTOR_SIZE), len(owners))
    asked = np.flatnonzero(np.isin(owners, list(asking)))
    distances, found = nearest_among(vectors)(vectors[asked], NEIGHBOURS + 1)
    is_near = (found >= 0) & (distances < MAX_DISTANCE_LEVELS**2 * sketches.VECTOR_SIZE)
    is_near &= owners[found] != owners[asked, None]
    pairs: dict[tuple[int, int], float] = {}
    for row, column in zip(*np.nonzero(is_near), strict=True):
        a, b = sorted((int(owners[asked[row]]), int(owners[found[row, column]])))
        pairs[a, b] = min(distances[row, column], pairs.get((a, b), np.inf))
    return pairs


def _vectors(pages: Sequence[list[Glance]]) -> Iterator[np.ndarray]:
    """One for each depth of trimming."""
    for depth in range(max(map(len, pages))):
        yield _folded([views[min(depth, len(views) - 1)].vector for views in pages])


def _folded(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """One vector for all pages. Each is rolled by its number, so that their order counts."""
    total = vectors[0].astype(np.float32)
    for number, vector in enumerate(vectors[1:], 1):
        total += np.roll(vector, number)
    return total / np.float32(len(vectors) ** 0.5)


def _nearest_in_crowd(library: Library, files: list[int]) -> dict[int, list[int]]:
    """Among forms of one template, a file's copy need not be among its nearest sketches."""

    def pictures(file: int) -> Iterator[np.ndarray]:
        return map(sketches.crowd_picture, library.pictures(file, 2 * sketches.CROWD_SIDE_PX))

    some = files[:: max(len(files) // CROWD_SAMPLE, 1)][:CROWD_SAMPLE]
    typical = [np.median(pages, axis=0) for pages in zip(*map(pictures, some), strict=False)]
    vectors = np.zeros((len(files), sketches.CROWD_VECTOR_SIZE), np.float32)
    for row, file in enumerate(files):
        library.go_on()
        if pages := [*map(sketches.crowd_vector, pictures(file), typical, strict=False)]:
            vectors[row] = _folded(pages)
    found = nearest_among(vectors)(vectors, NEIGHBOURS + 1)[1]
    return {file: [files[at] for at in found[row] if at >= 0] for row, file in enumerate(files)}


class _Sorting:
    """Threads may sort sets of files that have none in common."""

    def __init__(self, library: Library, sketched: Sketches) -> None:
        self.groups = {file: Copies(file) for file in range(len(sketched))}  # by leader
        self._library, self._sketched = library, sketched
        self._compared: dict[tuple[int, int], Sameness | None] = {}

    def sort(self, leaders: list[int], near: dict[int, list[int]]) -> list[int]:
        """Merges their groups where it can, and gives the leaders of those that have changed."""
        if _is_crowd(leaders, near):
            near = _nearest_in_crowd(self._library, leaders)
        sizes = self._library.page_sizes
        led_by: dict[int, int] = {}
        gathered = {file: [file, *self.groups[file].members] for file in leaders}
        for file in sorted(leaders, key=lambda file: -sizes[file][0][0] * sizes[file][0][1]):
            hosts = dict.fromkeys(led_by[other] for other in near[file] if other in led_by)
            leader, *joining = self._merged(file, list(hosts)[:MAX_TRIALS])
            led_by[file] = leader
            for other in joining:
                led_by |= dict.fromkeys(gathered[other], leader)
                gathered[leader] += gathered.pop(other)
        before = {file: self.groups.pop(file).members.keys() for file in leaders}
        for leader, (_, *files) in gathered.items():
            self._settle(leader, files)
        return [
            file
            for file in dict.fromkeys(file for files in gathered.values() for file in files)
            if file in self.groups and self.groups[file].members.keys() != before.get(file)
        ]

    def _merged(self, file: int, hosts: list[int]) -> list[int]:
        """The leaders whose groups become one, the best first."""
        same = {host: found for host in hosts if (found := self._compare(host, file))}
        better = sorted((found.excess, host) for host, found in same.items() if found.first_leads)
        if not better:
            return [file, *same]
        # A small copy can pass for two pictures that differ, and is then a copy of neither.
        if len(better) > 1 and better[0][0] >= CLEARLY_NEARER * better[1][0]:
            return [file]
        return [better[0][1], file]

    def _settle(self, leader: int, files: list[int]) -> None:
        group = self.groups[leader] = Copies(leader)
        for file in sorted(files):
            found = self._compare(leader, file)
            if found and found.first_leads:
                group.members[file] = found
            elif found and found.reason not in STRONG_REASONS:
                group.members[file] = found._replace(reason="equal")
            else:
                self.groups[file] = Copies(file)

    def _compare(self, a: int, b: int) -> Sameness | None:
        if (b, a) in self._compared:
            found = self._compared[b, a]
            return found and found.reversed()
        if (a, b) not in self._compared:
            self._library.go_on()
            self._compared[a, b] = self._compare_afresh(a, b)
        return self._compared[a, b]

    def _compare_afresh(self, a: int, b: int) -> Sameness | None:
        """Files are the same only if all their pages are, and one is the better on all."""
        found = []
        with closing(self._library.pages(a)) as of_a, closing(self._library.pages(b)) as of_b:
            for views_a, views_b in zip(self._sketched[a], self._sketched[b], strict=True):
                if not (boxes := list(alike_boxes(views_a, views_b))):
                    return None
                one, other = next(of_a, None), next(of_b, None)
                # Only the first frame of an animation is ever seen.
                if not one or not other or one.encoding.is_animated or other.encoding.is_animated:
                    return None
                if not (page := sameness(one, other, boxes)):
                    return None
                found.append(page)
        strong = [page for page in found if page.reason in STRONG_REASONS]
        if len({page.first_leads for page in strong}) > 1:
            return None
        deciding = strong or [page for page in found if page.reason != "equal"] or found
        return deciding[0]._replace(excess=max(page.excess for page in found), frame=found[0].frame)
