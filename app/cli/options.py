"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from app.errors import InvalidRequest
lazy from app.catalog.parameters import NAME_PATTERN

DEFAULT_COLLECTION = "default"

Collection = Annotated[str, Option("--collection", "-c", envvar="SHAPESEEK_COLLECTION")]

# `connect` reads these two variables itself, so that either option overrides both.
Data = Annotated[
    Path | None,
    Option(help="The data folder. [env var: SHAPESEEK_DATA; default: shapeseek-data]"),
]
Url = Annotated[
    str | None, Option(help="A server, in place of a data folder. [env var: SHAPESEEK_URL]")
]
Key = Annotated[str | None, Option(help="The server's API key.", envvar="SHAPESEEK_KEY")]

Json = Annotated[bool, Option("--json", help="Print the API's full answer.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV in UTF-8.")]
Excel = Annotated[
    bool, Option("--excel", help="Print CSV, marked so that Excel shows accents properly.")
]

Epsilon = Annotated[
    float | None, Option(help="The false matches to expect for a query.", show_default="0.01")
]
Mirror = Annotated[bool, Option(help="Also find mirror images.")]
Verdict = Annotated[
    str | None,
    Option(
        metavar="group|element",
        help="What must be unlikely by chance: all that agrees, or one shape element.",
        show_default="group",
    ),
]
Filter = Annotated[
    list[str] | None, Option(metavar="JSON", help='On metadata: {"year": {"gte": 1800}}.')
]
ZipEncoding = Annotated[
    str | None,
    Option(
        metavar="CODE_PAGE", help="Of the names in a zip that does not state it, such as cp866."
    ),
]
Page = Annotated[int | None, Option(help="Counted from 1.", show_default="all")]
Region = Annotated[
    str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="A part of the page, in pixels.")
]


def one_filter(given: list[str] | None) -> str | None:
    """Left to itself, a second --filter would cancel the first."""
    if given and len(given) > 1:
        raise InvalidRequest("Give --filter once, with all of its tests in one JSON object.")
    return given[0] if given else None


def collection_path(name: str, admin: bool = False) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequest(
            f"{name!r} cannot name a collection. Use up to 128 letters, digits and . _ : -, "
            "starting with a letter or digit."
        )
    return f"/v1/{'admin/' * admin}collections/{name}"
