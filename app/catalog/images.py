"""Adding, reading, editing and deleting single images."""

import hashlib
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.catalog.corrections import edited
from app.catalog.models import Image, ImageListing
from app.catalog.parameters import ImagePatch, ImageValues, check_metadata, check_name
from app.catalog.reading import Progress, Source, map_pages, no_progress, read_part, select_parts
from app.errors import Conflict, InvalidRequest, NotFound
from app.imaging import Document, open_document
from app.limits import MB
from app.matching import is_too_plain
from app.storage import collections, images
from app.storage.attributes import composed, written
from app.storage.images import ImageRow
from app.storage.revision import revise

SHAPES_IN_MEMORY_BYTES = 8 * MB  # those of a long book wait on disk for their transaction
QUICKLY_READ_BYTES = 256 * 1024  # below this, looking for a repeat first costs more than it saves
NO_SHAPES = "No shapes were found in this image. It is stored, but only its own file will find it."
TOO_PLAIN = (
    "This mark is so plain that, among a thousand images, even a perfect copy could not be told "
    "from chance. Its own file will find it, and so may a search for look-alikes."
)


@dataclass(frozen=True, slots=True)
class Prepared:
    """An image whose original is stored and whose shapes are read. Only its records are missing."""

    row: ImageRow
    spool: IO[bytes]
    blob_sizes: list[int]

    def shape_blobs(self) -> Iterator[bytes]:
        self.spool.seek(0)
        return map(self.spool.read, self.blob_sizes)


def draft(
    source: Source, name: str, metadata: dict[str, Any], image_id: str | None = None
) -> ImageRow:
    """What is known of an image before it is decoded."""
    unique = uuid.uuid4().hex
    return ImageRow(
        key=0,
        id=image_id or unique,
        name=check_name(name),
        sha256=sha256_of(source),
        media_type="",
        size_bytes=source.stat().st_size if isinstance(source, Path) else len(source),
        shape_count=0,
        file=f"originals/{unique}",
        created_at=time.time(),
        metadata=metadata,
        page_sizes=[],
        file_name=composed(name),
        corrections={},
    )


def prepare(
    catalog: Catalog, source: Source, row: ImageRow, progress: Progress = no_progress
) -> Prepared:
    """Stores nothing unless every page can be read. The caller closes the spool."""
    with open_document(source) as document:
        prepared = read_shapes(document, row, progress)
    try:
        catalog.files.put(row.file, source)
    except BaseException:
        prepared.spool.close()
        raise
    return prepared


def read_shapes(document: Document, row: ImageRow, progress: Progress) -> Prepared:
    spool = tempfile.SpooledTemporaryFile(SHAPES_IN_MEMORY_BYTES)  # noqa: SIM115
    blob_sizes, shape_count, is_plain = [], 0, True
    try:
        parts = select_parts(document, None, None)
        for shapes, _ in map_pages(lambda p: read_part(document, p, False), parts, progress):
            blob_sizes.append(spool.write(shapes.to_bytes()))
            shape_count += len(shapes)
            is_plain = is_plain and is_too_plain(shapes)
    except BaseException:
        spool.close()
        raise
    row = row._replace(
        media_type=document.media_type,
        page_sizes=document.page_sizes,
        shape_count=shape_count,
        is_plain=is_plain,
    )
    return Prepared(row, spool, blob_sizes)


def add_image(
    catalog: Catalog,
    collection: str,
    source: Source,
    name: str,
    metadata: dict[str, Any],
    image_id: str | None = None,
    replace: bool = False,
) -> tuple[Image, bool]:
    """The image, and whether it is new. A repeat changes nothing, unless `replace` is set."""
    row = draft(source, name, metadata, image_id)

    def find_earlier(connection: Connection, collection_key: int) -> ImageRow | None:
        if image_id is None:
            return images.by_content(connection, collection_key, name, row.sha256)
        earlier = images.by_id(connection, collection_key, image_id)
        if earlier and earlier.sha256 != row.sha256 and not replace:
            raise Conflict(f"The id {image_id!r} belongs to another file. PUT replaces it.")
        return earlier

    if row.size_bytes > QUICKLY_READ_BYTES and not replace:
        with catalog.database.read() as connection:
            known = collections.find(connection, collection)
            if known and (earlier := find_earlier(connection, known.key)):
                return present(earlier), False

    with (
        catalog.uploads.noted(collection, row.file),
        (prepared := prepare(catalog, source, row)).spool,
        catalog.database.write() as connection,
    ):
        try:
            with revise(connection, collections.lock_or_create(connection, collection)) as revision:
                earlier = find_earlier(connection, revision.collection.key)
                if earlier is None:
                    stored = revision.add(prepared.row, prepared.shape_blobs())
                elif replace:
                    new = prepared.row._replace(corrections=edited(earlier, metadata).corrections)
                    if new.sha256 == earlier.sha256:
                        new = new._replace(file_name=earlier.file_name)
                    stored = revision.replace(earlier, new, prepared.shape_blobs())
                else:
                    stored = earlier
                    revision.discard([row.file])
        except Exception:
            # Only before the commit: one that reports a failure may still have been made.
            catalog.files.delete([row.file])
            raise
    if revision.discarded_files:
        catalog.delete_discarded_files()
    return present(stored), earlier is None


def get_image(catalog: Catalog, collection: str, image_id: str) -> ImageRow:
    with catalog.database.read() as connection:
        return _get(connection, collections.get(connection, collection), image_id)


def list_images(
    catalog: Catalog, collection: str, limit: int, cursor: str | None, selection: images.Selection
) -> ImageListing:
    with catalog.database.read() as connection:
        found = collections.get(connection, collection)
        rows = images.listing(connection, found.key, limit + 1, int(cursor or 0), None, selection)
        if cursor is not None or len(rows) <= limit:
            total = None if cursor else len(rows)
        elif any(selection):
            total = images.count(connection, found.key, selection)
        else:
            total = found.image_count
    following = str(rows[limit - 1].key) if len(rows) > limit else None
    items = [present(row) for row in rows[:limit]]
    return ImageListing(items=items, next_cursor=following, total=total)


def edit_image(catalog: Catalog, collection: str, image_id: str, patch: ImagePatch) -> Image:
    with catalog.database.write() as connection:
        locked = collections.get(connection, collection, lock=True)
        image = new = _get(connection, locked, image_id)
        if "name" in patch.model_fields_set:
            if not patch.name.strip():
                raise InvalidRequest("An image needs a name.")
            new = new._replace(name=check_name(patch.name))
        if "metadata" in patch.model_fields_set:
            changes = None if patch.metadata is None else check_metadata(patch.metadata)
            new = edited(new, check_metadata(_merge_patch(image.metadata, changes) or {}))
        if patch.before is not None:
            _refuse_stale_edit(patch.before, image, new)
        with revise(connection, locked) as revision:
            return present(revision.edit(new))


def _refuse_stale_edit(before: ImageValues, now: ImageRow, new: ImageRow) -> None:
    """Only what this edit changes is compared, so two people can correct different values."""
    values: dict[str, tuple[Any, ...]] = (
        {"name": (before.name, now.name, new.name)} if "name" in before.model_fields_set else {}
    )
    if before.metadata is not None:
        for key in now.metadata.keys() | new.metadata.keys():
            values[f"value of {key}"] = tuple(
                metadata.get(key) for metadata in (before.metadata, now.metadata, new.metadata)
            )
    for what, (seen, stored, wanted) in values.items():
        if stored not in (seen, wanted):
            change = "removed" if stored is None else f"changed to {written(stored)[:200]!r}"
            raise Conflict(f"Meanwhile, the {what} was {change}. Nothing was saved.")


def delete_image(catalog: Catalog, collection: str, image_id: str) -> None:
    with catalog.database.write() as connection:
        locked = collections.get(connection, collection, lock=True)
        with revise(connection, locked) as revision:
            revision.remove([_get(connection, locked, image_id)])
    catalog.delete_discarded_files()


@contextmanager
def open_original(catalog: Catalog, image: ImageRow) -> Iterator[Document]:
    try:
        with catalog.files.local_path(image.file) as path, open_document(path) as document:
            yield document
    except FileNotFoundError:
        raise _missing_original(image) from None


def stream_original(catalog: Catalog, image: ImageRow) -> Iterator[bytes]:
    try:
        return catalog.files.stream(image.file)
    except FileNotFoundError:
        raise _missing_original(image) from None


def present(row: ImageRow) -> Image:
    width, height = row.page_sizes[0]
    warning = NO_SHAPES if not row.shape_count else TOO_PLAIN if row.is_plain else None
    pages = len(row.page_sizes)
    return Image(**row._asdict(), width=width, height=height, pages=pages, warning=warning)


def sha256_of(source: Source) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _missing_original(image: ImageRow) -> NotFound:
    return NotFound(f"The file of the image {image.id!r} is no longer in the store.")


def _merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_patch(merged.get(key), value)
    return merged


def _get(connection: Connection, collection: collections.CollectionRow, image_id: str) -> ImageRow:
    image = images.by_id(connection, collection.key, image_id)
    if image is None:
        raise NotFound(f"There is no image {image_id!r} in the collection {collection.name!r}.")
    return image
