"""Everything that the service answers with. Coordinates are pixels of a page as displayed."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, WithJsonSchema

Points = list[list[float]]
Size = Annotated[  # width and height. Many OpenAPI tools stumble over a tuple's `prefixItems`
    tuple[int, int],
    WithJsonSchema({"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}),
]
Outcome = Literal[
    "matched",
    "no_match",
    "not_verified",
    "no_shapes_in_query",
    "empty_collection",
    "filtered_out",
    "incomplete",
]
Relation = Literal["same_file", "whole", "query_in_image", "image_in_query", "overlap", "part"]
JobKind = Literal[
    "import",
    "catalogue",
    "deletion",
    "searches",
    "duplicates",
    "reuses",
    "rebuild",
    "snapshot",
    "reextraction",
]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
ImportStatus = Literal[
    "added", "replaced", "updated", "unchanged", "catalogue", "skipped", "failed"
]


class Problem(BaseModel):
    """RFC 9457. `type` is stable; `detail` names the cause."""

    type: str
    title: str
    status: int
    detail: str


class Listing[T](BaseModel):
    items: list[T]
    next_cursor: str | None = Field(default=None, description="The `cursor` of the next items.")


class Status(BaseModel):
    status: str


class Collection(BaseModel):
    name: str
    image_count: int
    page_count: int
    shape_count: int
    revision: int = Field(description="Raised by every write.")
    background_version: int = Field(description="0 is the built-in background.")
    created_at: datetime


class CollectionDetails(Collection):
    metadata_keys: list[str] = Field(description="Those that its images use.")
    folder_key: str | None = Field(description="Of the latest import that had one.")


class BackgroundState(BaseModel):
    version: int = Field(description="0 is the built-in background.")
    source: str | None = Field(description="The collection that it was learnt from.")
    learnt_at: datetime | None
    pages_then: int = Field(description="The size of this collection at that time.")
    pages_now: int
    pages_added_since: int
    stale: bool = Field(description="Whether it will be rebuilt as soon as writes pause.")
    report: dict[str, Any] = Field(description="What it was learnt from.")
    calibration: Any = Field(description="False alarms as promised and as measured.")


class ImageReference(BaseModel):
    id: str
    name: str
    metadata: dict[str, Any]


class Image(ImageReference):
    width: int = Field(description="Of the first page.")
    height: int
    pages: int
    page_sizes: list[Size]
    media_type: str
    size_bytes: int
    sha256: str
    shape_count: int
    created_at: datetime
    warning: str | None = Field(description="Set when searches are unlikely to find the image.")


class ImageListing(Listing[Image]):
    total: int | None = Field(description="Of the whole listing. Null after a `cursor`.")


class Element(BaseModel):
    """Two matched pieces of level line, with the NFA of Musé et al."""

    log10_nfa: float
    query_curve: Points
    image_curve: Points


class Instance(BaseModel):
    """One place where the query and a stored page agree."""

    page: int
    query_page: int
    log10_nfa: float = Field(description="log10 of how many such matches chance would give.")
    relation: Relation | None = Field(
        default=None, description="How much is shared. The results of old jobs have none."
    )
    homography: list[list[float]] = Field(description="Query pixels to stored pixels.")
    query_outline: Points
    image_outline: Points
    query_coverage: float
    image_coverage: float
    mirrored: bool
    inverted: bool
    elements: list[Element]


class OtherMatch(Instance):
    image: ImageReference
    other_instances: list[Instance]


class Match(OtherMatch):
    same_group: list[OtherMatch] = Field(
        default=[], description="With `group_by`: the group's matches at other places of the query."
    )


class Similar(BaseModel):
    image: ImageReference
    page: int
    query_page: int
    dissimilarity: float


class QueryFacts(BaseModel):
    width: int = Field(description="Of the first page that was searched.")
    height: int
    pages: int
    shape_count: int
    curves: list[Points] | None = Field(
        default=None, description="With `curves=true`: those seen on the first page searched."
    )


class Answer(BaseModel):
    matches: list[Match] = Field(description="These passed the test. Surest first.")
    shared_parts: list[Match] = Field(
        default=[], description="No match, but a part is in common beyond chance. Surest first."
    )
    similar: list[Similar] = Field(description="The rest of the shortlist. It promises nothing.")
    query: QueryFacts
    outcome: Outcome
    note: str | None = Field(default=None, description="With `filtered_out`: why no image passed.")
    truncated: bool = Field(description="More matches may exist than were returned.")
    unread_pages: int = Field(description="Left out, until a new extractor has read them again.")
    background_version: int
    timings_ms: dict[str, float]


class Preview(BaseModel):
    media_type: str
    page_sizes: list[Size]
    page: int
    picture: str = Field(description="A `data:` URI of a PNG or JPEG.")


class Given(BaseModel):
    """What a job was started with."""

    parameters: dict[str, Any]
    file_count: int = Field(description="Those in zips included.")
    first_files: list[str]


class Job(BaseModel):
    id: str
    kind: JobKind
    collection: str
    source: str | None = Field(description="The collection that `source` named.")
    given: Given | None = Field(description="Null for what the server starts by itself.")
    is_own: bool = Field(description="The caller's key started it, and so may cancel it.")
    state: JobState
    held_up: str | None = Field(description="Why it is waiting, such as a full disk.")
    progress: float = Field(description="From 0 to 1.")
    result: dict[str, Any] | None = Field(description="A summary, which grows while it runs.")
    result_count: int = Field(description="The entries in `results` so far.")
    error: Problem | None
    created_at: datetime
    finished_at: datetime | None


class ImportResult(BaseModel):
    name: str
    status: ImportStatus = Field(description="`updated`: the same file, with new metadata.")
    image: Image | None = None
    note: str | None = Field(default=None, description="What did not go as one might expect.")
    error: Problem | None = None


class DeletionResult(BaseModel):
    id: str
    status: Literal["deleted", "not_found"]


class ReextractionResult(BaseModel):
    id: str
    status: Literal["read", "superseded", "failed"] = Field(
        description="`superseded`: the image was deleted or replaced meanwhile."
    )
    error: Problem | None = None


class SearchResult(BaseModel):
    name: str = Field(description="Of the query.")
    image_id: str | None = Field(default=None, description="Of a query from a collection.")
    page: int | None = Field(default=None, description="With `regions`. So with `region`.")
    region: list[float] | None = None
    status: Outcome | Literal["skipped", "failed"]
    answer: Answer | None = None
    near_misses: list[OtherMatch] = Field(default=[], description="With `near_misses=true`.")
    photo: str | None = Field(default=None, description="The route of what was kept of the file.")
    error: Problem | None = None
