"""The list of regions that a batch search takes: each is a query of its own."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from app.errors import InvalidRequest, TooLarge

MAX_SEARCHES = 100_000  # of one job

Offset = Annotated[float, Field(allow_inf_nan=False)]
Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ListedRegion(BaseModel):
    """Of the query with that `name` or `image_id`. With neither, of every query."""

    model_config = ConfigDict(extra="forbid")

    region: tuple[Offset, Offset, Length, Length]
    page: int = Field(1, ge=1)
    name: str | None = None
    image_id: str | None = None

    @property
    def parameters(self) -> dict[str, object]:
        return {"page": self.page, "region": ",".join(map(str, self.region))}


_LIST = TypeAdapter(Annotated[list[ListedRegion], Field(min_length=1)])


def parse_regions(text: str) -> list[ListedRegion]:
    try:
        return _LIST.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequest(
            '`regions` is a JSON list of {"name": "a.jpg", "page": 1, "region": [x, y, width, '
            f"height]}}. At {list(fault['loc'])}: {fault['msg']}."
        ) from None


def searches_of(
    queries: Sequence[tuple[str | None, str]], regions: str | None
) -> tuple[list[tuple[int, ListedRegion | None]], list[int]]:
    """For queries given by id and name: each search's query and region, and the regions left over.

    A name need not have all its folders. A query that no region names is not searched.
    """
    if regions is None:
        return [(query, None) for query in range(len(queries))], []
    by_name, by_id = defaultdict(list), {image_id: [at] for at, (image_id, _) in enumerate(queries)}
    for query, (_, name) in enumerate(queries):
        parts = PurePosixPath(name).parts
        for start in range(len(parts)):
            by_name[parts[start:]].append(query)
    searches: list[tuple[int, ListedRegion | None]] = []
    unused = []
    for at, listed in enumerate(parse_regions(regions)):
        named: Sequence[int] = range(len(queries))
        if listed.image_id is not None:
            named = by_id.get(listed.image_id, [])
        elif listed.name is not None:
            named = by_name.get(PurePosixPath(listed.name).parts, [])
        searches += [(query, listed) for query in named]
        unused += [at] * (not named)
        if len(searches) > MAX_SEARCHES:
            raise TooLarge(f"The regions make more than {MAX_SEARCHES:,} searches. Split the list.")
    return searches, unused
