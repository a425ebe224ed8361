"""What keeps collections fit without being asked. Every worker calls it about once a second."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.catalog.collections import is_background_stale, purge_some
from app.storage import collections, images, jobs
from app.storage.collections import CollectionRow

LEARNING_KINDS = ("rebuild", "snapshot")
WRITE_PAUSE_S = 3
# A process that starts adds the pages since the snapshot itself, at about 2,000 a second.
TAIL_PAGES_AT_A_PAUSE = 1000
TAIL_PAGES_AT_MOST = 20_000
TAIL_SHARE = 0.05
# A large snapshot is costly to write, so it waits longer for deletions to be over.
PAGES_PER_SECOND_OF_PAUSE = 1000


def keep_up(catalog: Catalog) -> bool:
    """Whether there is more to do at once."""
    with catalog.database.read() as connection:
        waiting = collections.awaiting_upkeep(connection)
        deleted = collections.deleted(connection)
    for collection in waiting:
        if _has_paused(collection) or _tail(collection) >= TAIL_PAGES_AT_MOST:
            _start_what_is_due(catalog, collection)
    catalog.delete_discarded_files()
    if deleted:
        purge_some(catalog, deleted[0])
    return bool(deleted)


def start_reextractions(catalog: Catalog) -> None:
    """For each collection with pages that another extractor read."""
    with catalog.database.read() as connection:
        outdated = {
            c: images.ids_of_outdated(connection, c.key) for c in collections.living(connection)
        }
    for collection in filter(outdated.get, outdated):
        with catalog.database.write() as connection:
            exists = collections.find(connection, collection.name, lock=True)
            if exists and not has_job(connection, collection, ["reextraction"]):
                jobs.create(
                    connection, "reextraction", collection.name, {"ids": outdated[collection]}
                )


def is_worth_a_snapshot(collection: CollectionRow) -> bool:
    """At the end of an import. A snapshot's cost grows with the whole collection."""
    return _tail(collection) >= max(TAIL_PAGES_AT_A_PAUSE, TAIL_SHARE * collection.page_count)


def _has_paused(collection: CollectionRow, seconds: float = WRITE_PAUSE_S) -> bool:
    return collection.needs_repair or time.time() - collection.written_at >= seconds


def _tail(collection: CollectionRow) -> int:
    return collection.pages_written - collection.pages_written_at_snapshot


def _start_what_is_due(catalog: Catalog, seen: CollectionRow) -> None:
    with catalog.database.write() as connection:
        latest = collections.find(connection, seen.name, lock=True)
        if latest != seen or _is_being_worked_on(connection, seen):
            return
        may_have_lost_background = seen.needs_repair and seen.background_version > 0
        if may_have_lost_background or (_has_paused(seen) and _can_learn_more(connection, seen)):
            task = {"source": seen.background_source, "automatic": True}
            jobs.create(connection, "rebuild", seen.name, task, source=seen.background_source)
        elif seen.needs_repair or _tail(seen) >= TAIL_PAGES_AT_A_PAUSE:
            jobs.create(connection, "snapshot", seen.name, {})
        elif collections.lost_pages_since_snapshot(connection, seen.key):
            if not _has_paused(seen, seen.page_count / PAGES_PER_SECOND_OF_PAUSE):
                return
            jobs.create(connection, "snapshot", seen.name, {})  # the old one has their codes
        if _has_paused(seen):  # a job that fails is not tried again until the next write
            collections.set_fields(connection, seen.key, upkeep_revision=seen.revision)


def _can_learn_more(connection: Connection, collection: CollectionRow) -> bool:
    """What was learnt from a source that has been deleted stays."""
    source = collection.background_source
    return is_background_stale(collection) and (
        not source or bool(collections.find(connection, source))
    )


def _is_being_worked_on(connection: Connection, collection: CollectionRow) -> bool:
    """An import counts: between two long books, its writes only seem to pause."""
    writers = ["import", "reextraction"] * (_tail(collection) < TAIL_PAGES_AT_MOST)
    return has_job(connection, collection, [*LEARNING_KINDS, *writers])


def has_job(connection: Connection, collection: CollectionRow, kinds: Sequence[str]) -> bool:
    active = jobs.active(connection)
    return any(job.collection == collection.name and job.kind in kinds for job in active)
