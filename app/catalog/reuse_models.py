"""What the search for recurring figures takes and answers with."""

from typing import Literal

from pydantic import BaseModel, Field

from app.catalog.models import ImageReference
from app.catalog.parameters import Identifier, PageNumber, Parameters


class ReusesParameters(Parameters):
    epsilon: float = Field(
        0.01, gt=0, allow_inf_nan=False, description="The false matches to expect in all."
    )
    filter: str | None = Field(None, description="On metadata. Only these images are looked at.")


class FiguresParameters(Parameters):
    collection: Identifier | None = Field(None, description="Where `image_id` is.")
    image_id: Identifier | None = Field(None, description="A stored image, in place of a file.")
    page: PageNumber = 1


class Figures(BaseModel):
    regions: list[list[int]] = Field(description="x, y, width, height. The largest first.")


class ReusePlace(BaseModel):
    image: ImageReference
    page: int
    region: list[int] = Field(description="The figure's box on that page: x, y, width, height.")
    log10_nfa: float | None = Field(
        description="Of its surest match in the group. null for a place that only a person added."
    )
    homography: list[list[float]] | None = Field(
        default=None, description="From this page to that of the group's first place."
    )
    impression: Literal["same_block", "recut"] | None = Field(
        default=None, description="Beside the group's first place, where the fit can tell."
    )
    state: Literal["proposed", "confirmed"] | None = Field(
        default=None, description="In the group's finding."
    )


class ReuseGroup(BaseModel):
    """One figure, and the places where it occurs."""

    places: list[ReusePlace]
    finding: int | None = Field(default=None, description="The finding that holds it already.")
