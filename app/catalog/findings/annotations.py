"""Findings as W3C Web Annotations: one for each place, in one Annotation Page."""

import base64
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from app.catalog.findings.boxes import Box, rescaled
from app.catalog.findings.places import Exported, present, region_today
from app.catalog.parameters import parse_region
from app.errors import InvalidRequest
from app.iiif_keys import AREA_KEY, CANVAS_KEY, MANIFEST_KEY
from app.storage.findings import FindingRow, PlaceRow

CONTEXT = "http://www.w3.org/ns/anno.jsonld"
MEDIA_TYPE = f'application/ld+json; profile="{CONTEXT}"'
MEDIA_FRAGMENTS = "http://www.w3.org/TR/media-frags/"
PAGE_FRAGMENTS = "http://tools.ietf.org/rfc/rfc3778"

Json = dict[str, Any]


def page_of(chosen: Sequence[Exported]) -> Json:
    items = [_annotation(finding, place) for finding, places in chosen for place in places]
    return {"@context": CONTEXT, "id": uuid.uuid4().urn, "type": "AnnotationPage", "items": items}


def _annotation(finding: FindingRow, place: PlaceRow) -> Json:
    bodies = [
        _text("identifying", finding.name) | {"id": _lasting_id("finding", finding)},
        _text("assessing", place.state),
        _text("commenting", place.note),
        _text("describing", finding.note),
    ]
    return {
        "id": _lasting_id("place", place),
        "type": "Annotation",
        "motivation": ["identifying", "commenting"],  # viewers show the second
        "created": f"{datetime.fromtimestamp(place.created_at, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "body": [body for body in bodies if body["value"]],
        "target": {"type": "SpecificResource", **(_on_canvas(place) or _on_file(place))},
    }


def _lasting_id(kind: str, row: FindingRow | PlaceRow) -> str:
    """The same in every export and after a restore, and no other server's."""
    return uuid.uuid5(uuid.NAMESPACE_URL, f"urn:shapeseek:{kind}:{row.key}:{row.created_at}").urn


def _text(purpose: str, value: str) -> Json:
    return {"type": "TextualBody", "purpose": purpose, "format": "text/plain", "value": value}


def _selector(box: Sequence[int]) -> Json:
    value = "xywh=" + ",".join(map(str, box))
    return {"type": "FragmentSelector", "conformsTo": MEDIA_FRAGMENTS, "value": value}


def _on_canvas(place: PlaceRow) -> Json | None:
    """With no known area on the canvas, the target is all of it."""
    metadata = place.image_metadata or {}
    if not isinstance(canvas := metadata.get(CANVAS_KEY), str) or place.page > 1:
        return None
    source: Json = {"id": canvas, "type": "Canvas"}
    if isinstance(manifest := metadata.get(MANIFEST_KEY), str):
        source["partOf"] = [{"id": manifest, "type": "Manifest"}]
    with suppress(InvalidRequest):
        area = parse_region(str(metadata.get(AREA_KEY)))
        return {"source": source, "selector": _selector(_within(area, place))}
    return {"source": source}


def _within(area: Sequence[float], place: PlaceRow) -> Box:
    """An image of which only a part is painted reaches beyond the canvas's corner."""
    x, y, width, height = rescaled(region_today(place), present(place).page_size, area[2:])
    x, y = x + round(area[0]), y + round(area[1])
    return max(x, 0), max(y, 0), max(width + min(x, 0), 1), max(height + min(y, 0), 1)


def _on_file(place: PlaceRow) -> Json:
    """A file is named by its hash (RFC 6920), which holds wherever a copy of it is."""
    digest = base64.urlsafe_b64encode(bytes.fromhex(place.sha256)).decode().rstrip("=")
    selector = _selector(place.region)
    if place.page > 1 or place.image_page_count > 1:
        page = {"conformsTo": PAGE_FRAGMENTS, "value": f"page={place.page}"}
        selector = {"type": "FragmentSelector", **page, "refinedBy": selector}
    source = {"id": f"ni:///sha-256;{digest}", "label": present(place).name}
    return {"source": source, "selector": selector}
