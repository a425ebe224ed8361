"""Findings as one HTML file, which needs no server and runs no script."""

import base64
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from app import matching
from app.catalog.catalog import Catalog
from app.catalog.findings.crops import crop_of
from app.catalog.findings.models import Place
from app.catalog.findings.places import Exported, present
from app.catalog.reading import map_pages, no_progress
from app.errors import NotFound, TooLarge, UnreadableImage
from app.imaging import encode_picture, open_document, pictures
from app.imaging.pixels import shrink
from app.shapes import MAX_SIDE_PX, Shapes, Window, extract
from app.spreadsheets import value_text
from app.storage.findings import PlaceRow

MAX_PLACES = 1000  # some 100 MB
PICTURE_SIDE_PX = 480


class Entry(NamedTuple):
    place: Place
    crop: str | None  # a `data:` URI; None if the original cannot be read
    overlay: str | None = None  # on the finding's reference, if the two can be fitted


def render(catalog: Catalog, collection: str, chosen: Sequence[Exported]) -> str:
    count = sum(len(places) for _, places in chosen)
    if count > MAX_PLACES:
        raise TooLarge(
            f"That is {count:,} places, and a report holds at most {MAX_PLACES:,}. "
            "Choose some findings, or only the confirmed places."
        )
    sections = [(finding, list(_entries(catalog, places))) for finding, places in chosen]
    return _template().render(
        collection=collection, sections=sections, count=count, made_at=datetime.now(UTC)
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["value_text"] = value_text
    return environment.get_template("report.html")


def _entries(catalog: Catalog, places: Sequence[PlaceRow]) -> Iterator[Entry]:
    """The reference comes first: the first confirmed place, or else the first of all."""
    first = next((place for place in places if place.state == "confirmed"), places[0])
    others = [place for place in places if place is not first]
    reference = _view(catalog, first)
    yield Entry(present(first), reference and _data_uri(reference.pixels))
    shapes = _shapes(reference, as_query=False) if reference and others else None

    def entry(place: PlaceRow) -> Entry:
        if (view := _view(catalog, place)) is None:
            return Entry(present(place), None)
        overlay = _overlay(view, reference, shapes) if reference and shapes else None
        return Entry(present(place), _data_uri(view.pixels), overlay)

    yield from map_pages(entry, others, no_progress)


def _view(catalog: Catalog, place: PlaceRow) -> pictures.View | None:
    try:
        with open_document(crop_of(catalog, place)) as crop:
            return pictures.View(crop.render(1, MAX_SIDE_PX), (0, 0, *crop.page_sizes[0]))
    except NotFound, UnreadableImage:
        return None


def _shapes(view: pictures.View, as_query: bool) -> Shapes:
    return extract(view.pixels, Window(*view.window), as_query)


def _overlay(view: pictures.View, reference: pictures.View, known: Shapes) -> str | None:
    """Fitted now, since merging and splitting change which place the others are laid on."""
    if not (asked := _shapes(view, as_query=True)):
        return None
    ranking = matching.compare(asked, known, matching.builtin_background(), matching.Options())
    if not (found := [*ranking.matches, *ranking.shared_parts]):
        return None
    fit = found[0].instances[0]
    place = pictures.Place(fit.homography, fit.query_outline, fit.image_outline, [])
    return _data_uri(pictures.draw_overlay(view, reference, place))


def _data_uri(pixels: np.ndarray) -> str:
    content = encode_picture(shrink(pixels, PICTURE_SIDE_PX), "jpeg")
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"
