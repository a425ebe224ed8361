"""What a search for duplicates answers with."""

from pydantic import BaseModel, Field

from app.catalog.models import ImageReference


class Duplicate(ImageReference):
    page: int
    width: int
    height: int
    size_bytes: int
    identical: bool = Field(description="Its file has the same bytes as the group's first.")
    log10_nfa: float | None = Field(description="Against the group's first, unless identical.")
    mirrored: bool
    inverted: bool


class DuplicateGroup(BaseModel):
    """The largest picture comes first, and each of the others is a duplicate of that one."""

    images: list[Duplicate]
