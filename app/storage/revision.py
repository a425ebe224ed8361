"""Writing images. Every write to a collection goes through one `Revision` of it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, update

from app.shapes import EXTRACTOR_VERSION
from app.storage.attributes import attribute_rows, search_text
from app.storage.collections import CollectionRow
from app.storage.files import discard
from app.storage.images import ImageRow
from app.storage.schema import attributes, changes, collections, images, pages, thumbnails

_COUNTS = ("image_count", "page_count", "element_count", "pages_written")
_INSERT_IMAGE = insert(images).returning(images.c.key)
_INSERT_PAGE = insert(pages).inline()
_CLOSE = update(collections).where(collections.c.key == bindparam("collection_key"))


class Revision:
    """The collection's row is locked, so revisions commit in the order of their numbers."""

    def __init__(self, connection: Connection, collection: CollectionRow) -> None:
        self.connection = connection
        self.collection = collection
        self.discarded_files = False
        self._stamp = {"collection_key": collection.key, "revision": collection.revision + 1}
        self._changed = False
        self._counts = {name: getattr(collection, name) for name in _COUNTS}

    def add(self, image: ImageRow, shape_blobs: Iterable[bytes]) -> ImageRow:
        """The database chooses the key."""
        values = _columns(image) | {"collection_key": self.collection.key}
        del values["key"]
        [(key,)] = self.connection.execute(_INSERT_IMAGE, values)
        image = image._replace(key=key)
        self._write_pages(image, shape_blobs)
        self._write_attributes(image)
        return image

    def replace(self, old: ImageRow, new: ImageRow, shape_blobs: Iterable[bytes]) -> ImageRow:
        """The image keeps its id and its place in listings."""
        new = new._replace(key=old.key, id=old.id, created_at=old.created_at)
        self._remove_pages([old])
        self.connection.execute(delete(thumbnails).where(thumbnails.c.image_key == old.key))
        self._rewrite(new)
        self._write_pages(new, shape_blobs)
        if old.file != new.file:
            self.discard([old.file])
        return new

    def edit(self, image: ImageRow) -> ImageRow:
        """Stores its new name, metadata and corrections."""
        self._rewrite(image)
        self.connection.execute(insert(changes), self._stamp)
        self._changed = True
        return image

    def remove(self, doomed: Sequence[ImageRow]) -> None:
        if doomed:
            self._remove_pages(doomed)
            keys = [image.key for image in doomed]
            self.connection.execute(delete(images).where(images.c.key.in_(keys)))
            self.discard([image.file for image in doomed])

    def discard(self, files: Sequence[str]) -> None:
        discard(self.connection, files)
        self.discarded_files = True

    def close(self) -> None:
        if self._changed:
            self.connection.execute(
                _CLOSE, {**self._stamp, **self._counts, "written_at": time.time()}
            )

    def _count(self, image: ImageRow, sign: int) -> None:
        self._counts["image_count"] += sign
        self._counts["page_count"] += sign * len(image.page_sizes)
        self._counts["element_count"] += sign * image.shape_count
        self._changed = True

    def _write_pages(self, image: ImageRow, shape_blobs: Iterable[bytes]) -> None:
        shared = self._stamp | {"image_key": image.key, "extractor_version": EXTRACTOR_VERSION}
        for number, blob in enumerate(shape_blobs, 1):
            self.connection.execute(_INSERT_PAGE, {**shared, "number": number, "shapes": blob})
        self._counts["pages_written"] += len(image.page_sizes)
        self._count(image, +1)

    def _remove_pages(self, owners: Sequence[ImageRow]) -> None:
        owned = pages.c.image_key.in_([image.key for image in owners])
        removed = self.connection.scalars(delete(pages).where(owned).returning(pages.c.key)).all()
        rows = [self._stamp | {"removed_page": key} for key in removed]
        self.connection.execute(insert(changes), rows)
        for image in owners:
            self._count(image, -1)

    def _rewrite(self, image: ImageRow) -> None:
        values = _columns(image)
        self.connection.execute(update(images).where(images.c.key == values.pop("key")), values)
        self.connection.execute(delete(attributes).where(attributes.c.image_key == image.key))
        self._write_attributes(image)

    def _write_attributes(self, image: ImageRow) -> None:
        if rows := attribute_rows(self.collection.key, image.key, image.metadata):
            self.connection.execute(insert(attributes), rows)


def _columns(image: ImageRow) -> dict[str, Any]:
    return image._asdict() | {"search_text": search_text(image.name, image.metadata)}


@contextmanager
def revise(connection: Connection, locked: CollectionRow) -> Iterator[Revision]:
    revision = Revision(connection, locked)
    yield revision
    revision.close()
