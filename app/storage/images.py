"""Reading the records of images and their pages. `revision.py` writes them."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    func,
    literal,
    select,
    union_all,
)

from app.shapes import EXTRACTOR_VERSION, OLDEST_COMPARABLE_VERSION
from app.shapes.record import HEAD_BYTES
from app.storage.attributes import Filter, composed, folded, passes
from app.storage.database import batches, insert_if_missing
from app.storage.schema import collections, images, pages, thumbnails

KEYS_PER_STATEMENT = 500


class ImageRow(NamedTuple):
    key: int
    id: str
    name: str
    sha256: str
    media_type: str
    size_bytes: int
    shape_count: int
    file: str
    created_at: float
    metadata: dict[str, Any]
    page_sizes: list[tuple[int, int]]
    file_name: str
    corrections: dict[str, int]
    import_id: str | None = None
    is_plain: bool = False  # even a perfect copy would not be told from chance


class Selection(NamedTuple):
    """Some of a collection's images: those that meet everything that is given."""

    filter: Filter | None = None
    text: str | None = None  # a part of the name or of a metadata value, in any letter case
    name: str | None = None
    import_id: str | None = None


EVERY_IMAGE = Selection()


class PageRow(NamedTuple):
    """What an answer says of a page."""

    number: int
    id: str
    name: str
    metadata: dict[str, Any]


_ROWS = select(*images.c[ImageRow._fields])
_IN_COLLECTION = _ROWS.where(images.c.collection_key == bindparam("collection"))
# An image that was renamed answers to both names, and first to the one that it came with.
_NAMED = [
    _IN_COLLECTION.where(images.c.file_name == bindparam("file_name")),
    _IN_COLLECTION.where(images.c.name == bindparam("name")),
]
_AMONG_PAGES = pages.c.key.in_(bindparam("keys", expanding=True))
_READABLE = pages.c.extractor_version.between(OLDEST_COMPARABLE_VERSION, EXTRACTOR_VERSION)

_BY_ID = _IN_COLLECTION.where(images.c.id == bindparam("id"))
_BY_CONTENT = union_all(*(named.where(images.c.sha256 == bindparam("sha256")) for named in _NAMED))
_SHAPES = select(pages.c.key, pages.c.shapes).where(_AMONG_PAGES)
_HEADS = select(pages.c.key, func.substr(pages.c.shapes, 1, HEAD_BYTES)).where(_AMONG_PAGES)
_SHORT_SHAPES = select(
    pages.c.key, case((func.length(pages.c.shapes) < HEAD_BYTES, pages.c.shapes))
).where(_AMONG_PAGES)
_PAGES_OF_FILE = (
    select(pages.c.number, pages.c.key)
    .join_from(images, pages)
    .where(images.c.collection_key == bindparam("collection"))
    .where(images.c.sha256 == bindparam("sha256"), _READABLE)
)
_PAGE_ROWS = (
    select(pages.c.key, pages.c.number, images.c.id, images.c.name, images.c.metadata)
    .join_from(pages, images)
    .where(_AMONG_PAGES)
)


def _first(connection: Connection, statement: Select, **values: object) -> ImageRow | None:
    row = connection.execute(statement, values).first()
    return ImageRow(*row) if row else None


def by_id(connection: Connection, collection: int, image_id: str) -> ImageRow | None:
    return _first(connection, _BY_ID, collection=collection, id=image_id)


def by_content(connection: Connection, collection: int, name: str, sha256: str) -> ImageRow | None:
    values = {"collection": collection, "name": name, "file_name": composed(name), "sha256": sha256}
    rows = [ImageRow(*row) for row in connection.execute(_BY_CONTENT, values)]
    return min(rows, key=lambda row: row.file_name != values["file_name"], default=None)


def pages_of_file(connection: Connection, collection: int, sha256: str) -> list[tuple[int, int]]:
    """The number and key of each readable page of each image with these bytes, oldest first."""
    rows = connection.execute(_PAGES_OF_FILE, {"collection": collection, "sha256": sha256})
    return sorted(map(tuple, rows))


def newest_named(connection: Connection, collection: int, name: str, until: int) -> ImageRow | None:
    values = {"collection": collection, "name": name, "file_name": composed(name)}
    for way in _NAMED:
        # The maximum is taken here: given ORDER BY, SQLite walks the whole collection instead.
        if rows := [ImageRow(*row) for row in connection.execute(way, values) if row.key <= until]:
            return max(rows)
    return None


def has_file(connection: Connection, file: str) -> bool:
    return connection.scalar(select(images.c.key).where(images.c.file == file)) is not None


def last_key(connection: Connection) -> int:
    """Every image that is added from now on has a higher key."""
    return connection.scalar(select(func.max(images.c.key))) or 0


def _selected(collection: int, selection: Selection) -> Iterator[ColumnElement[bool]]:
    yield images.c.collection_key == collection
    yield from passes(images.c.key, collection, selection.filter or {})
    if selection.text:
        yield images.c.search_text.contains(folded(selection.text), autoescape=True)
    if selection.name is not None:
        spellings = [unicodedata.normalize(form, selection.name) for form in ("NFC", "NFD")]
        named = images.alias()  # apart, or SQLite walks the whole collection to keep its order
        is_named = named.c.name.in_([selection.name, *spellings])
        yield images.c.key.in_(
            select(named.c.key).where(named.c.collection_key == collection, is_named)
        )
    if selection.import_id is not None:
        yield images.c.import_id == selection.import_id


def listing(
    connection: Connection,
    collection: int,
    limit: int,
    after: int = 0,
    until: int | None = None,
    selection: Selection = EVERY_IMAGE,
) -> list[ImageRow]:
    """In the order of their keys, which neither an edit nor a replacement changes."""
    statement = _ROWS.where(*_selected(collection, selection), images.c.key > after)
    if until is not None:
        statement = statement.where(images.c.key <= until)
    rows = connection.execute(statement.order_by(images.c.key).limit(limit))
    return [ImageRow(*row) for row in rows]


def count(connection: Connection, collection: int, selection: Selection) -> int:
    statement = select(func.count()).select_from(images).where(*_selected(collection, selection))
    return connection.execute(statement).scalar_one()


def any_with_shapes(connection: Connection, collection: int, wanted: Filter) -> bool:
    conditions = (*_selected(collection, Selection(wanted)), images.c.shape_count > 0)
    return connection.scalar(select(images.c.key).where(*conditions).limit(1)) is not None


def names_by_id(
    connection: Connection, collection: int, selection: Selection = EVERY_IMAGE
) -> dict[str, str]:
    statement = select(images.c.id, images.c.name).where(*_selected(collection, selection))
    return dict(connection.execute(statement.order_by(images.c.key)).all())


def all_names(connection: Connection, collection: int) -> list[tuple[str, ...]]:
    """Each image's id, its name, and the name that it came with."""
    statement = select(images.c.id, images.c.name, images.c.file_name).order_by(images.c.key)
    rows = connection.execute(statement.where(images.c.collection_key == collection))
    return [tuple(row) for row in rows]


def folder_key(connection: Connection, collection: int) -> str | None:
    return connection.scalar(
        select(collections.c.folder_key).where(collections.c.key == collection)
    )


def with_ids(connection: Connection, collection: int, image_ids: Sequence[str]) -> list[ImageRow]:
    statement = _IN_COLLECTION.where(images.c.id.in_(image_ids))
    return [ImageRow(*row) for row in connection.execute(statement, {"collection": collection})]


def pages_written(connection: Connection, collection: int, after: int, until: int) -> list[int]:
    """The keys of the living pages that were written between two revisions."""
    during = pages.c.revision.between(after + 1, until)
    statement = select(pages.c.key).where(pages.c.collection_key == collection, during, _READABLE)
    return sorted(connection.scalars(statement))


def count_unread_pages(connection: Connection, collection: int) -> int:
    """Those whose shapes this extractor's cannot be compared with."""
    statement = select(func.count()).where(pages.c.collection_key == collection, ~_READABLE)
    return connection.execute(statement).scalar_one()


def ids_of_outdated(connection: Connection, collection: int) -> list[str]:
    is_outdated = pages.c.extractor_version != EXTRACTOR_VERSION
    outdated = select(pages.c.image_key).where(pages.c.collection_key == collection, is_outdated)
    statement = select(images.c.id).where(images.c.key.in_(outdated)).order_by(images.c.key)
    return list(connection.scalars(statement))


def pages_passing(connection: Connection, collection: int, wanted: Filter) -> list[int]:
    passing = select(images.c.key).where(*_selected(collection, Selection(wanted)))
    return list(connection.scalars(select(pages.c.key).where(pages.c.image_key.in_(passing))))


def pages_of(connection: Connection, image_key: int) -> dict[int, int]:
    """The key of each page, by its number."""
    statement = select(pages.c.number, pages.c.key).where(pages.c.image_key == image_key, _READABLE)
    return dict(connection.execute(statement).all())


def shape_blobs(connection: Connection, keys: Sequence[int]) -> dict[int, bytes]:
    return {
        key: blob
        for batch in batches(keys, KEYS_PER_STATEMENT)
        for key, blob in connection.execute(_SHAPES, {"keys": batch})
    }


def shape_heads(connection: Connection, keys: Sequence[int]) -> dict[int, bytes]:
    """The first `HEAD_BYTES` of each blob."""
    if connection.dialect.name != "sqlite":
        return dict(connection.execute(_HEADS, {"keys": list(keys)}).all())
    # SQLite's `substr` reads all of a blob first. The transaction keeps deletions out of sight.
    driver: Any = connection.connection.driver_connection
    heads = {}
    connection.exec_driver_sql("BEGIN")
    for key, head in connection.execute(_SHORT_SHAPES, {"keys": list(keys)}).all():
        if head is None:
            with driver.blobopen(pages.name, pages.c.shapes.name, key, readonly=True) as blob:
                head = blob.read(HEAD_BYTES)
        heads[key] = head
    return heads


def page_rows(connection: Connection, keys: Sequence[int]) -> dict[int, PageRow]:
    return {
        key: PageRow(*rest)
        for batch in batches(keys, KEYS_PER_STATEMENT)
        for key, *rest in connection.execute(_PAGE_ROWS, {"keys": batch})
    }


def thumbnail(connection: Connection, image_key: int) -> bytes | None:
    return connection.scalar(
        select(thumbnails.c.picture).where(thumbnails.c.image_key == image_key)
    )


def keep_thumbnail(connection: Connection, image: ImageRow, picture: bytes) -> None:
    """Keeps nothing if the image was deleted or replaced while its thumbnail was drawn."""
    unchanged = (images.c.key == image.key) & (images.c.file == image.file)
    row = select(images.c.key, literal(picture)).where(unchanged).with_for_update()
    statement = insert_if_missing(connection, thumbnails)
    connection.execute(statement.from_select(["image_key", "picture"], row))
