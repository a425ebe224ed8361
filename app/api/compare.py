"""Comparing two images while the request waits. Nothing is stored."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.access import grant_of
from app.api.context import context_of, json_response
from app.api.forms import describe_form, read_form
from app.catalog import comparing
from app.catalog.compare_parameters import (
    CompareParameters,
    Comparison,
    Differences,
    DifferencesParameters,
)

COMPARE_FORM = (CompareParameters, ["a", "b"])
DIFFERENCES_FORM = (DifferencesParameters, ["a", "b"])


router = APIRouter(tags=["search"])


@router.post("/v1/compare", response_model=Comparison, openapi_extra=describe_form(*COMPARE_FORM))
async def compare(request: Request) -> Response:
    """The answer of a search for `a` in a collection that holds only `b`, with `differences`."""
    return json_response(await _compare(request, comparing.compare))


@router.post(
    "/v1/compare/picture",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
    openapi_extra=describe_form(*COMPARE_FORM),
)
async def compare_picture(request: Request) -> Response:
    """Both images with the matched curves or the differences drawn, and one laid over the other."""
    content, media_type = await _compare(request, comparing.compare_picture)
    return Response(content, media_type=media_type)


@router.post("/v1/compare/differences", openapi_extra=describe_form(*DIFFERENCES_FORM))
async def find_differences(request: Request) -> Differences:
    """Where two images differ, under the `homography` of a match that was found earlier."""
    return await _compare(request, comparing.find_differences, DIFFERENCES_FORM)


async def _compare[T](
    request: Request, comparison: Callable[..., T], fields: tuple[Any, list[str]] = COMPARE_FORM
) -> T:
    context = context_of(request)
    async with read_form(request, *fields) as form:
        asked = form.parameters
        grant_of(request).require("read", asked.collection, asked.a_collection, asked.b_collection)
        return await context.compute(
            lambda: comparison(context.catalog, form.file("a"), form.file("b"), form.parameters)
        )
