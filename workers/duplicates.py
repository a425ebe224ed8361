"""Finding groups of duplicates, with about one search for each distinct picture.

Pages are taken largest first. One that no group has claimed leads a new group, and claims its
duplicates. Every member is a duplicate of the leader itself, so a chain cannot join its two ends.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from app import matching
from app.catalog.duplicate_models import Duplicate, DuplicateGroup
from app.matching import Instance, Options, PageMatch
from app.parallel import CORES, map_ahead
from app.storage import images
from app.storage.images import ImageRow
from workers.run import Run

# For each pair, so that plain marks are still grouped in a large library. It is `is_duplicate`,
# which asks that all of both pictures agree, that keeps strangers out.
EPSILON_PER_PAIR = 1e-3
FIRST_LIMIT = 8
WIDENING = 32
# A duplicate heads the shortlist, so a first search looks at the page itself and three others.
FIRST_BATCH_PAGES = 4
QUERY_ELEMENTS = 400
IMAGES_PER_READ = 1000


class Found(NamedTuple):
    """The duplicates of one page."""

    key: int
    duplicates: dict[int, Instance]
    wider_limit: int | None  # set if there may be more


class Page(NamedTuple):
    key: int
    number: int
    image: ImageRow

    @property
    def size(self) -> tuple[int, int]:
        return self.image.page_sizes[self.number - 1]


def find_duplicates(run: Run) -> None:
    if run.job.result is not None:  # recorded just before a crash
        return
    groups = Grouping(run).groups()
    run.summary = {"groups": len(groups), "images": sum(len(group.images) for group in groups)}
    with run.catalog.database.write() as connection:
        run.record(connection, groups)


class Grouping:
    def __init__(self, run: Run) -> None:
        self._run = run
        collection = run.current_collection()
        self._corpus = run.catalog.corpora.open(collection)
        _, self._background = run.catalog.corpora.background(collection)
        # Files with the same bytes need no search, and are found even if they have no shapes.
        copies = defaultdict(list)
        for page in self._all_pages():
            copies[page.image.sha256, page.number].append(page)
        self._copies = {pages[0].key: pages for pages in copies.values()}
        self._first_copy = {page.key: pages[0].key for pages in copies.values() for page in pages}
        self._leader_of: dict[int, int] = {}
        self._members: dict[int, dict[int, Instance]] = {}

    def groups(self) -> list[DuplicateGroup]:
        """Largest first."""
        sizes = {key: pages[0].size for key, pages in self._copies.items()}
        order = sorted(sizes, key=lambda key: -sizes[key][0] * sizes[key][1])
        unclaimed = (key for key in order if key not in self._leader_of)
        with ThreadPoolExecutor(CORES, "duplicates") as pool:
            for found in map_ahead(pool, self._search, unclaimed):
                if found.key not in self._leader_of and not self._join_a_group(found):
                    self._lead_a_group(found)
                self._run.report(len(self._leader_of) / len(order))
        members = (self._present(leader) for leader in self._members)
        groups = [DuplicateGroup(images=group) for group in members if len(group) > 1]
        return sorted(groups, key=lambda group: -len(group.images))

    def _all_pages(self) -> list[Page]:
        collection, until = self._corpus.collection.key, self._run.task["last_image_key"]
        pages: list[Page] = []
        after = 0
        with self._run.catalog.database.read() as connection:
            while rows := images.listing(connection, collection, IMAGES_PER_READ, after, until):
                for row in rows:
                    keys = images.pages_of(connection, row.key)
                    pages += [Page(key, number, row) for number, key in keys.items()]
                after = rows[-1].key
        return pages

    def _search(self, key: int, limit: int = FIRST_LIMIT) -> Found:
        shapes = self._corpus.shapes([key]).get(key)
        if shapes is None or len(shapes) == 0:
            return Found(key, {}, None)
        epsilon = max(Options().epsilon, EPSILON_PER_PAIR * self._corpus.page_count)
        options = Options(epsilon, limit, asked_place=(key, shapes.window))
        if limit == FIRST_LIMIT:
            options = replace(options, batch_pages=FIRST_BATCH_PAGES)
        query = shapes.as_query(QUERY_ELEMENTS)
        ranking = matching.search(query, self._corpus, self._background, options)
        found = {m.page: whole for m in ranking.matches if (whole := _as_duplicate(m))}
        # Pages that only share a part with this one must not widen the search.
        may_be_more = ranking.truncated and 2 * len(found) >= limit
        firsts = {self._first_copy.get(page, key): whole for page, whole in found.items()}
        firsts.pop(key, None)
        return Found(key, firsts, limit * WIDENING if may_be_more else None)

    def _join_a_group(self, found: Found) -> bool:
        """A leader's search can miss one of many copies. That one then finds the group itself."""
        claimed = filter(self._leader_of.__contains__, found.duplicates)
        for leader in dict.fromkeys(self._leader_of[page] for page in claimed):
            if whole := found.duplicates.get(leader) or self._compare(leader, found.key):
                self._claim(leader, found.key, whole)
                return True
        return False

    def _lead_a_group(self, found: Found) -> None:
        """Only a leader searches widely, or each of many copies would find all the others."""
        while found.wider_limit:
            found = self._search(found.key, found.wider_limit)
        self._leader_of[found.key], self._members[found.key] = found.key, {}
        for page, whole in found.duplicates.items():
            if page not in self._leader_of:
                self._claim(found.key, page, whole)

    def _claim(self, leader: int, key: int, whole: Instance) -> None:
        self._leader_of[key] = leader
        self._members[leader][key] = whole

    def _compare(self, a: int, b: int) -> Instance | None:
        shapes = self._corpus.shapes([a, b])
        if len(shapes) < 2:
            return None
        options = Options(EPSILON_PER_PAIR)
        ranking = matching.compare(shapes[a], shapes[b], self._background, options)
        return _as_duplicate(ranking.matches[0]) if ranking.matches else None

    def _present(self, leader: int) -> list[Duplicate]:
        members: dict[int, Instance | None] = {leader: None, **self._members[leader]}
        return [
            Duplicate(
                id=page.image.id,
                name=page.image.name,
                metadata=page.image.metadata,
                page=page.number,
                width=page.size[0],
                height=page.size[1],
                size_bytes=page.image.size_bytes,
                identical=whole is None,
                log10_nfa=round(whole.log10_nfa, 3) if whole else None,
                mirrored=bool(whole and whole.mirrored),
                inverted=bool(whole and whole.inverted),
            )
            for key, whole in members.items()
            for page in self._copies[key]
        ]


def _as_duplicate(match: PageMatch) -> Instance | None:
    return next((instance for instance in match.instances if instance.is_duplicate), None)
