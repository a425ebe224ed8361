"""Work that a worker does after the request: starting it, following it, cancelling it."""

import json
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app import limits
from app.api.access import grant_of
from app.api.context import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    Name,
    catalog_of,
    json_response,
)
from app.api.forms import Form, describe_form, read_form
from app.catalog import importing, jobs
from app.catalog.duplicate_models import DuplicateGroup
from app.catalog.models import (
    DeletionResult,
    ImportResult,
    Job,
    Listing,
    ReextractionResult,
    SearchResult,
)
from app.catalog.parameters import (
    BatchSearchParameters,
    Deletion,
    Identifier,
    ImportParameters,
    without_repeats,
)
from app.catalog.reading import NamedFile
from app.catalog.reuse_models import ReuseGroup
from app.errors import TooLarge

STARTS_A_JOB: dict[str, Any] = {"status_code": 202, "response_model": Job}
IMPORT_FORM = (ImportParameters, ["files", *importing.Companions._fields])
SEARCHES_FORM = (BatchSearchParameters, ["files"])
ADMIN_KINDS = ("rebuild", "snapshot", "reextraction")

JobResult = (
    ImportResult | SearchResult | DuplicateGroup | ReuseGroup | DeletionResult | ReextractionResult
)

router = APIRouter(tags=["jobs"])


@router.post(
    "/v1/collections/{collection}/imports",
    **STARTS_A_JOB,
    openapi_extra=describe_form(*IMPORT_FORM),
)
async def start_import(request: Request, collection: Name) -> Response:
    """Add files and zips. One bad file does not stop the rest, and a repeat adds what is new.

    A `metadata_csv` with no files is applied to the images that are stored already.
    """

    def begin() -> Job:
        sent = _take_companions(form)
        return importing.start_import(
            catalog_of(request), collection, form.batch(), sent, form.parameters
        )

    async with read_form(request, *IMPORT_FORM) as form:
        return accepted(await run_in_threadpool(begin))


@router.post(
    "/v1/collections/{collection}/searches",
    **STARTS_A_JOB,
    openapi_extra=describe_form(*SEARCHES_FORM),
)
async def start_searches(request: Request, collection: Name) -> Response:
    """Search with each of many files, or with each image of the collection `source`."""
    async with read_form(request, *SEARCHES_FORM) as form:
        grant_of(request).require("read", form.parameters.source)
        arguments = (catalog_of(request), collection, form.batch(), form.parameters)
        return accepted(await run_in_threadpool(jobs.start_searches, *arguments))


@router.post("/v1/collections/{collection}/deletions", **STARTS_A_JOB)
async def start_deletion(request: Request, collection: Name, deletion: Deletion) -> Response:
    """Delete the images with these `ids`, or those that meet `filter`, `q` and `import_id`."""
    json.loads(await request.body(), object_pairs_hook=without_repeats)
    arguments = (catalog_of(request), collection, deletion)
    return accepted(await run_in_threadpool(jobs.start_deletion, *arguments))


@router.post("/v1/admin/collections/{collection}/background/rebuild", **STARTS_A_JOB)
def start_rebuild(request: Request, collection: Name, source: Identifier | None = None) -> Response:
    """Learn what chance produces from the collection, or from `source`. Searches go on."""
    grant_of(request).require("read", source)
    return accepted(jobs.start_rebuild(catalog_of(request), collection, source))


@router.get("/v1/jobs")
def list_jobs(
    request: Request,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    collection: Identifier | None = None,
) -> Listing[Job]:
    """Newest first."""
    visible = grant_of(request).collections
    return jobs.list_jobs(catalog_of(request), limit, cursor, collection, visible)


@router.get("/v1/jobs/{id}")
def get_job(request: Request, id: Name) -> Job:
    return _visible_job(request, id)


@router.delete("/v1/jobs/{id}")
def cancel_job(request: Request, id: Name) -> Job:
    """What it has done stays done. A reader may cancel a job of their own."""
    job = _visible_job(request, id)
    if job.kind in ADMIN_KINDS:
        grant_of(request).require("admin")
    elif not job.is_own:
        grant_of(request).require("write")
    return jobs.cancel_job(catalog_of(request), id)


@router.get("/v1/jobs/{id}/results", response_model=Listing[JobResult])
def get_results(
    request: Request, id: Name, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Response:
    """One for each file, query, id or group. They can be read while the job runs."""
    _visible_job(request, id)
    content = jobs.results_json(catalog_of(request), id, limit, cursor)
    return Response(content, media_type="application/json")


def _take_companions(form: Form) -> importing.Companions:
    """Leaves the form with the files that are to be imported."""
    single = [form.file(field, limits.MAX_CSV_BYTES) for field in importing.Companions._fields[:-1]]
    others = form.files.get("other_catalogues", [])
    if sum(upload.size for upload in others) > limits.MAX_CSV_BYTES:
        raise TooLarge(
            f"`other_catalogues` can take {limits.MAX_CSV_BYTES // limits.MB} MB in all."
        )
    tables = []
    for name, offset, size in others:
        form.spool.seek(offset)
        tables.append(NamedFile(name, form.spool.read(size)))
    for field in importing.Companions._fields:
        form.files.pop(field, None)
    metadata_csv, metadata_json, other_names = single
    return importing.Companions(metadata_csv, metadata_json, other_names, tables)


def _visible_job(request: Request, job_id: str) -> Job:
    job = jobs.get_job(catalog_of(request), job_id)
    grant_of(request).require("read", job.collection, job.source)
    return job


def accepted(job: Job) -> Response:
    return json_response(job, 202, Location=f"/v1/jobs/{job.id}")
