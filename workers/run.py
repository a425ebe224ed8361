"""One start of a job: its progress, its results, and the loop over its items."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.catalog.models import Problem
from app.catalog.problems import explain, problem
from app.catalog.reading import Progress
from app.parallel import CORES, LOOKAHEAD, map_ahead
from app.storage import collections, jobs
from app.storage.collections import CollectionRow
from app.storage.jobs import JobRow

REPORT_EVERY_S = 0.25
MAX_ITEMS_PER_COMMIT = 64
MAX_ITEMS_UNDER_WAY = MAX_ITEMS_PER_COMMIT + LOOKAHEAD
CRASHES_THAT_CONDEMN_AN_ITEM = 6  # a few kills in a row may be nobody's fault
CRASHED = problem(422, "unreadable-image", "The worker died each time that it read this file.")
SYSTEM_FILE = problem(422, "system-file", "A file that the operating system keeps for itself.")


class Stopped(Exception):
    """The job was cancelled, or another worker has taken it over."""


class Run:
    def __init__(
        self, catalog: Catalog, job: JobRow, task: dict[str, Any], on_cleared: Callable[[], None]
    ) -> None:
        self.catalog = catalog
        self.job = job
        self.task = task
        self.summary: dict[str, Any] = dict(job.result or {})
        self.position = job.result_count
        self.is_stopped = False
        self._on_cleared = on_cleared  # of the suspicion that it killed the last worker
        self._progress = job.progress
        self._reported_at = time.monotonic()

    def collection(self, connection: Connection, lock: bool = False) -> CollectionRow:
        collection = collections.find(connection, self.job.collection, lock)
        if collection is None:  # deleting it cancelled the job
            raise Stopped
        return collection

    def current_collection(self) -> CollectionRow:
        with self.catalog.database.read() as connection:
            return self.collection(connection)

    def report(self, progress: float) -> None:
        """Cheap enough to call at any rate, from any thread. Raises `Stopped`."""
        if time.monotonic() - self._reported_at >= REPORT_EVERY_S:
            self._reported_at = time.monotonic()
            with self.catalog.database.write() as connection:
                self._progress = max(self._progress, round(float(progress), 4))
                self.is_stopped |= not jobs.set_progress(connection, self.job.key, self._progress)
        if self.is_stopped:
            raise Stopped

    def record(self, connection: Connection, results: Sequence[BaseModel]) -> None:
        """Call it in the transaction that did the work: both then happen once, or neither."""
        if self.job.kind != "deletion":
            self.catalog.reserve.require()
        statuses = Counter(result.status for result in results if hasattr(result, "status"))
        summary = self.summary | {s: self.summary.get(s, 0) + n for s, n in statuses.items()}
        texts = [result.model_dump_json() for result in results]
        if not jobs.add_results(connection, self.job.key, self.position, texts, summary):
            self.is_stopped = True
            raise Stopped
        self.summary = summary
        self.position += len(results)

    def process[T](
        self,
        count: int,
        work: Callable[[int, Progress], T],
        fail: Callable[[int, Problem], T],
        commit: Callable[[list[T]], None],
    ) -> None:
        """Work on the items that have no result yet, on every core, and commit them in order.

        `commit` records one result for each. An item that cannot be done fails alone.
        """

        def attempt(position: int) -> T:
            def progress(share: float) -> None:
                self.report((self.position + share) / count)

            try:
                return work(position, progress)
            except Stopped:
                raise
            except Exception as error:
                cause = explain(error)
                if cause.status > 500:  # a full disk or a lost database is not the item's fault
                    raise
                return fail(position, cause)

        if self.job.fruitless_starts > CRASHES_THAT_CONDEMN_AN_ITEM and self.position < count:
            commit([fail(self.position, CRASHED)])
        if self.job.fruitless_starts > 1 or self.job.result_count > 0:
            # One of these may be what killed the last worker. Alone, it takes no other with it.
            for position in range(self.position, min(self.position + MAX_ITEMS_UNDER_WAY, count)):
                commit([attempt(position)])
                self.report(self.position / count)
        self._on_cleared()
        with (
            ThreadPoolExecutor(CORES, "item") as pool,
            closing(map_ahead(pool, attempt, range(self.position, count))) as outcomes,
        ):
            for group in _groups(outcomes):
                commit(group)
                self.report(self.position / count)


def _groups[T](outcomes: Iterator[T]) -> Iterator[list[T]]:
    group, started = [], time.monotonic()
    for outcome in outcomes:
        group.append(outcome)
        if len(group) == MAX_ITEMS_PER_COMMIT or time.monotonic() - started >= REPORT_EVERY_S:
            yield group
            group, started = [], time.monotonic()
    if group:
        yield group
