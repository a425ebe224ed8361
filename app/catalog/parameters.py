"""Everything that users send besides files, checked once for routes and jobs alike."""

import json
import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app import limits
from app.catalog.regions import parse_regions
from app.catalog.zips import check_encoding
from app.errors import InvalidRequest, TooLarge

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$"
FILTER_TESTS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "nin")
LARGEST_NUMBER = 1e308

Identifier = Annotated[str, Field(pattern=NAME_PATTERN)]
PageNumber = Annotated[int, Field(ge=1)]
Region = tuple[float, float, float, float]


def parse_region(text: str) -> Region:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InvalidRequest(f"A region is x,y,width,height, not {text[:80]!r}.") from None
    if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
        raise InvalidRequest("A region needs finite numbers, and a positive width and height.")
    return x, y, width, height


def parse_filter(text: str | None) -> dict[str, Any] | None:
    return None if text is None else check_filter(_parse_object(text, "filter"))


def parse_metadata(text: str | None) -> dict[str, Any]:
    return check_metadata(_parse_object(text, "metadata")) if text else {}


def check_filter(wanted: dict[str, Any]) -> dict[str, Any]:
    if len(wanted) > limits.MAX_FILTER_KEYS:
        raise InvalidRequest(f"A filter can test at most {limits.MAX_FILTER_KEYS} keys.")
    if _count_values(wanted, "filter") > limits.MAX_FILTER_VALUES:
        raise InvalidRequest(f"A filter can hold at most {limits.MAX_FILTER_VALUES:,} values.")
    for key, tests in wanted.items():
        if tests == {}:
            raise InvalidRequest(f"The filter has no test for {key!r}.")
        for test, operand in (tests if isinstance(tests, dict) else {"eq": tests}).items():
            _check_test(key, test, operand)
    return wanted


def check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    if _count_values(metadata, "metadata") > limits.MAX_METADATA_VALUES:
        raise TooLarge(f"Metadata can hold at most {limits.MAX_METADATA_VALUES:,} values.")
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > limits.MAX_METADATA_BYTES:
        raise TooLarge(f"Metadata can take at most {limits.MAX_METADATA_BYTES:,} bytes.")
    return metadata


def check_name(name: str) -> str:
    _check_text(name, "name")
    if len(name.encode()) > limits.MAX_NAME_BYTES:
        raise InvalidRequest(f"A name can take at most {limits.MAX_NAME_BYTES:,} bytes.")
    return name


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two equal keys, so a second test would cancel the first."""
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InvalidRequest(
            f"The JSON has the key {repeated[0]!r} twice in one object. In a filter, give a key "
            "all of its tests at once, and several values with 'in' or 'nin'."
        )
    return dict(pairs)


def _parse_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"The {what} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidRequest(f'The {what} must be a JSON object, such as {{"client": "a"}}.')
    return value


def _check_test(key: str, test: str, operand: Any) -> None:
    where = f"The filter's test {test!r} on {key!r}"
    if test not in FILTER_TESTS:
        raise InvalidRequest(
            f"{where} is not one of {', '.join(FILTER_TESTS)}. Write a nested key with a dot."
        )
    if test in ("in", "nin"):
        if not isinstance(operand, list) or any(isinstance(v, dict | list) for v in operand):
            raise InvalidRequest(f"{where} takes a list of plain values.")
    elif isinstance(operand, dict | list):
        raise InvalidRequest(f"{where} takes one plain value. For several, use 'in' or 'nin'.")
    elif test not in ("eq", "ne") and type(operand) not in (int, float, str):
        raise InvalidRequest(f"{where} takes a number or a string.")


def _count_values(value: Any, what: str, depth: int = 0) -> int:
    """Refuses what JSON allows and a database cannot hold."""
    if isinstance(value, dict | list):
        if depth == limits.MAX_METADATA_DEPTH:
            raise InvalidRequest(f"The {what} is nested more than {depth} deep.")
        if isinstance(value, dict):
            _check_text("".join(value), what)
            value = value.values()
        return sum(_count_values(item, what, depth + 1) for item in value)
    if isinstance(value, str):
        _check_text(value, what)
    elif value is not None and not abs(value) <= LARGEST_NUMBER:
        raise InvalidRequest(f"The {what} holds a number that is not finite.")
    return 1


def _check_text(text: str, what: str) -> None:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InvalidRequest(f"The {what} holds a NUL character or half of a surrogate pair.")


def _valid_region(text: str) -> str:
    parse_region(text)
    return text


RegionText = Annotated[
    str, AfterValidator(_valid_region), Field(description="`x,y,width,height`, in pixels.")
]
ZipEncoding = Annotated[
    str | None,
    AfterValidator(lambda name: name and check_encoding(name)),
    Field(description="The code page of names in a zip that does not state one, such as `cp866`."),
]
SoughtText = Annotated[
    str,
    AfterValidator(check_name),
    Field(description="A part of the name or of any metadata value, in any letter case."),
]


class Parameters(BaseModel):
    """A misspelt name is refused: passed over, it would give a plausible but wrong answer."""

    model_config = ConfigDict(extra="forbid")


class VerdictParameters(Parameters):
    epsilon: float = Field(
        0.01, gt=0, allow_inf_nan=False, description="The false matches to expect for this query."
    )
    limit: int = Field(20, ge=1, le=limits.MAX_RESULTS, description="For each list in the answer.")
    verify: bool = Field(True, description="false: only rank look-alikes, in `similar`.")
    verdict: Literal["group", "element"] = Field(
        "group", description="`element`: one shape element with NFA ≤ `epsilon` makes a match."
    )
    mirror: bool = Field(True, description="Also find mirror images.")
    curves: bool = Field(False, description="Add the curves that were seen in the query.")


class QueryParameters(VerdictParameters):
    region: RegionText | None = None
    page: PageNumber | None = Field(None, description="Of the query. All of them by default.")
    filter: str | None = Field(None, description='On metadata: `{"year": {"gte": 1800}}`.')
    group_by: str | None = Field(
        None, description="A metadata key. There is one match for each of its values."
    )

    @model_validator(mode="after")
    def _check_filter(self) -> Self:
        parse_filter(self.filter)
        return self


class SearchParameters(QueryParameters):
    image_id: Identifier | None = Field(None, description="Search with this stored image.")


class BatchSearchParameters(QueryParameters):
    source: Identifier | None = Field(None, description="Search with this collection's images.")
    zip_encoding: ZipEncoding = None
    near_misses: bool = Field(False, description="Also give what just fails the test, to review.")
    regions: str | None = Field(
        None,
        description='A search for each of `[{"name": "a.jpg", "page": 1, "region": [x, y, width, '
        "height]}]`. `image_id` may stand for `name`; with neither, it holds for every query.",
    )

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        if self.regions is not None:
            parse_regions(self.regions)
            if self.region or self.page:
                raise InvalidRequest("With `regions`, leave out `region` and `page`.")
        return self


class PictureParameters(BaseModel):
    region: RegionText | None = None
    width: int | None = Field(
        None, ge=1, description="Of the picture, at most. Stored pixels are never enlarged."
    )


class PreviewParameters(PictureParameters):
    page: PageNumber = 1


class PutParameters(Parameters):
    name: str | None = Field(None, description="Free text. By default, the file's name.")
    metadata: str | None = Field(None, description="A JSON object.")


class AddParameters(PutParameters):
    id: Identifier | None = Field(None, description="By default, a new one.")


class ImportParameters(Parameters):
    replace: bool = Field(False, description="A changed file replaces the image of its name.")
    metadata: str | None = Field(None, description="A JSON object, given to every file.")
    folder_key: Annotated[str, AfterValidator(check_name)] | None = Field(
        None, description="A metadata key for each file's folder."
    )
    overwrite: bool = Field(False, description="Also change values that were corrected since.")
    find_catalogues: bool = Field(True, description="Use the tables that are among the files.")
    file_column: str | None = Field(
        None, max_length=200, description="The heading under which a catalogue names the files."
    )
    zip_encoding: ZipEncoding = None
    part_of: Identifier | None = Field(
        None, description="The first job of an import in several requests, to undo them as one."
    )


class FileDetails(Parameters):
    """An entry of `metadata_json`."""

    id: str | None = None
    metadata: Annotated[dict[str, Any], AfterValidator(check_metadata)] = {}
    note: str | None = Field(None, description="Repeated in the file's result.")


class ImageValues(Parameters):
    name: str = ""
    metadata: dict[str, Any] | None = None


class ImagePatch(ImageValues):
    """JSON Merge Patch: in `metadata`, null removes a key."""

    before: ImageValues | None = Field(
        None, description="What the editor saw. A value that has changed since is not overwritten."
    )


class Deletion(Parameters):
    ids: list[Identifier] | None = None
    filter: dict[str, Any] | None = None
    q: SoughtText | None = None
    import_id: Identifier | None = Field(None, description="The images that this job added.")
    expected_count: int | None = Field(None, description="With any other count, none is deleted.")

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if (self.ids is None) == all(way is None for way in (self.filter, self.q, self.import_id)):
            raise InvalidRequest("Give either `ids`, or any of `filter`, `q` and `import_id`.")
        if self.q == "" or (self.filter is not None and not check_filter(self.filter)):
            raise InvalidRequest("An empty filter takes every image. Delete the collection.")
        return self
