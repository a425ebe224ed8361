"""CSV in which no text can become a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Row = dict[str, Any]

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents
# Also after a semicolon, tab or line break, where some spreadsheets start a new cell.
FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])')


def metadata_cells(metadata: Mapping[str, Any]) -> Row:
    return {f"metadata.{key}": value for key, value in metadata.items()}


def value_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def columns_of(rows: Sequence[Row], first: Sequence[str] = ()) -> list[str]:
    return list(dict.fromkeys([*first, *(name for row in rows for name in row)]))


def as_csv(
    columns: Sequence[str], rows: Sequence[Row], text_of: Callable[[Any], str] = value_text
) -> str:
    """`columns` come first, and then whatever else the rows hold."""

    def cell(value: Any) -> str:
        return str(value) if type(value) in (int, float) else FORMULA_START.sub("'", text_of(value))

    names = columns_of(rows, columns)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, names))
    writer.writerows([cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue()
