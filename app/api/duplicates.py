"""Starting a search for duplicates."""

from fastapi import APIRouter, Request, Response

from app.api.context import Name, catalog_of
from app.api.jobs import STARTS_A_JOB, accepted
from app.catalog import jobs

router = APIRouter(tags=["jobs"])


@router.post("/v1/collections/{collection}/duplicates", **STARTS_A_JOB)
def start_duplicates(request: Request, collection: Name) -> Response:
    """Find the groups of pages that are the same picture as a whole."""
    return accepted(jobs.start(catalog_of(request), "duplicates", collection, {}))
