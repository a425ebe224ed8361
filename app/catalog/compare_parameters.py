"""What users send with a comparison, besides files."""

from pydantic import Field

from app.catalog.parameters import Identifier, PageNumber, RegionText, VerdictParameters


class CompareParameters(VerdictParameters):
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
