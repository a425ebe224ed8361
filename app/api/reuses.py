"""The figures on a page, and the search for those that recur."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.access import grant_of
from app.api.context import Name, catalog_of, context_of
from app.api.forms import describe_form, read_form
from app.api.jobs import STARTS_A_JOB, accepted
from app.catalog import jobs
from app.catalog.conditions import why_nothing_passes
from app.catalog.figures import figures_on_page
from app.catalog.parameters import parse_filter
from app.catalog.reuse_models import Figures, FiguresParameters, ReusesParameters
from app.errors import InvalidRequest

FIGURES_FORM = (FiguresParameters, ["file"])

router = APIRouter(tags=["jobs"])


@router.post("/v1/collections/{collection}/reuses", **STARTS_A_JOB)
def start_reuses(
    request: Request, collection: Name, parameters: Annotated[ReusesParameters, Query()]
) -> Response:
    """Find every figure that occurs in more than one place, with no box drawn."""
    catalog, wanted = catalog_of(request), parse_filter(parameters.filter)
    if wanted and (cause := why_nothing_passes(catalog, catalog.collection(collection), wanted)):
        raise InvalidRequest(cause)
    given = parameters.model_dump(exclude_defaults=True)
    return accepted(jobs.start(catalog, "reuses", collection, {"reuses": given}, parameters=given))


@router.post("/v1/figures", tags=["search"], openapi_extra=describe_form(*FIGURES_FORM))
async def find_figures(request: Request) -> Figures:
    """The boxes of the woodcuts, ornaments and emblems on a printed page, to search with."""
    context = context_of(request)
    async with read_form(request, *FIGURES_FORM) as form:
        grant_of(request).require("read", form.parameters.collection)
        return await context.compute(
            lambda: figures_on_page(context.catalog, form.file("file"), form.parameters)
        )
