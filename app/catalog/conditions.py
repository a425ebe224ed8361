"""Telling a mistyped filter or grouping from a search that found nothing."""

import json
from collections.abc import Sequence
from difflib import get_close_matches

from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.errors import InvalidRequest
from app.storage import attributes, images
from app.storage.attributes import Filter, folded, tests_of, written
from app.storage.collections import CollectionRow

MAX_KEYS_LISTED = 200
MAX_VALUES_CONSIDERED = 200


def check_grouping(catalog: Catalog, collection: CollectionRow, key: str | None) -> None:
    if key and collection.image_count:
        with catalog.database.read() as connection:
            if cause := _missing_key(connection, collection, key):
                raise InvalidRequest(f"The matches cannot be grouped. {cause}")


def why_nothing_passes(catalog: Catalog, collection: CollectionRow, wanted: Filter) -> str | None:
    """None if the filter leaves something to search."""
    with catalog.database.read() as connection:
        if images.any_with_shapes(connection, collection.key, wanted):
            return None
        for key, tests in wanted.items():
            if images.listing(
                connection, collection.key, 1, selection=images.Selection({key: tests})
            ):
                continue
            if cause := _missing_key(connection, collection, key):
                return cause
            operands = tests_of(tests).get("in") or [tests_of(tests).get("eq")]
            known = attributes.values(connection, collection.key, key, MAX_VALUES_CONSIDERED)
            hint = "" if operands[0] is None else _suggestion(written(operands[0]), known)
            return f"No image passes the condition on {_quoted(key)}.{hint}"
    return "No image that has shapes passes all of the conditions."


def _missing_key(connection: Connection, collection: CollectionRow, key: str) -> str | None:
    if attributes.has_path(connection, collection.key, key):
        return None
    known = attributes.paths(connection, collection.key, MAX_KEYS_LISTED)
    return f"No image has the key {_quoted(key)}.{_suggestion(key, known)}"


def _suggestion(typed: str, known: Sequence[str]) -> str:
    spellings = {folded(word): word for word in known if word != typed}
    close = get_close_matches(folded(typed), spellings, n=1)
    return f" Did you mean {_quoted(spellings[close[0]])}?" if close else ""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
