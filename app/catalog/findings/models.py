"""What users send about findings, and what they are answered."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, StringConstraints

from app.catalog.models import ImageReference, Size
from app.catalog.parameters import Identifier, PageNumber, Parameters, RegionText

MAX_PLACES = 10_000  # of one finding
MAX_NOTE_CHARACTERS = 4000
LARGEST_ID = 2**63 - 1
WITHOUT_NUL = r"^[^\x00]*$"

State = Literal["proposed", "confirmed", "rejected"]
Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Title = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1024, pattern=WITHOUT_NUL),
]
Note = Annotated[str, StringConstraints(max_length=MAX_NOTE_CHARACTERS, pattern=WITHOUT_NUL)]
Region = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


class Place(BaseModel):
    id: int
    name: str = Field(description="Of the image, or of the photo.")
    image: ImageReference | None = Field(description="null for a photo that is in no collection.")
    collection: str | None = Field(description="The one that `image` is in.")
    sha256: str = Field(description="Of the original on which the place was marked.")
    file_changed: bool = Field(
        description="The image has had its file replaced since. `region` is scaled to the new one."
    )
    page: int
    page_size: Size
    region: list[int] = Field(description="x, y, width and height.")
    log10_nfa: float | None = Field(description="Of the match that proposed it.")
    state: State
    note: str
    created_at: datetime


class Counts(BaseModel):
    proposed: int = 0
    confirmed: int = 0
    rejected: int = 0


class Finding(BaseModel):
    id: int
    name: str
    note: str
    created_at: datetime
    counts: Counts
    places: list[Place] = Field(description="Oldest first. A listing gives only the first few.")


class NewPlace(Parameters):
    image_id: Identifier
    collection: Identifier | None = Field(None, description="Where the image is, if elsewhere.")
    page: PageNumber = 1
    region: Region | None = Field(None, description="x, y, width, height. By default, the page.")
    log10_nfa: FiniteFloat | None = None
    state: State = "proposed"
    note: Note = ""


class NewPlaces(Parameters):
    places: list[NewPlace] = Field(max_length=MAX_PLACES)


class NewFinding(Parameters):
    name: Title
    note: Note = ""
    places: list[NewPlace] = Field([], max_length=MAX_PLACES)


class PhotoParameters(Parameters):
    page: PageNumber = 1
    region: RegionText | None = None
    state: State = "proposed"
    note: Note = ""


class FindingPatch(Parameters):
    """What is left out stays as it is."""

    name: Title | None = None
    note: Note | None = None


class Verdict(Parameters):
    """What is left out stays as it is."""

    state: State | None = None
    note: Note | None = None


class Merge(Parameters):
    findings: list[Id] = Field(min_length=1, max_length=1000, description="These are dissolved.")


class Split(Parameters):
    name: Title = Field(description="Of the new finding.")
    places: list[Id] = Field(min_length=1, max_length=MAX_PLACES, description="These move to it.")


class ExportParameters(Parameters):
    format: Literal["csv", "annotations", "html"] = "csv"
    finding: list[Id] = Field([], max_length=1000, description="By default, all of them.")
    state: list[State] = Field(
        [], description="By default, all in a CSV, and all but `rejected` in the others."
    )
