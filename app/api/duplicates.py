"""Finding duplicates, and deleting them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.context import Name, catalog_of
from app.api.jobs import STARTS_A_JOB, accepted
from app.catalog import jobs
from app.catalog.duplicate_models import DuplicatesParameters, Removals, Removed
from app.catalog.removals import remove_duplicates

router = APIRouter(tags=["jobs"])


@router.post("/v1/collections/{collection}/duplicates", **STARTS_A_JOB)
def start_duplicates(
    request: Request, collection: Name, parameters: Annotated[DuplicatesParameters, Query()]
) -> Response:
    """Find the files that are safe to delete, in groups that are led by the one to keep."""
    given = parameters.model_dump(exclude_defaults=True)
    job = jobs.start(catalog_of(request), "duplicates", collection, given, parameters=given)
    return accepted(job)


@router.post("/v1/collections/{collection}/duplicates/removals")
def delete_duplicates(request: Request, collection: Name, asked: Removals) -> Removed:
    """Delete each image, unless it or the one to keep in its place has changed since."""
    return remove_duplicates(catalog_of(request), collection, asked.removals)
