"""The records of findings and of their places."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.storage.database import batches
from app.storage.images import KEYS_PER_STATEMENT
from app.storage.schema import collections, findings, images, place_crops, places

Visible = Sequence[str] | None  # the collections whose images may be shown; None for all


class FindingRow(NamedTuple):
    key: int
    name: str
    note: str
    created_at: float


class PlaceRow(NamedTuple):
    """From `collection` on, the fields are those of its image today, and None for a photo."""

    key: int
    finding_key: int
    image_key: int | None
    photo_name: str | None
    sha256: str
    page: int
    page_size: Sequence[int]
    region: Sequence[int]
    log10_nfa: float | None
    state: str
    note: str
    created_at: float
    collection: Any = None
    image_id: Any = None
    image_name: Any = None
    image_metadata: Any = None
    image_sha256: Any = None
    image_page_size: Any = None  # also None if the image no longer has that page
    image_page_count: int = 0


_OWN_FIELDS = PlaceRow._fields[: PlaceRow._fields.index("collection")]
_FINDINGS = select(*findings.c[FindingRow._fields])
_PLACES_AND_IMAGES = places.outerjoin(images).outerjoin(collections)
_PLACES = select(
    *places.c[_OWN_FIELDS],
    collections.c.name,
    *images.c["id", "name", "metadata", "sha256", "page_sizes"],
).select_from(_PLACES_AND_IMAGES)


def create(connection: Connection, collection: int, name: str, note: str) -> FindingRow:
    values = {"collection_key": collection, "name": name, "note": note, "created_at": time.time()}
    statement = insert(findings).returning(*findings.c[FindingRow._fields])
    return FindingRow(*connection.execute(statement, values).one())


def find(connection: Connection, collection: int, key: int) -> FindingRow | None:
    statement = _FINDINGS.where(findings.c.collection_key == collection, findings.c.key == key)
    row = connection.execute(statement).first()
    return FindingRow(*row) if row else None


def listing(
    connection: Connection, collection: int, limit: int | None = None, after: int = 0
) -> list[FindingRow]:
    statement = _FINDINGS.where(findings.c.collection_key == collection, findings.c.key > after)
    rows = connection.execute(statement.order_by(findings.c.key).limit(limit))
    return [FindingRow(*row) for row in rows]


def set_fields(connection: Connection, key: int, **values: Any) -> None:
    if values:
        connection.execute(update(findings).where(findings.c.key == key), values)


def remove(connection: Connection, key: int) -> None:
    connection.execute(delete(findings).where(findings.c.key == key))


def _shown(visible: Visible) -> ColumnElement[bool]:
    """The images of a deleted collection linger for a while, under no name."""
    name = collections.c.name
    return places.c.image_key.is_(None) | (
        name.is_not(None) if visible is None else name.in_(visible)
    )


def _read_places(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[PlaceRow]:
    statement = _PLACES.where(*conditions).order_by(places.c.key).limit(limit)
    return [_place(*row) for row in connection.execute(statement)]


def _place(*columns: Any) -> PlaceRow:
    row, sizes = PlaceRow(*columns[:-1]), columns[-1] or ()
    size = sizes[row.page - 1] if row.page <= len(sizes) else None
    return row._replace(image_page_size=size, image_page_count=len(sizes))


def places_of(
    connection: Connection, finding: int, visible: Visible, limit: int | None = None
) -> list[PlaceRow]:
    """In the order in which they were added."""
    return _read_places(connection, places.c.finding_key == finding, _shown(visible), limit=limit)


def find_place(connection: Connection, finding: int, key: int, visible: Visible) -> PlaceRow | None:
    conditions = (places.c.key == key, places.c.finding_key == finding, _shown(visible))
    return next(iter(_read_places(connection, *conditions)), None)


def places_within(connection: Connection, collection: int) -> list[PlaceRow]:
    """Those of a collection's findings that lie on its own images."""
    own = select(findings.c.key).where(findings.c.collection_key == collection)
    return _read_places(
        connection, places.c.finding_key.in_(own), images.c.collection_key == collection
    )


def count_by_state(connection: Connection, finding: int, visible: Visible) -> dict[str, int]:
    statement = select(places.c.state, func.count()).select_from(_PLACES_AND_IMAGES)
    statement = statement.where(places.c.finding_key == finding, _shown(visible))
    return dict(connection.execute(statement.group_by(places.c.state)).all())


def add_place(connection: Connection, place: PlaceRow, crop: bytes | None) -> None:
    """The database chooses the key."""
    values = {name: getattr(place, name) for name in _OWN_FIELDS[1:]}
    key = connection.execute(insert(places).returning(places.c.key), values).scalar_one()
    if crop is not None:
        connection.execute(insert(place_crops), {"place_key": key, "picture": crop})


def set_place_fields(connection: Connection, keys: Sequence[int], **values: Any) -> None:
    for batch in batches(keys if values else [], KEYS_PER_STATEMENT):
        connection.execute(update(places).where(places.c.key.in_(batch)), values)


def move_all_places(connection: Connection, source: int, target: int) -> None:
    moved = update(places).where(places.c.finding_key == source)
    connection.execute(moved.values(finding_key=target))


def remove_place(connection: Connection, key: int) -> None:
    connection.execute(delete(places).where(places.c.key == key))


def crop_of(connection: Connection, place: int) -> bytes | None:
    return connection.scalar(select(place_crops.c.picture).where(place_crops.c.place_key == place))
