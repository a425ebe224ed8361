"""What lasts of a review: findings, and further examples of a mark."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from app import limits
from app.catalog.catalog import Catalog
from app.catalog.findings import places
from app.catalog.findings.boxes import bounds_of, cut_to_page
from app.catalog.findings.crops import CROP_SIDE_PX
from app.catalog.findings.editing import PLACES_IN_A_LISTING, Records, Scope, writing
from app.catalog.findings.models import Finding
from app.catalog.findings.places import Draft
from app.catalog.images import add_image, get_image, open_original
from app.catalog.models import Image, Listing
from app.catalog.reading import map_pages, no_progress
from app.catalog.review.deciding import all_hits, get_hit, parse_hit_id
from app.catalog.review.extents import MARGIN, box_in_image, box_in_query, ink_hull
from app.catalog.review.keeping import KEPT_SIDE_PX
from app.catalog.review.models import ExampleParameters, Hit, KeepParameters, ReviewedQuery
from app.catalog.review.photos import open_page
from app.errors import Conflict, NotFound, TooLarge
from app.imaging import encode_picture
from app.spreadsheets import value_text
from app.storage import findings
from app.storage.attributes import flatten
from app.storage.findings import FindingRow
from app.storage.images import ImageRow
from app.storage.jobs import JobRow

EXAMPLE_KEY = "example_of"  # in an example's metadata: the id of its mark
MAX_HITS = 5000  # made into places while one request waits


class Sighting(NamedTuple):
    query: ReviewedQuery
    hit: Hit
    ink: np.ndarray  # of the stored page that matched
    mark: ImageRow  # its image, or the one that this is an example of
    mark_ink: np.ndarray


def add_example(
    catalog: Catalog, job: JobRow, hit_id: str, wanted: ExampleParameters
) -> tuple[Image, bool]:
    """The crop joins the collection with its mark's metadata. Also gives whether it is new."""
    with catalog.database.read() as connection:
        query, hit = get_hit(connection, job, hit_id)
    if hit.state != "confirmed":
        raise Conflict(f"The hit {hit_id} is {hit.state}. Only a confirmed one can be an example.")
    found = get_image(catalog, job.collection, hit.match.image.id)
    mark, page = _mark_of(catalog, job, found), hit.match.query_page
    region = wanted.region or box_in_query(hit.match, _ink_of(catalog, found, hit.match.page))
    if job.source and query.image_id:
        photo = get_image(catalog, job.source, query.image_id)
        box = cut_to_page(region, places.size_of_page(photo.page_sizes, page, photo.name))
        with open_original(catalog, photo) as document:
            crop = encode_picture(document.render(page, KEPT_SIDE_PX, box), "jpeg")
    else:
        with open_page(catalog, job, parse_hit_id(hit_id)[0], page) as opened:
            crop = opened.draw(cut_to_page(region, opened.kept.page_size))
    name = f"{mark.name} in {query.name}".encode()[: limits.MAX_NAME_BYTES].decode(errors="ignore")
    return add_image(catalog, job.collection, crop, name, mark.metadata | {EXAMPLE_KEY: mark.id})


def keep_as_findings(
    catalog: Catalog, job: JobRow, scope: Scope, wanted: KeepParameters
) -> Listing[Finding]:
    """Doing it again brings the same findings up to date."""
    groups: dict[tuple[str, str | None], list[Sighting]] = defaultdict(list)
    for sighting in _sightings(catalog, job, wanted):
        groups[_identity(sighting.mark, wanted.group_by)].append(sighting)
    draft = partial(_in_the_query, catalog, job)
    seen = {key: list(map_pages(draft, group, no_progress)) for key, group in groups.items()}

    with writing(catalog, scope) as records:
        named: dict[str, list[FindingRow]] = defaultdict(list)
        for row in findings.listing(records.connection, records.collection_key):
            named[row.name].append(row)
        kept = []
        for (name, mark_id), group in groups.items():
            finding = _earlier(records, named[name], mark_id) or records.create(name)
            drafts = [draft for drafts in seen[name, mark_id] for draft in drafts]
            records.add(finding, [*map(_in_the_mark, group), *drafts])
            kept.append(records.present(finding, PLACES_IN_A_LISTING))
    return Listing[Finding](items=kept)


def _sightings(catalog: Catalog, job: JobRow, wanted: KeepParameters) -> list[Sighting]:
    """Without those of marks that have been deleted since."""

    @cache
    def stored(image_id: str, page: int) -> tuple[np.ndarray, ImageRow, np.ndarray]:
        found = get_image(catalog, job.collection, image_id)
        ink, mark = _ink_of(catalog, found, page), _mark_of(catalog, job, found)
        return ink, mark, ink if mark is found else _ink_of(catalog, mark, 1)

    sightings: list[Sighting] = []
    for query, hit in all_hits(catalog, job):
        if hit.state in wanted.states and (hit.kind, hit.state) != ("near_miss", "proposed"):
            with suppress(NotFound):
                sightings.append(Sighting(query, hit, *stored(hit.match.image.id, hit.match.page)))
        if len(sightings) > MAX_HITS:
            raise TooLarge(f"At most {MAX_HITS:,} hits are kept at once. Choose fewer `states`.")
    return sightings


def _mark_of(catalog: Catalog, job: JobRow, found: ImageRow) -> ImageRow:
    if (mark_id := found.metadata.get(EXAMPLE_KEY)) is not None:
        with suppress(NotFound):
            return get_image(catalog, job.collection, str(mark_id))
    return found


def _identity(mark: ImageRow, group_by: str | None) -> tuple[str, str | None]:
    """The name of its finding, and its id unless that name is a value of `group_by`."""
    values = [value_text(value) for path, value in flatten(mark.metadata) if path == group_by]
    name = ", ".join(filter(None, values))
    return (name, None) if name else (mark.name or mark.id, mark.id)


def _earlier(records: Records, named: Sequence[FindingRow], mark: str | None) -> FindingRow | None:
    """Two marks can have one name."""
    for finding in named:
        if mark is None or any(place.image_id == mark for place in records.places_of(finding)):
            return finding
    return None


def _ink_of(catalog: Catalog, image: ImageRow, page: int) -> np.ndarray:
    with open_original(catalog, image) as document:
        return ink_hull(document, min(page, len(document.page_sizes)))


def _in_the_mark(sighting: Sighting) -> Draft:
    """It is confirmed as soon as one of its sightings is."""
    match, mark = sighting.hit.match, sighting.mark
    state = "confirmed" if sighting.hit.state == "confirmed" else "proposed"
    page, region = 1, bounds_of(sighting.mark_ink.tolist(), MARGIN)
    if mark.id == match.image.id:
        page, region = match.page, box_in_image(match, sighting.ink)
    return Draft(places.on_image(mark, page, region, state=state))


def _in_the_query(catalog: Catalog, job: JobRow, sighting: Sighting) -> list[Draft]:
    query, hit = sighting.query, sighting.hit
    drafts = []
    for place in (hit.match, *hit.match.other_instances):
        page, region = place.query_page, box_in_query(place, sighting.ink)
        fields = {"state": hit.state, "note": hit.note, "log10_nfa": place.log10_nfa}
        if job.source and query.image_id:
            with suppress(NotFound):  # a place is lost with its image
                photo = get_image(catalog, job.source, query.image_id)
                drafts.append(Draft(places.on_image(photo, page, region, **fields)))
            continue
        with open_page(catalog, job, parse_hit_id(hit.id)[0], page) as opened:
            _, sha256, size, _ = opened.kept
            row = places.on_photo(query.name, sha256, page, size, region, **fields)
            drafts.append(Draft(row, opened.draw(row.region, CROP_SIDE_PX)))
    return drafts
