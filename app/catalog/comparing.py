"""Comparing two files or stored images. `a` is the query, and `b` stands for the collection."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from app import matching
from app.catalog.answers import Findings, Json, matching_options
from app.catalog.catalog import Catalog
from app.catalog.compare_parameters import (
    CompareParameters,
    Differences,
    DifferencesParameters,
    Sides,
    parse_numbers,
)
from app.catalog.images import get_image, open_original, sha256_of
from app.catalog.parameters import parse_region
from app.catalog.pictures import Picture
from app.catalog.reading import NamedFile, Part, map_pages, no_progress, read_part, select_parts
from app.errors import InvalidRequest
from app.imaging import Document, encode_picture, open_document
from app.imaging.pictures import Place, View, draw_match
from app.limits import MAX_QUERY_PAGES
from app.matching.differences.overlay import corners
from app.matching.differences.regions import SIDE_PX, differences
from app.storage.images import PageRow


class _Side(NamedTuple):
    document: Document
    parts: dict[int, Part]  # by page number
    reference: tuple[str, str, dict[str, Any]]  # id, name, metadata
    sha256: str | None  # unless a region is asked about

    def view(self, page: int) -> View:
        window = self.parts[page].window
        return View(self.document.render(page, SIDE_PX, window), window)


def compare(
    catalog: Catalog, a: NamedFile | None, b: NamedFile | None, parameters: CompareParameters
) -> Json:
    with _compared(catalog, a, b, parameters) as (query, stored, findings, version):
        rows = {page: PageRow(page, *stored.reference) for page in stored.parts}
        answer = findings.answer(lambda _: rows, version)

        def add_differences(match: Json) -> None:
            homography, outline = np.array(match["homography"]), np.array(match["query_outline"])
            views = query.view(match["query_page"]), stored.view(match["page"])
            match["differences"] = differences(*views, homography, outline)

        entries = [*answer["matches"], *answer["shared_parts"]]
        for match in entries:
            match["differences"] = None
        if parameters.differences is not False:
            list(map_pages(add_differences, entries, no_progress))
        return answer


def find_differences(
    catalog: Catalog, a: NamedFile | None, b: NamedFile | None, parameters: DifferencesParameters
) -> Differences:
    """Under a pose that is known already. Of the first pages, unless others are named."""
    homography = parse_numbers(parameters.homography, "homography").reshape(3, 3)
    outline = corners(parse_region(parameters.matched)) if parameters.matched else None
    with _open(catalog, "a", a, parameters) as one, _open(catalog, "b", b, parameters) as other:
        views = one.view(min(one.parts)), other.view(min(other.parts))
    return Differences(differences=[*map(list, differences(*views, homography, outline))])


def compare_picture(
    catalog: Catalog, a: NamedFile | None, b: NamedFile | None, parameters: CompareParameters
) -> Picture:
    """Of the pair of pages that matches best, or else of the first."""
    with _compared(catalog, a, b, parameters) as (query, stored, findings, _):
        page = next(iter(findings.matched_pages() or findings.parts or stored.parts))
        found = (findings.parts | findings.instances).get(page, [])
        query_page = found[0][0] if found else next(iter(query.parts))
        places = [_place(instance) for at, instance in found if at == query_page]
        views = query.view(query_page), stored.view(page)
    marked = []
    if parameters.differences and places:
        marked = differences(*views, places[0].homography, places[0].query_outline)
        places = [place._replace(curves=[]) for place in places]
    pixels = draw_match(*views, places, [*map(corners, marked)])
    return Picture(encode_picture(pixels, "png"), "image/png")


@contextmanager
def _compared(
    catalog: Catalog, a: NamedFile | None, b: NamedFile | None, parameters: CompareParameters
) -> Iterator[tuple[_Side, _Side, Findings, int]]:
    version, background = 0, matching.builtin_background()
    if parameters.collection is not None:
        version, background = catalog.corpora.background(catalog.collection(parameters.collection))
    with _open(catalog, "a", a, parameters) as query, _open(catalog, "b", b, parameters) as stored:
        yield query, stored, _compare_sides(query, stored, background, parameters), version


@contextmanager
def _open(
    catalog: Catalog, side: str, file: NamedFile | None, parameters: Sides
) -> Iterator[_Side]:
    image_id, collection, page, region = (
        getattr(parameters, f"{side}_{field}") for field in ("id", "collection", "page", "region")
    )
    opened: AbstractContextManager[Document]
    reference: tuple[str, str, dict[str, Any]]
    if file is not None and image_id is None:
        opened, reference = open_document(file.source), (side, file.name, {})
        sha256 = sha256_of(file.source)
    elif file is None and image_id is not None:
        if not (collection := collection or parameters.collection):
            raise InvalidRequest(f"Give the `collection` that `{side}_id` is in.")
        image = get_image(catalog, collection, image_id)
        opened, reference = open_original(catalog, image), (image.id, image.name, image.metadata)
        sha256 = image.sha256
    else:
        raise InvalidRequest(f"Send a file as the multipart field `{side}`, or give `{side}_id`.")
    with opened as document:
        parts = {part.page: part for part in select_parts(document, page, region)}
        yield _Side(document, parts, reference, None if region else sha256)


def _compare_sides(
    query: _Side, stored: _Side, background: matching.Background, parameters: CompareParameters
) -> Findings:
    pairs = len(query.parts) * len(stored.parts)
    if pairs > MAX_QUERY_PAGES:
        raise InvalidRequest(
            f"That is {pairs} pairs of pages. Past {MAX_QUERY_PAGES}, give `a_page` or `b_page`."
        )
    is_same_file = parameters.verify and query.sha256 is not None and query.sha256 == stored.sha256
    rankings = []
    findings = Findings(parameters)
    tasks = [(s.document, part, s is query) for s in (query, stored) for part in s.parts.values()]
    readings = list(map_pages(lambda task: read_part(*task), tasks, no_progress))
    stored_readings = dict(zip(stored.parts, readings[len(query.parts) :], strict=True))
    for reading in stored_readings.values():
        findings.add_timings(reading.timings_ms)
    for part, asked in zip(query.parts.values(), readings, strict=False):
        findings.add_query(query.document, part, asked)
        for page, (shapes, _) in stored_readings.items():
            same = [0] * (is_same_file and page == part.page)
            if same or (len(asked.shapes) and len(shapes)):
                options = matching_options(parameters, same_pages=same)
                ranking = matching.compare(asked.shapes, shapes, background, options)
                rankings.append((part.page, _on_page(ranking, page)))
    findings.add_rankings(rankings, len(rankings))
    return findings


def _on_page(ranking: matching.Ranking, page: int) -> matching.Ranking:
    matches = [replace(match, page=page) for match in ranking.matches]
    parts = [replace(match, page=page) for match in ranking.shared_parts]
    similar = [look_alike._replace(page=page) for look_alike in ranking.similar]
    return replace(ranking, matches=matches, shared_parts=parts, similar=similar)


def _place(instance: matching.Instance) -> Place:
    curves = [(element.query_curve, element.image_curve) for element in instance.elements]
    return Place(instance.homography, instance.query_outline, instance.image_outline, curves)
