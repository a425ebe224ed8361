"""What a search for duplicates takes and answers with, and the removal of what it found."""

from typing import Literal

from pydantic import BaseModel, Field

from app.catalog.models import ImageReference
from app.catalog.parameters import Identifier, Parameters
from app.limits import MAX_RESULTS
from app.matching.differences.changes import Change
from app.matching.differences.sameness import Reason


class DuplicatesParameters(Parameters):
    variants: bool = Field(
        False, description="Add the files that were made from one another, and differ."
    )


class Duplicate(ImageReference):
    relation: Literal["same_file", "same_picture", "variant"] | None = Field(
        description="To the group's first, which has none."
    )
    keep: bool = Field(description="False if `copy_of` holds all that this file shows.")
    copy_of: str | None = Field(description="The id of that image. It is in this group.")
    changes: list[Change] = Field(description="How a variant differs from the group's first.")
    leads_by: list[Reason] = Field(description="Why it is kept rather than its copies.")
    pages: int
    page: int = Field(description="Of a variant: a page that it shares with the group's first.")
    first_page: int = Field(description="That page in the group's first.")
    homography: list[list[float]] | None = Field(
        description="From `page` onto `copy_of`, or else onto the group's first."
    )
    width: int
    height: int
    size_bytes: int
    media_type: str
    sha256: str
    identical: bool = Field(description="`relation` is `same_file`.")
    mirrored: bool = Field(description="`changes` has it. So with `inverted`.")
    inverted: bool


class DuplicateGroup(BaseModel):
    """The one to keep comes first, and each of the others has been compared with that one."""

    images: list[Duplicate]


class FileVersion(Parameters):
    id: Identifier
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Removal(Parameters):
    delete: FileVersion
    keep: FileVersion


class Removals(Parameters):
    removals: list[Removal] = Field(min_length=1, max_length=MAX_RESULTS)


class Removed(BaseModel):
    deleted: list[str]
    spared: list[str] = Field(
        description="It or the one to keep has been replaced since, or that one is gone."
    )
    not_found: list[str]
