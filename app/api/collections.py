"""Collections and their backgrounds."""

from fastapi import APIRouter, Request

from app.api.access import grant_of
from app.api.context import Name, catalog_of
from app.catalog import collections
from app.catalog.models import BackgroundState, Collection, CollectionDetails, Listing

router = APIRouter(tags=["collections"])


@router.get("/v1/collections")
def list_collections(request: Request) -> Listing[Collection]:
    return collections.list_collections(catalog_of(request), grant_of(request).sees)


@router.get("/v1/collections/{collection}")
def get_collection(request: Request, collection: Name) -> CollectionDetails:
    return collections.describe_collection(catalog_of(request), collection)


@router.delete("/v1/collections/{collection}", status_code=204)
def delete_collection(request: Request, collection: Name) -> None:
    """With all of its images. Its jobs are cancelled."""
    collections.delete_collection(catalog_of(request), collection)


@router.get("/v1/admin/collections/{collection}/background")
def get_background(request: Request, collection: Name) -> BackgroundState:
    return collections.background_state(catalog_of(request), collection)
