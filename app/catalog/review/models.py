"""What users send about a review, and what they are answered."""

from typing import Literal

from pydantic import BaseModel, Field

from app.catalog.findings.models import Region, State
from app.catalog.models import OtherMatch, Size
from app.catalog.parameters import Parameters

HIT_PATTERN = r"^[0-9]{1,9}\.[0-9]{1,9}$"

HitKind = Literal["match", "shared_part", "near_miss"]


class Hit(BaseModel):
    id: str = Field(description="The position of its query, a dot, and its own among the hits.")
    kind: HitKind
    state: State
    note: str
    match: OtherMatch


class ReviewedQuery(BaseModel):
    name: str
    image_id: str | None = Field(description="Of a query from a collection.")
    photo: str | None = Field(description="The route of what was kept of a file.")
    status: str = Field(description="As in the job's results.")
    truncated: bool
    note: str | None = Field(description="Why it failed, or why nothing was searched.")
    hits: list[Hit]


class Photo(BaseModel):
    page_sizes: dict[int, Size] = Field(description="Of the pages that were kept, by number.")


class ExampleParameters(Parameters):
    region: Region | None = Field(
        default=None, description="Of the photo. By default, the mark's box."
    )


class KeepParameters(Parameters):
    group_by: str | None = Field(
        default=None,
        description="A metadata key: one finding for each value, not for each stored image.",
    )
    states: list[State] = Field(
        default=["proposed", "confirmed", "rejected"],
        min_length=1,
        description="The hits to keep. A near miss is kept only once it is decided.",
    )
