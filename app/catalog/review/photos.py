"""The photos that a screening kept. Coordinates are those of the files that were sent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from app.catalog.catalog import Catalog
from app.catalog.findings.boxes import cut_to_page, rescaled
from app.catalog.parameters import PictureParameters, parse_region
from app.catalog.review.keeping import KEPT_SIDE_PX
from app.catalog.review.models import Photo
from app.errors import NotFound
from app.imaging import Document, encode_picture, open_document
from app.storage import reviews
from app.storage.jobs import JobRow
from app.storage.reviews import KeptPage

GONE = "The screening has kept no such photo. Screen the file again."


class OpenPage(NamedTuple):
    kept: KeptPage
    document: Document

    def draw(self, box: Sequence[int], side: int = KEPT_SIDE_PX) -> bytes:
        """A JPEG."""
        region = rescaled(box, self.kept.page_size, self.document.page_sizes[0])
        return encode_picture(self.document.render(1, side, region), "jpeg")


@contextmanager
def open_page(catalog: Catalog, job: JobRow, position: int, page: int) -> Iterator[OpenPage]:
    kept = _kept_page(catalog, job, position, page)
    with open_document(kept.picture) as document:
        yield OpenPage(kept, document)


def get_photo(catalog: Catalog, job: JobRow, position: int) -> Photo:
    with catalog.database.read() as connection:
        if not (sizes := reviews.kept_sizes(connection, job.key, position)):
            raise NotFound(GONE)
    return Photo.model_validate({"page_sizes": sizes})


def page_picture(
    catalog: Catalog, job: JobRow, position: int, page: int, wanted: PictureParameters
) -> bytes:
    if wanted.region is None and wanted.width is None:
        return _kept_page(catalog, job, position, page).picture
    with open_page(catalog, job, position, page) as opened:
        size = opened.kept.page_size
        box = cut_to_page(parse_region(wanted.region) if wanted.region else (0, 0, *size), size)
        width = min(wanted.width or KEPT_SIDE_PX, KEPT_SIDE_PX)
        return opened.draw(box, width * max(box[2:]) // box[2])


def forget_photos(catalog: Catalog, job: JobRow) -> None:
    with catalog.database.write() as connection:
        reviews.forget_pages(connection, job.key)
    catalog.database.erase_log()


def _kept_page(catalog: Catalog, job: JobRow, position: int, page: int) -> KeptPage:
    with catalog.database.read() as connection:
        if (kept := reviews.kept_page(connection, job.key, position, page)) is None:
            raise NotFound(GONE)
    return kept
