"""Questions that are answered while the request waits. None of them stores anything."""

from fastapi import APIRouter, Request, Response

from app.api.context import Name, context_of, json_response
from app.api.forms import describe_form, read_form
from app.catalog import pictures, searching
from app.catalog.models import Answer, Preview
from app.catalog.parameters import PreviewParameters, SearchParameters

SEARCH_FORM = (SearchParameters, ["file"])
PREVIEW_FORM = (PreviewParameters, ["file"])

router = APIRouter(tags=["search"])


@router.post(
    "/v1/collections/{collection}/search",
    response_model=Answer,
    openapi_extra=describe_form(*SEARCH_FORM),
)
async def search(request: Request, collection: Name) -> Response:
    """Which stored pages hold the shapes of `file`, or of the stored image `image_id`?"""
    context = context_of(request)
    async with read_form(request, *SEARCH_FORM) as form:
        return await context.compute(
            lambda: json_response(
                searching.search(context.catalog, collection, form.file("file"), form.parameters)
            )
        )


@router.post("/v1/preview", openapi_extra=describe_form(*PREVIEW_FORM))
async def preview(request: Request) -> Preview:
    """The sizes of a file's pages, and one of them as a browser can show it."""
    async with read_form(request, *PREVIEW_FORM) as form:
        return await context_of(request).compute(
            lambda: pictures.preview(form.required_file().source, form.parameters)
        )
