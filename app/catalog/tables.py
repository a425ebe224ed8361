"""Catalogues as spreadsheets save them. Every value is text, as it was written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypedDict

lazy import chardet

from app.catalog.parameters import check_metadata
from app.errors import InvalidRequest, ShapeseekError
lazy from app.catalog.workbooks import read_sheets

DELIMITERS = ",;\t|"
# Among more than these, a few accented letters are too little for any detector to go on.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
MAX_TITLE_LINES = 50
COLUMNS_IN_A_MESSAGE = 12
# Headings without their case, spaces and punctuation. Of those that join equally well, the first.
FILE_HEADINGS = ("name", "filename", "file", "filepath", "path", "imagefile", "image")

Lines = Iterator[tuple[int, list[str]]]  # the cells, after the number of their line
Reader = Callable[[bool], Lines]  # from the top, strictly or only as far as it can


class Table(TypedDict):
    file_columns: list[str]  # each of these may be the one that names the files
    rows: list[dict[str, Any]]


class NoFileColumn(InvalidRequest):
    """It may be a table of something else."""


def read_tables(content: bytes, file_column: str | None = None) -> list[Table]:
    """One for a text file, and one for each sheet of a workbook that names files."""
    sheets: Sequence[Sequence[Reader]]
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = [[_sheet_reader(rows)] for rows in read_sheets(content)]
    else:
        text = _decoded(content)
        sheets = [[_text_reader(text, delimiter) for delimiter in DELIMITERS]]
    tables = [table for readers in sheets if (table := _table(readers, file_column))]
    if not tables:
        raise _no_file_column([reader for readers in sheets for reader in readers], file_column)
    return tables


def _heading_of(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _invalid(cause: str) -> InvalidRequest:
    return InvalidRequest(f"The catalogue {cause}.")


def _decoded(content: bytes) -> list[str]:
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    try:
        return io.StringIO(content.decode(found["encoding"] or "utf-8"), newline="").readlines()
    except UnicodeDecodeError:
        raise _invalid('is not text that can be read. Save it as "CSV UTF-8" or .xlsx') from None


def _text_reader(text: list[str], delimiter: str) -> Reader:
    def read(strict: bool) -> Lines:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            for cells in reader:
                yield reader.line_num, [cell.strip() for cell in cells]
        except csv.Error as error:
            if strict:
                raise _invalid(f"cannot be read at line {reader.line_num}: {error}") from None

    return read


def _sheet_reader(rows: list[list[str]]) -> Reader:
    """In a sheet, a cell under no heading is a remark in the margin, and no misplaced comma."""
    width = max(map(len, rows), default=0)
    return lambda _: ((n, row + [""] * (width - len(row))) for n, row in enumerate(rows, 1) if row)


def _table(readers: Sequence[Reader], file_column: str | None) -> Table | None:
    """The header is the first line with a file column. Titles may stand above it."""
    headings = [_heading_of(file_column)] if file_column else FILE_HEADINGS
    headers = [
        (line, cells, read)
        for read in readers
        for line, cells in islice(read(False), MAX_TITLE_LINES)
        if _filled(cells) > 1 and any(cell and _heading_of(cell) in headings for cell in cells)
    ]
    if not headers:
        return None
    widest = max(_filled(cells) for _, cells, _ in headers)
    # Two cells above a wider header are a title, such as "File:" and "stock.xlsx".
    start, header, read = min(
        (found for found in headers if _filled(found[1]) > 2 or widest == 2), key=lambda f: f[0]
    )
    if repeated := [key for key, count in Counter(header).items() if key and count > 1]:
        raise _invalid(f"has two columns named {repeated[0]!r}")
    rows = {
        line: _row(header, line, cells)
        for line, cells in read(True)
        if line > start and cells != header
    }
    columns = [key for heading in headings for key in header if key and _heading_of(key) == heading]
    faults = {column: _contradiction(rows, column) for column in columns}
    if all(faults.values()):
        raise _invalid(faults[columns[0]])
    usable = [column for column in columns if not faults[column]]
    return {"file_columns": usable, "rows": [row for row in rows.values() if row]}


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _row(header: list[str], line: int, cells: list[str]) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise _invalid(f"has more cells on line {line} than in its header. Quote that line's text")
    try:
        return check_metadata({k: v for k, v in zip(header, cells, strict=False) if k and v})
    except ShapeseekError as error:
        raise _invalid(f"cannot be used at line {line}. {error}".rstrip(".")) from None


def _contradiction(rows: dict[int, dict[str, Any]], column: str) -> str:
    first_rows: dict[str, dict[str, Any]] = {}
    for line, row in rows.items():
        if column in row and first_rows.setdefault(row[column], row) != row:
            return f"gives {row[column]!r} other values on line {line} than it did before"
    return ""


def _no_file_column(readers: Sequence[Reader], chosen: str | None) -> NoFileColumn:
    early = (cells for read in readers for _, cells in islice(read(False), MAX_TITLE_LINES))
    widest = [repr(cell[:40]) for cell in max(early, key=_filled, default=[]) if cell]
    wanted = repr(chosen) if chosen else "`name`, `Filename` or `File`"
    found = f" Choose the file column among {', '.join(widest[:COLUMNS_IN_A_MESSAGE])}."
    return NoFileColumn(
        f"The catalogue needs a header with a column {wanted}, for the files' names, and one more."
        + found * (len(widest) > 1)
    )
