"""Findings as a file to pass on."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from app.catalog.catalog import Catalog
from app.catalog.findings import annotations, report
from app.catalog.findings.editing import Scope, reading
from app.catalog.findings.models import ExportParameters
from app.catalog.findings.places import Exported, present
from app.spreadsheets import BYTE_ORDER_MARK, Row, as_csv, metadata_cells
from app.storage import findings

BOX = ("x", "y", "width", "height")
COLUMNS = (
    *("finding", "image", "page", *BOX, "state", "note", "log10_nfa", "finding_note"),
    *("finding_id", "place_id", "collection", "image_id", "sha256", "file_changed"),
)


class Export(NamedTuple):
    content: bytes
    media_type: str
    extension: str


def export(catalog: Catalog, scope: Scope, wanted: ExportParameters) -> Export:
    chosen = _choose(catalog, scope, wanted)
    if wanted.format == "csv":
        text = BYTE_ORDER_MARK + as_csv(COLUMNS, _rows(chosen))
        return Export(text.encode(), "text/csv", "csv")
    if wanted.format == "annotations":
        content = to_json(annotations.page_of(chosen), indent=2)
        return Export(content, annotations.MEDIA_TYPE, "json")
    return Export(report.render(catalog, scope.collection, chosen).encode(), "text/html", "html")


def _choose(catalog: Catalog, scope: Scope, wanted: ExportParameters) -> list[Exported]:
    """Unless it is asked for, a rejected place stays out of what is published."""
    states = wanted.state or ["proposed", "confirmed"] + ["rejected"] * (wanted.format == "csv")
    with reading(catalog, scope) as records:
        rows = [*map(records.finding, dict.fromkeys(wanted.finding))]
        chosen = [
            Exported(row, [place for place in records.places_of(row) if place.state in states])
            for row in rows or findings.listing(records.connection, records.collection_key)
        ]
    return [finding for finding in chosen if finding.places]


def _rows(chosen: Sequence[Exported]) -> list[Row]:
    return [
        {
            **{"finding": finding.name, "finding_id": finding.key, "finding_note": finding.note},
            **place.model_dump(include=set(COLUMNS)),
            **dict(zip(BOX, place.region, strict=True)),
            **{"image": place.name, "place_id": place.id},
            **{"image_id": place.image.id if place.image else None},
            **metadata_cells(place.image.metadata if place.image else {}),
        }
        for finding, rows in chosen
        for place in map(present, rows)
    ]
