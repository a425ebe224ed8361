"""Single images: their records, their files and their pictures."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.api.context import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    Name,
    catalog_of,
    context_of,
    json_response,
)
from app.api.forms import Form, describe_form, read_form
from app.catalog import images, pictures
from app.catalog.models import Image, ImageListing
from app.catalog.parameters import (
    AddParameters,
    Identifier,
    ImagePatch,
    PictureParameters,
    PutParameters,
    check_name,
    parse_filter,
    parse_metadata,
)
from app.storage.images import ImageRow, Selection

IMAGES = "/v1/collections/{collection}/images"
IMAGE = IMAGES + "/{id}"

# An original may be an SVG with a script. A browser saves it, and runs nothing even if it shows it.
INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
}
PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/jpeg": {}, "image/png": {}}},
    304: {"description": "Unchanged since the `ETag` that was sent."},
}

ADD_FORM = (AddParameters, ["file"])
PUT_FORM = (PutParameters, ["file"])
STORES: dict[str, Any] = {
    "status_code": 201,
    "response_model": Image,
    "responses": {200: {"model": Image}},
}

router = APIRouter(tags=["images"])


@router.post(IMAGES, **STORES, openapi_extra=describe_form(*ADD_FORM, in_query=False))
async def add_image(request: Request, collection: Name) -> Response:
    """Once it is answered, the image is on disk and searchable. A repeat gives 200."""
    async with read_form(request, *ADD_FORM) as form:
        return await _store(request, collection, form, form.parameters.id, replace=False)


@router.put(IMAGE, **STORES, openapi_extra=describe_form(*PUT_FORM, in_query=False))
async def put_image(request: Request, collection: Name, id: Name) -> Response:
    """Create the image, or replace its file, name and metadata."""
    async with read_form(request, *PUT_FORM) as form:
        return await _store(request, collection, form, id, replace=True)


@router.get(IMAGES)
def list_images(
    request: Request,
    collection: Name,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    filter: str | None = None,
    q: Annotated[str | None, Query(description="In the name or a value, in any case.")] = None,
    name: Annotated[str | None, Query(description="The whole name.")] = None,
    import_id: Annotated[Identifier | None, Query(description="The job that added them.")] = None,
) -> ImageListing:
    """Oldest first. No image is missed or repeated when others come and go."""
    selection = Selection(
        parse_filter(filter), q and check_name(q), name and check_name(name), import_id
    )
    return images.list_images(catalog_of(request), collection, limit, cursor, selection)


@router.get(IMAGE)
def get_image(request: Request, collection: Name, id: Name) -> Image:
    return images.present(images.get_image(catalog_of(request), collection, id))


@router.patch(IMAGE)
def edit_image(
    request: Request,
    collection: Name,
    id: Name,
    patch: Annotated[ImagePatch, Body(media_type="application/merge-patch+json")],
) -> Image:
    return images.edit_image(catalog_of(request), collection, id, patch)


@router.delete(IMAGE, status_code=204)
def delete_image(request: Request, collection: Name, id: Name) -> None:
    images.delete_image(catalog_of(request), collection, id)


@router.get(IMAGE + "/file", response_class=Response, responses={200: {"content": {"*/*": {}}}})
def get_file(request: Request, collection: Name, id: Name) -> Response:
    """The original, byte for byte."""
    catalog = catalog_of(request)
    image = images.get_image(catalog, collection, id)
    name = quote(PurePosixPath(image.name).name or image.id, safe="")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Length": str(image.size_bytes),
        "ETag": f'"{image.sha256}"',
    }
    content = images.stream_original(catalog, image)
    return StreamingResponse(content, headers=INERT | headers, media_type=image.media_type)


@router.get(IMAGE + "/thumbnail", response_class=Response, responses=PICTURE)
async def get_thumbnail(request: Request, collection: Name, id: Name) -> Response:
    """The first page, at most 256 pixels long."""
    catalog = catalog_of(request)
    return await _picture(request, collection, id, lambda image: pictures.thumbnail(catalog, image))


@router.get(IMAGE + "/pages/{page}", response_class=Response, responses=PICTURE)
async def get_page(
    request: Request,
    collection: Name,
    id: Name,
    page: Annotated[int, Path(ge=1)],
    parameters: Annotated[PictureParameters, Query()],
) -> Response:
    """A page, or a region of it, as a PNG or JPEG."""

    def draw(image: ImageRow) -> pictures.Picture:
        return pictures.page_picture(catalog_of(request), image, page, parameters)

    return await _picture(request, collection, id, draw)


async def _store(
    request: Request, collection: str, form: Form, image_id: str | None, replace: bool
) -> Response:
    context = context_of(request)

    def store() -> tuple[Image, bool]:
        file, metadata = form.required_file(), parse_metadata(form.parameters.metadata)
        name = form.parameters.name or file.name
        return images.add_image(
            context.catalog, collection, file.source, name, metadata, image_id, replace
        )

    image, is_new = await context.compute(store)
    location = IMAGE.format(collection=collection, id=image.id)
    return json_response(image, 201 if is_new else 200, Location=location)


async def _picture(
    request: Request, collection: str, image_id: str, draw: Callable[[ImageRow], pictures.Picture]
) -> Response:
    def respond() -> Response:
        image = images.get_image(catalog_of(request), collection, image_id)
        headers = {"ETag": f'"{image.sha256}"', "Cache-Control": "private, no-cache"}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        content, media_type = draw(image)
        return Response(content, headers=headers, media_type=media_type)

    return await context_of(request).compute(respond)
