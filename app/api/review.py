"""Reviewing a screening, which is a job of the kind `searches`."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.api.access import grant_of
from app.api.context import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    Name,
    catalog_of,
    context_of,
    json_response,
)
from app.api.findings import JPEG, jpeg_response, scope_of
from app.api.images import STORES
from app.catalog.findings.models import Finding, Verdict
from app.catalog.models import Listing
from app.catalog.parameters import PictureParameters
from app.catalog.review import deciding, photos, sightings
from app.catalog.review.models import (
    HIT_PATTERN,
    ExampleParameters,
    Hit,
    KeepParameters,
    Photo,
    ReviewedQuery,
)
from app.storage.jobs import JobRow

JOB = "/v1/jobs/{id}"

HitId = Annotated[str, Path(pattern=HIT_PATTERN)]
Position = Annotated[int, Path(ge=0, lt=2**31)]
Page = Annotated[int, Path(ge=1, lt=2**31)]

router = APIRouter(tags=["review"])


@router.get(JOB + "/review")
def list_queries(
    request: Request, id: Name, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Listing[ReviewedQuery]:
    """Each query of a screening, with its hits and the decisions on them."""
    return deciding.list_queries(catalog_of(request), _screening(request, id), limit, cursor)


@router.patch(JOB + "/hits/{hit}")
def decide(request: Request, id: Name, hit: HitId, verdict: Verdict) -> Hit:
    return deciding.decide(catalog_of(request), _screening(request, id), hit, verdict)


@router.post(JOB + "/hits/{hit}/example", **STORES)
async def add_example(
    request: Request, id: Name, hit: HitId, wanted: ExampleParameters | None = None
) -> Response:
    """Add the crop of a confirmed hit to the collection, with the metadata of its mark."""
    image, is_new = await context_of(request).compute(
        lambda: sightings.add_example(
            catalog_of(request), _screening(request, id), hit, wanted or ExampleParameters()
        )
    )
    return json_response(image, 201 if is_new else 200)


@router.post(JOB + "/findings")
async def keep_as_findings(
    request: Request, id: Name, wanted: KeepParameters | None = None
) -> Listing[Finding]:
    """One for each mark that was sighted. They outlive the job, and a repeat updates them."""

    def keep() -> Listing[Finding]:
        job = _screening(request, id)
        scope = scope_of(request, job.collection)
        return sightings.keep_as_findings(
            catalog_of(request), job, scope, wanted or KeepParameters()
        )

    return await context_of(request).compute(keep)


@router.get(JOB + "/photos/{position}")
def get_photo(request: Request, id: Name, position: Position) -> Photo:
    return photos.get_photo(catalog_of(request), _screening(request, id), position)


@router.get(JOB + "/photos/{position}/pages/{page}", **JPEG)
async def get_kept_page(
    request: Request,
    id: Name,
    position: Position,
    page: Page,
    wanted: Annotated[PictureParameters, Query()],
) -> Response:
    """A page that a hit lies on, or a region of it in the pixels of the file that was sent."""
    content = await context_of(request).compute(
        lambda: photos.page_picture(
            catalog_of(request), _screening(request, id), position, page, wanted
        )
    )
    return jpeg_response(content)


@router.delete(JOB + "/photos", status_code=204)
def forget_photos(request: Request, id: Name) -> None:
    """Delete the kept photos now, not with the job. Results and decisions stay."""
    photos.forget_photos(catalog_of(request), _screening(request, id))


def _screening(request: Request, job_id: str) -> JobRow:
    job = deciding.get_screening(catalog_of(request), job_id)
    grant_of(request).require("read", job.collection, job.source)
    return job
