"""Metadata as indexed rows, and filters as SQL over them.

A nested key is reached by a dotted path. A list counts as each of its items. A value stays as it
was written, and its row also holds the number that it reads as.
"""

import hashlib
import json
import operator
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from app.storage.schema import attributes

MAX_INDEXED_CHARACTERS = 200  # a PostgreSQL index entry holds 2,700 bytes
LARGEST_EXACT_NUMBER = 10**15  # past it, a float cannot tell one barcode from the next
ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
TRUTHS = {True: ("true", "True", "TRUE"), False: ("false", "False", "FALSE")}

# A lone point is a decimal point. So is a lone comma, but 1,234 reads two ways and is no number.
AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2},\d{3}")
PLAIN_NUMBER = re.compile(r"(\d+|\d*[.,]\d+)([eE][+-]\d\d?)?", re.ASCII)
GROUPED_NUMBER = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,'’ ])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?", re.ASCII
)

Filter = Mapping[str, Any]  # as checked by `app.catalog.parameters`


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flatten(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from flatten(item, path)
    else:
        yield path, value


def composed(text: str) -> str:
    """macOS spells an accent apart from its letter, and a keyboard does not."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.casefold())


def written(value: Any) -> str:
    return composed(value) if isinstance(value, str) else json.dumps(value)


def number_in(value: Any) -> float | None:
    """The number that a value is, or reads as."""
    if not isinstance(value, str) or len(value) > MAX_INDEXED_CHARACTERS:
        return float(value) if type(value) in (int, float) else None
    text = unicodedata.normalize("NFKC", value).strip().replace("−", "-")
    sign, digits = (text[0], text[1:]) if text.startswith(("-", "+")) else ("", text)
    if AMBIGUOUS_NUMBER.fullmatch(digits):
        return None
    if not PLAIN_NUMBER.fullmatch(digits):
        if not (grouped := GROUPED_NUMBER.fullmatch(digits)):
            return None
        digits = digits.replace(grouped["mark"], "")
    return float(sign + digits.replace(",", "."))


def search_text(name: str, metadata: dict[str, Any]) -> str:
    """What finding an image by a few letters looks through."""
    values = (written(value) for _, value in flatten(metadata) if value is not None)
    return folded("\n".join([name, *values]))


def attribute_rows(collection_key: int, image_key: int, metadata: dict) -> list[dict[str, Any]]:
    return [
        {
            "collection_key": collection_key,
            "image_key": image_key,
            "path": _indexed(path),
            "text": _text(value),
            "number": number_in(value),
        }
        for path, value in flatten(metadata)
    ]


def tests_of(tests: Any) -> dict[str, Any]:
    return tests if isinstance(tests, dict) else {"eq": tests}


def passes(
    image_key: ColumnElement[int], collection_key: int, wanted: Filter
) -> Iterator[ColumnElement[bool]]:
    """The conditions under which an image passes the filter."""
    for path, tests in wanted.items():
        holders = select(attributes.c.image_key).where(_at(collection_key, path))
        bounds = []
        for test, operand in tests_of(tests).items():
            if test in ORDERINGS:
                bounds.append(_ordered(test, operand))
                continue
            texts, numbers = _equals(operand if test in ("in", "nin") else [operand])
            # A union, because SQLite uses neither index for an OR.
            equal: Any = holders.where(attributes.c.text.in_(texts))
            if numbers:
                equal = equal.union_all(holders.where(attributes.c.number.in_(numbers)))
            yield image_key.not_in(equal) if test in ("ne", "nin") else image_key.in_(equal)
        if bounds:
            yield image_key.in_(holders.where(*bounds))


def has_path(connection: Connection, collection_key: int, path: str) -> bool:
    holder = select(attributes.c.image_key).where(_at(collection_key, path)).limit(1)
    return connection.scalar(holder) is not None


def paths(connection: Connection, collection_key: int, limit: int) -> list[str]:
    """The metadata keys that a collection uses."""
    return _distinct(
        connection, attributes.c.path, attributes.c.collection_key == collection_key, limit
    )


def values(connection: Connection, collection_key: int, path: str, limit: int) -> list[str]:
    texts = _distinct(connection, attributes.c.text, _at(collection_key, path), limit)
    return [text.removeprefix('"') for text in texts]


def _distinct(
    connection: Connection, column: ColumnElement[str], among: ColumnElement[bool], limit: int
) -> list[str]:
    """Leaps along the index from one to the next. DISTINCT would read every image's row."""
    found = [""]
    while len(found) <= limit:
        following = connection.scalar(select(func.min(column)).where(among, column > found[-1]))
        if following is None:
            break
        found.append(following)
    return found[1:]


def _at(collection_key: int, path: str) -> ColumnElement[bool]:
    return (attributes.c.collection_key == collection_key) & (attributes.c.path == _indexed(path))


def _ordered(test: str, operand: Any) -> ColumnElement[bool]:
    """Two values that read as numbers are compared as numbers, and other strings by code point."""
    compare: Any
    compare, number = ORDERINGS[test], number_in(operand)
    if not isinstance(operand, str):
        return compare(attributes.c.number, number)
    is_string = (attributes.c.text >= '"') & (attributes.c.text < "#")
    as_text = is_string & compare(attributes.c.text, _text(operand))
    if number is None:
        return as_text
    return compare(attributes.c.number, number) | (attributes.c.number.is_(None) & as_text)


def _equals(operands: Sequence[Any]) -> tuple[list[str], list[float]]:
    """Two strings are equal only letter for letter, so "1998.10" is not "1998.1"."""
    alike, numbers = list(operands), []
    for operand in operands:
        number = number_in(operand)
        is_exact = number is not None and abs(number) < LARGEST_EXACT_NUMBER
        if isinstance(operand, bool):
            alike += TRUTHS[operand]
        elif isinstance(operand, str):
            alike += [truth for truth, words in TRUTHS.items() if operand in words]
            if is_exact:
                alike.append(number)
            elif number is not None and operand.isdecimal():
                alike.append(int(operand))
        elif is_exact:
            numbers.append(float(operand))
        elif number is not None:
            alike.append(_text(operand))
    return [_text(value) for value in alike], numbers


def _text(value: Any) -> str:
    """Equal values get equal texts. Only a string's starts with a quote, and strings keep order."""
    if isinstance(value, str):
        return '"' + _indexed(value)
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _indexed(text: str) -> str:
    text = composed(text)
    if len(text) <= MAX_INDEXED_CHARACTERS:
        return text
    return text[:MAX_INDEXED_CHARACTERS] + hashlib.sha256(text.encode()).hexdigest()[:32]
