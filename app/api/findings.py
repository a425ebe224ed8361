"""Findings: lasting sets of places, and their exports."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from app.api.access import grant_of
from app.api.context import DEFAULT_LIMIT, Cursor, Limit, Name, catalog_of, context_of
from app.api.forms import describe_form, read_form
from app.api.images import INERT
from app.catalog.findings import editing
from app.catalog.findings.crops import crop_of
from app.catalog.findings.editing import Scope
from app.catalog.findings.exporting import export
from app.catalog.findings.models import (
    LARGEST_ID,
    ExportParameters,
    Finding,
    FindingPatch,
    Merge,
    NewFinding,
    NewPlace,
    NewPlaces,
    PhotoParameters,
    Place,
    Split,
    Verdict,
)
from app.catalog.models import Listing

FINDINGS = "/v1/collections/{collection}/findings"
FINDING = FINDINGS + "/{finding}"
PLACE = FINDING + "/places/{place}"
PHOTO_FORM = (PhotoParameters, ["file"])
JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}}}},
}
EXPORTED: dict[str, Any] = {"text/csv": {}, "application/ld+json": {}, "text/html": {}}

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]

router = APIRouter(tags=["findings"])


def scope_of(request: Request, collection: str, places: Sequence[NewPlace] = ()) -> Scope:
    grant = grant_of(request)
    grant.require("read", *(place.collection for place in places))
    return Scope(collection, grant.collections)


@router.get(FINDINGS)
def list_findings(
    request: Request, collection: Name, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Listing[Finding]:
    """Oldest first, each with its first few places."""
    return editing.list_findings(catalog_of(request), scope_of(request, collection), limit, cursor)


@router.post(FINDINGS, status_code=201)
def create_finding(request: Request, collection: Name, new: NewFinding) -> Finding:
    scope = scope_of(request, collection, new.places)
    return editing.create_finding(catalog_of(request), scope, new)


@router.get(FINDINGS + "/export", response_class=Response, responses={200: {"content": EXPORTED}})
async def export_findings(
    request: Request, collection: Name, wanted: Annotated[ExportParameters, Query()]
) -> Response:
    """As CSV, as W3C Web Annotations, or as an HTML report that needs no server."""
    content, media_type, extension = await context_of(request).compute(
        lambda: export(catalog_of(request), scope_of(request, collection), wanted)
    )
    saved = {"Content-Disposition": f'attachment; filename="{collection}-findings.{extension}"'}
    return Response(content, headers=INERT | saved, media_type=media_type)


@router.get(FINDING)
def get_finding(request: Request, collection: Name, finding: Id) -> Finding:
    return editing.get_finding(catalog_of(request), scope_of(request, collection), finding)


@router.patch(FINDING)
def edit_finding(request: Request, collection: Name, finding: Id, patch: FindingPatch) -> Finding:
    return editing.edit_finding(catalog_of(request), scope_of(request, collection), finding, patch)


@router.delete(FINDING, status_code=204)
def delete_finding(request: Request, collection: Name, finding: Id) -> None:
    """Its images stay."""
    editing.delete_finding(catalog_of(request), scope_of(request, collection), finding)


@router.post(FINDING + "/merge")
def merge_findings(request: Request, collection: Name, finding: Id, merge: Merge) -> Finding:
    """Move the places and notes of other findings into this one, and delete those."""
    scope = scope_of(request, collection)
    return editing.merge_findings(catalog_of(request), scope, finding, merge.findings)


@router.post(FINDING + "/split", status_code=201)
def split_finding(request: Request, collection: Name, finding: Id, split: Split) -> Finding:
    """Move some places into a new finding, which is the answer."""
    return editing.split_finding(catalog_of(request), scope_of(request, collection), finding, split)


@router.post(FINDING + "/places")
def add_places(request: Request, collection: Name, finding: Id, new: NewPlaces) -> Finding:
    """A place that is there already is not added again, and loses no decision."""
    scope = scope_of(request, collection, new.places)
    return editing.add_places(catalog_of(request), scope, finding, new.places)


@router.post(FINDING + "/photos", openapi_extra=describe_form(*PHOTO_FORM))
async def add_photo(request: Request, collection: Name, finding: Id) -> Finding:
    """Add a place on a file that is in no collection. Its name, hash and crop are kept."""
    catalog, scope = catalog_of(request), scope_of(request, collection)
    async with read_form(request, *PHOTO_FORM) as form:
        return await context_of(request).compute(
            lambda: editing.add_photo(
                catalog, scope, finding, form.required_file(), form.parameters
            )
        )


@router.patch(PLACE)
def edit_place(
    request: Request, collection: Name, finding: Id, place: Id, verdict: Verdict
) -> Place:
    scope = scope_of(request, collection)
    return editing.edit_place(catalog_of(request), scope, finding, place, verdict)


@router.delete(PLACE, status_code=204)
def remove_place(request: Request, collection: Name, finding: Id, place: Id) -> None:
    """Unlike a rejected place, a removed one can be proposed again."""
    editing.remove_place(catalog_of(request), scope_of(request, collection), finding, place)


@router.get(PLACE + "/picture", **JPEG)
async def get_crop(request: Request, collection: Name, finding: Id, place: Id) -> Response:
    """The place's region, at most 800 pixels long."""

    def draw() -> bytes:
        with editing.reading(catalog_of(request), scope_of(request, collection)) as records:
            row = records.place(finding, place)
        return crop_of(catalog_of(request), row)

    return jpeg_response(await context_of(request).compute(draw))


def jpeg_response(content: bytes) -> Response:
    return Response(content, headers={"Cache-Control": "no-store"}, media_type="image/jpeg")
