"""The picture of a place: a JPEG of its region."""

from collections.abc import Sequence

from app.catalog.catalog import Catalog
from app.catalog.findings.places import region_today
from app.catalog.images import get_image, open_original
from app.errors import NotFound
from app.imaging import Document, encode_picture
from app.storage import findings
from app.storage.findings import PlaceRow

CROP_SIDE_PX = 800


def draw_crop(document: Document, page: int, box: Sequence[int]) -> bytes:
    x, y, width, height = box
    return encode_picture(document.render(page, CROP_SIDE_PX, (x, y, width, height)), "jpeg")


def crop_of(catalog: Catalog, place: PlaceRow) -> bytes:
    if place.image_key is None:
        with catalog.database.read() as connection:
            if (kept := findings.crop_of(connection, place.key)) is None:
                raise NotFound(f"The place {place.key} has just been removed.")
        return kept
    if place.image_page_size is None:
        raise NotFound(f"The image {place.image_id!r} no longer has a page {place.page}.")
    image = get_image(catalog, place.collection, place.image_id)
    with open_original(catalog, image) as document:
        return draw_crop(document, place.page, region_today(place))
