"""What users send with a comparison, besides files, and what it answers with."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from app.catalog.models import Answer, Match
from app.catalog.parameters import Identifier, PageNumber, Parameters, RegionText, VerdictParameters
from app.errors import InvalidRequest

LARGEST_NUMBER = 1e12


def parse_numbers(text: str, what: str) -> np.ndarray:
    try:
        numbers = np.array(text.split(","), np.float64)
    except ValueError:
        raise InvalidRequest(f"`{what}` takes numbers with commas between them.") from None
    if not (np.abs(numbers) < LARGEST_NUMBER).all():
        raise InvalidRequest(f"`{what}` holds a number that is too large.")
    return numbers


class Sides(Parameters):
    collection: Identifier | None = Field(
        None, description="Whose background to use, and where `a_id` and `b_id` are."
    )
    a_id: Identifier | None = None
    b_id: Identifier | None = None
    a_collection: Identifier | None = Field(None, description="Where `a_id` is, if elsewhere.")
    b_collection: Identifier | None = Field(None, description="Where `b_id` is, if elsewhere.")
    a_page: PageNumber | None = None
    b_page: PageNumber | None = None
    a_region: RegionText | None = None
    b_region: RegionText | None = None


class CompareParameters(Sides, VerdictParameters):
    differences: bool | None = Field(
        None,
        description="Whether to look for what differs. By default the answer does, and the "
        "picture shows the matched curves instead.",
    )


def _valid_homography(text: str) -> str:
    numbers = parse_numbers(text, "homography")
    if len(numbers) != 9 or np.linalg.matrix_rank(numbers.reshape(3, 3)) < 3:
        raise InvalidRequest("A homography is nine numbers, row by row, and can be inverted.")
    return text


class DifferencesParameters(Sides):
    homography: Annotated[str, AfterValidator(_valid_homography)] = Field(
        description="From `a` to `b`, as a match gives it: nine numbers, row by row."
    )
    matched: RegionText | None = Field(
        None, description="The part of `a` that is known to match. By default, all of it."
    )


class Differences(BaseModel):
    differences: list[list[int]] | None = Field(
        description="Where they differ once aligned: x, y, width, height in `a`. Strongest first."
    )


class ComparedMatch(Match, Differences):
    pass


class Comparison(Answer):
    matches: list[ComparedMatch] = Field(description="These passed the test. Surest first.")  # type: ignore[assignment]
