"""Making, reading and changing findings. Each write locks the row of its collection."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.catalog.findings import places
from app.catalog.findings.crops import draw_crop
from app.catalog.findings.models import (
    MAX_PLACES,
    Finding,
    FindingPatch,
    NewFinding,
    NewPlace,
    PhotoParameters,
    Place,
    Split,
    Verdict,
)
from app.catalog.findings.places import Draft, PlaceIndex
from app.catalog.models import Listing
from app.catalog.parameters import check_name, parse_region
from app.catalog.reading import NamedFile
from app.errors import InvalidRequest, NotFound, TooLarge
from app.imaging import open_document
from app.storage import collections, findings, images
from app.storage.findings import FindingRow, PlaceRow, Visible
from app.storage.images import ImageRow

PLACES_IN_A_LISTING = 6


class Scope(NamedTuple):
    """Whose findings, and what the caller may see: places can lie in other collections."""

    collection: str
    visible: Visible = None


class Records:
    """The findings of one collection, within one transaction."""

    def __init__(self, connection: Connection, scope: Scope, lock: bool = False) -> None:
        self.connection = connection
        self.scope = scope
        self.collection_key = collections.get(connection, scope.collection, lock).key

    def finding(self, finding_id: int) -> FindingRow:
        row = findings.find(self.connection, self.collection_key, finding_id)
        if row is None:
            raise NotFound(f"There is no finding {finding_id} in {self.scope.collection!r}.")
        return row

    def place(self, finding_id: int, place_id: int) -> PlaceRow:
        key = self.finding(finding_id).key
        row = findings.find_place(self.connection, key, place_id, self.scope.visible)
        if row is None:
            raise _no_such_place(finding_id, place_id)
        return row

    def places_of(self, finding: FindingRow, limit: int | None = None) -> list[PlaceRow]:
        return findings.places_of(self.connection, finding.key, self.scope.visible, limit)

    def present(self, finding: FindingRow, limit: int | None = None) -> Finding:
        counts = findings.count_by_state(self.connection, finding.key, self.scope.visible)
        shown = [places.present(row) for row in self.places_of(finding, limit)]
        return Finding.model_validate(
            {**finding._asdict(), "id": finding.key, "counts": counts, "places": shown}
        )

    def create(self, name: str, note: str = "") -> FindingRow:
        return findings.create(self.connection, self.collection_key, name, note)

    def drafts(self, wanted: Sequence[NewPlace]) -> list[Draft]:
        @cache
        def image_of(collection: str, image_id: str) -> ImageRow:
            key = collections.get(self.connection, collection).key
            if image := images.by_id(self.connection, key, image_id):
                return image
            raise NotFound(f"There is no image {image_id!r} in the collection {collection!r}.")

        def draft(new: NewPlace) -> Draft:
            image = image_of(new.collection or self.scope.collection, new.image_id)
            fields = new.model_dump(include={"log10_nfa", "state", "note"})
            return Draft(places.on_image(image, new.page, new.region, **fields))

        return [*map(draft, wanted)]

    def add(self, finding: FindingRow, drafts: Sequence[Draft]) -> None:
        """A place that is there already takes a new decision, and is never proposed anew."""
        known = PlaceIndex(self.places_of(finding))
        count = len(known.rows)
        for row, crop in _distinct(drafts):
            if (at := known.twin_of(row)) is None:
                _check_count(count := count + 1)
                findings.add_place(self.connection, row._replace(finding_key=finding.key), crop)
                continue
            twin = places.united(known.rows[at], row)
            known.rows[at] = twin if row.state == "proposed" else twin._replace(state=row.state)
            self._rewrite(known.rows[at])

    def dissolve(self, other: FindingRow, into: FindingRow, known: PlaceIndex) -> None:
        """`known` holds the places of `into`, and is kept up to date."""
        for row in self.places_of(other):
            if (at := known.twin_of(row)) is None:
                known.append(row)
            else:
                known.rows[at] = places.united(known.rows[at], row)
                self._rewrite(known.rows[at])
                findings.remove_place(self.connection, row.key)
        _check_count(len(known.rows))
        findings.move_all_places(self.connection, other.key, into.key)
        findings.remove(self.connection, other.key)

    def _rewrite(self, row: PlaceRow) -> None:
        findings.set_place_fields(
            self.connection, [row.key], state=row.state, note=row.note, log10_nfa=row.log10_nfa
        )


@contextmanager
def reading(catalog: Catalog, scope: Scope) -> Iterator[Records]:
    with catalog.database.read() as connection:
        yield Records(connection, scope)


@contextmanager
def writing(catalog: Catalog, scope: Scope) -> Iterator[Records]:
    with catalog.database.write() as connection:
        yield Records(connection, scope, lock=True)


def list_findings(
    catalog: Catalog, scope: Scope, limit: int, cursor: str | None
) -> Listing[Finding]:
    with reading(catalog, scope) as records:
        after = int(cursor or 0)
        rows = findings.listing(records.connection, records.collection_key, limit + 1, after)
        items = [records.present(row, PLACES_IN_A_LISTING) for row in rows[:limit]]
    following = str(rows[limit - 1].key) if len(rows) > limit else None
    return Listing[Finding](items=items, next_cursor=following)


def get_finding(catalog: Catalog, scope: Scope, finding_id: int) -> Finding:
    with reading(catalog, scope) as records:
        return records.present(records.finding(finding_id))


def create_finding(catalog: Catalog, scope: Scope, new: NewFinding) -> Finding:
    with writing(catalog, scope) as records:
        finding = records.create(new.name, new.note)
        records.add(finding, records.drafts(new.places))
        return records.present(finding)


def edit_finding(catalog: Catalog, scope: Scope, finding_id: int, patch: FindingPatch) -> Finding:
    with writing(catalog, scope) as records:
        key = records.finding(finding_id).key
        findings.set_fields(records.connection, key, **patch.model_dump(exclude_none=True))
        return records.present(records.finding(key))


def delete_finding(catalog: Catalog, scope: Scope, finding_id: int) -> None:
    with writing(catalog, scope) as records:
        findings.remove(records.connection, records.finding(finding_id).key)


def add_places(
    catalog: Catalog, scope: Scope, finding_id: int, wanted: Sequence[NewPlace]
) -> Finding:
    with writing(catalog, scope) as records:
        finding = records.finding(finding_id)
        records.add(finding, records.drafts(wanted))
        return records.present(finding)


def add_photo(
    catalog: Catalog, scope: Scope, finding_id: int, file: NamedFile, wanted: PhotoParameters
) -> Finding:
    """A place on a file that is in no collection. Only its crop is kept."""
    name, sha256 = check_name(file.name), hashlib.sha256(file.source).hexdigest()
    region = parse_region(wanted.region) if wanted.region else None
    with open_document(file.source) as document:
        size = places.size_of_page(document.page_sizes, wanted.page, name)
        fields = wanted.model_dump(include={"state", "note"})
        row = places.on_photo(name, sha256, wanted.page, size, region, **fields)
        draft = Draft(row, draw_crop(document, row.page, row.region))
    with writing(catalog, scope) as records:
        finding = records.finding(finding_id)
        records.add(finding, [draft])
        return records.present(finding)


def edit_place(
    catalog: Catalog, scope: Scope, finding_id: int, place_id: int, verdict: Verdict
) -> Place:
    changes = verdict.model_dump(exclude_none=True)
    with writing(catalog, scope) as records:
        row = records.place(finding_id, place_id)
        if verdict.state == "confirmed" and row.image_page_size:  # it was seen on today's file
            changes |= {"sha256": row.image_sha256, "page_size": row.image_page_size}
            changes |= {"region": places.region_today(row)}
        findings.set_place_fields(records.connection, [row.key], **changes)
    return places.present(row._replace(**changes))


def remove_place(catalog: Catalog, scope: Scope, finding_id: int, place_id: int) -> None:
    with writing(catalog, scope) as records:
        findings.remove_place(records.connection, records.place(finding_id, place_id).key)


def merge_findings(
    catalog: Catalog, scope: Scope, finding_id: int, other_ids: Sequence[int]
) -> Finding:
    if finding_id in other_ids:
        raise InvalidRequest("A finding cannot be merged into itself.")
    with writing(catalog, scope) as records:
        finding = records.finding(finding_id)
        known, note = PlaceIndex(records.places_of(finding)), finding.note
        for other in map(records.finding, dict.fromkeys(other_ids)):
            records.dissolve(other, finding, known)
            note = places.joined_notes(note, other.note)
        findings.set_fields(records.connection, finding.key, note=note)
        return records.present(finding._replace(note=note))


def split_finding(catalog: Catalog, scope: Scope, finding_id: int, split: Split) -> Finding:
    """Gives the new finding."""
    with writing(catalog, scope) as records:
        held = {row.key for row in records.places_of(records.finding(finding_id))}
        if strangers := set(split.places) - held:
            raise _no_such_place(finding_id, min(strangers))
        new = records.create(split.name)
        findings.set_place_fields(records.connection, split.places, finding_key=new.key)
        return records.present(new)


def _distinct(drafts: Sequence[Draft]) -> list[Draft]:
    index, crops = PlaceIndex(), []
    for row, crop in drafts:
        if (at := index.twin_of(row)) is None:
            index.append(row)
            crops.append(crop)
        else:
            index.rows[at] = places.united(index.rows[at], row)
    return [*map(Draft, index.rows, crops, strict=True)]


def _check_count(count: int) -> None:
    if count > MAX_PLACES:
        raise TooLarge(f"A finding can hold at most {MAX_PLACES:,} places.")


def _no_such_place(finding_id: int, place_id: int) -> NotFound:
    return NotFound(f"There is no place {place_id} in the finding {finding_id}.")
