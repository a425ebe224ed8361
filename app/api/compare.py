"""Comparing two images while the request waits. Nothing is stored."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter, Request, Response

from app.api.access import grant_of
from app.api.context import context_of, json_response
from app.api.forms import describe_form, read_form
from app.catalog import comparing
from app.catalog.compare_parameters import CompareParameters
from app.catalog.models import Answer

COMPARE_FORM = (CompareParameters, ["a", "b"])


T = TypeVar("T")


router = APIRouter(tags=["search"])


@router.post("/v1/compare", response_model=Answer, openapi_extra=describe_form(*COMPARE_FORM))
async def compare(request: Request) -> Response:
    """The answer of a search for `a` in a collection that holds only `b`."""
    return json_response(await _compare(request, comparing.compare))


@router.post(
    "/v1/compare/picture",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
    openapi_extra=describe_form(*COMPARE_FORM),
)
async def compare_picture(request: Request) -> Response:
    """Both images with the matched curves drawn, and one laid over the other."""
    content, media_type = await _compare(request, comparing.compare_picture)
    return Response(content, media_type=media_type)


async def _compare(request: Request, comparison: Callable[..., T]) -> T:
    context = context_of(request)
    async with read_form(request, *COMPARE_FORM) as form:
        asked = form.parameters
        grant_of(request).require("read", asked.collection, asked.a_collection, asked.b_collection)
        return await context.compute(
            lambda: comparison(context.catalog, form.file("a"), form.file("b"), form.parameters)
        )
