"""The sheets of an .xlsx file, as the text that their cells show."""

import io
import re
import warnings
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from app import limits
from app.errors import InvalidRequest, TooLarge

MAX_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 4 * limits.MAX_CSV_BYTES
EXCEL_DIGITS = 15
FIXED_FORMAT = re.compile(r"[#,]*(0+)(?:\.(0+))?(%?)(?:_.)?(?:;.*)?")  # 000, #,##0.00, 0%
MERGED_RANGE = re.compile(rb"mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")

Sheet = list[list[str]]

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts that it leaves out


def read_sheets(content: bytes) -> list[Sheet]:
    """Those that are not hidden. A formula gives the value that was saved with it."""
    try:
        archive = ZipFile(io.BytesIO(content))
        parts = [
            entry for entry in archive.infolist() if not entry.filename.startswith("xl/media/")
        ]
        if sum(entry.file_size for entry in parts) > MAX_UNPACKED_BYTES:
            raise TooLarge(
                f"A workbook can unpack to at most {MAX_UNPACKED_BYTES // limits.MB} MB."
            )
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets, room = [], MAX_CELLS
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheets.append(rows := _rows(sheet, room))
                room -= len(rows) * max(map(len, rows), default=0)
                _fill_merged_cells(rows, archive.read(sheet._worksheet_path))
    except TooLarge, MemoryError:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise InvalidRequest(
            "The catalogue is damaged, has a password, or is a workbook of another kind than "
            '.xlsx. Save it as .xlsx or "CSV UTF-8".'
        ) from None
    return sheets


def _rows(sheet: Any, room: int) -> Sheet:
    sheet.reset_dimensions()  # some programs state a wrong size, and the rest would be cut off
    rows: Sheet = []
    width = visited = 0
    for cells in sheet.iter_rows():
        row = ["" if cell.value is None else _shown(cell).strip() for cell in cells]
        visited += len(row)
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        if max(visited, len(rows) * (width if row else 1)) > room:
            raise TooLarge(f"A workbook can hold at most {MAX_CELLS:,} cells.")
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _fill_merged_cells(rows: Sheet, source: bytes) -> None:
    """A cell that spans rows speaks for each of them. Only the first holds its value."""
    filled_to: dict[int, int] = {}
    ranges = (range_boundaries(found.decode()) for found in MERGED_RANGE.findall(source))
    for column, top, _, bottom in sorted(ranges):
        if filled_to.get(column, 0) < top <= len(rows) and column <= len(rows[top - 1]):
            filled_to[column] = bottom
            for row in rows[top:bottom]:
                row += [""] * (column - len(row))
                row[column - 1] = rows[top - 1][column - 1]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    return _number(value, cell.number_format) if isinstance(value, int | float) else str(value)


def _number(value: float, number_format: str) -> str:
    """With the zeros that its format adds, as in 007 and 1998.10, but never rounded to it."""
    exact = Decimal(value if isinstance(value, int) else f"{value:.{EXCEL_DIGITS}g}")
    if not (fixed := FIXED_FORMAT.fullmatch(number_format)):
        return f"{exact:f}"
    digits, decimals, percent = fixed.groups("")
    whole, _, fraction = (
        f"{exact.copy_abs().scaleb(2) if percent else exact.copy_abs():f}".partition(".")
    )
    fraction = fraction.ljust(len(decimals), "0")
    return f"{'-' * (exact < 0)}{whole.zfill(len(digits))}{'.' * bool(fraction)}{fraction}{percent}"
