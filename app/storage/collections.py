"""The records of collections and of their backgrounds."""

import time
import uuid
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from app.errors import NotFound
from app.shapes import EXTRACTOR_VERSION
from app.storage.database import insert_if_missing
from app.storage.schema import backgrounds, changes, collections


class CollectionRow(NamedTuple):
    key: int
    name: str
    uid: str
    created_at: float
    written_at: float
    revision: int
    image_count: int
    page_count: int
    element_count: int
    pages_written: int
    pages_written_at_background: int
    pages_written_at_snapshot: int
    page_count_at_background: int
    background_version: int
    background_source: str | None
    snapshot: str | None
    snapshot_revision: int
    needs_repair: bool


class BackgroundRow(NamedTuple):
    version: int
    extractor_version: int
    learnt_at: float
    content: bytes


_ROWS = select(*collections.c[CollectionRow._fields])
_BY_NAME = _ROWS.where(collections.c.name == bindparam("name"))
_LOCK_BY_NAME = _BY_NAME.with_for_update()


def find(connection: Connection, name: str, lock: bool = False) -> CollectionRow | None:
    row = connection.execute(_LOCK_BY_NAME if lock else _BY_NAME, {"name": name}).first()
    return CollectionRow(*row) if row else None


def get(connection: Connection, name: str, lock: bool = False) -> CollectionRow:
    collection = find(connection, name, lock)
    if collection is None:
        raise NotFound(f"There is no collection named {name!r}. Its first image creates it.")
    return collection


def get_again(connection: Connection, earlier: CollectionRow, lock: bool = False) -> CollectionRow:
    collection = find(connection, earlier.name, lock)
    if collection is None or collection.key != earlier.key:
        raise NotFound(f"The collection {earlier.name!r} has just been deleted.")
    return collection


def lock_or_create(connection: Connection, name: str) -> CollectionRow:
    while (collection := find(connection, name, lock=True)) is None:
        now = time.time()
        new = {"name": name, "uid": uuid.uuid4().hex, "created_at": now, "written_at": now}
        connection.execute(insert_if_missing(connection, collections), new)
    return collection


def listing(connection: Connection, *conditions: ColumnElement[bool]) -> list[CollectionRow]:
    rows = connection.execute(_ROWS.where(*conditions))
    return [CollectionRow(*row) for row in rows]


def living(connection: Connection) -> list[CollectionRow]:
    return sorted(listing(connection, collections.c.name.is_not(None)), key=lambda row: row.name)


def deleted(connection: Connection) -> list[CollectionRow]:
    return listing(connection, collections.c.name.is_(None))


def awaiting_upkeep(connection: Connection) -> list[CollectionRow]:
    changed = collections.c.upkeep_revision != collections.c.revision
    return listing(connection, collections.c.name.is_not(None), changed)


def set_fields(connection: Connection, key: int, **values: Any) -> None:
    connection.execute(update(collections).where(collections.c.key == key), values)


def remove(connection: Connection, key: int) -> None:
    connection.execute(delete(collections).where(collections.c.key == key))


def ask_for_repair(connection: Connection, key: int) -> None:
    set_fields(connection, key, needs_repair=True, upkeep_revision=-1)


def changes_between(connection: Connection, key: int, after: int, until: int) -> list[int | None]:
    """The key of each removed page, and None for each edit."""
    during = changes.c.revision.between(after + 1, until)
    statement = select(changes.c.removed_page).where(changes.c.collection_key == key, during)
    return list(connection.scalars(statement))


def lost_pages_since_snapshot(connection: Connection, key: int) -> bool:
    removals = select(changes.c.revision).where(
        changes.c.collection_key == key, changes.c.removed_page.is_not(None)
    )
    return connection.scalar(removals.limit(1)) is not None


def set_snapshot(connection: Connection, as_of: CollectionRow, snapshot: str) -> None:
    set_fields(
        connection,
        as_of.key,
        snapshot=snapshot,
        snapshot_revision=as_of.revision,
        pages_written_at_snapshot=as_of.pages_written,
    )
    covered = (changes.c.collection_key == as_of.key) & (changes.c.revision <= as_of.revision)
    connection.execute(delete(changes).where(covered))


def background(connection: Connection, key: int) -> BackgroundRow | None:
    statement = select(*backgrounds.c[BackgroundRow._fields])
    row = connection.execute(statement.where(backgrounds.c.collection_key == key)).first()
    return BackgroundRow(*row) if row else None


def set_background(
    connection: Connection, as_of: CollectionRow, version: int, source: str | None, content: bytes
) -> None:
    row = BackgroundRow(version, EXTRACTOR_VERSION, time.time(), content)
    connection.execute(delete(backgrounds).where(backgrounds.c.collection_key == as_of.key))
    connection.execute(insert(backgrounds), {"collection_key": as_of.key, **row._asdict()})
    set_fields(
        connection,
        as_of.key,
        background_version=version,
        background_source=source,
        pages_written_at_background=as_of.pages_written,
        page_count_at_background=as_of.page_count,
    )
