"""Files to store and to search with."""

import io
import zipfile
from functools import cache

import numpy as np
import openpyxl

from app import synthetic
from app.settings import Settings
from app.storage.files import Files
from tests.serving import encoded

BLANK = encoded(np.full((64, 64), 255, np.uint8))


@cache
def mark(seed):
    return encoded(synthetic.mark(seed))


@cache
def turned(seed):
    return encoded(np.rot90(synthetic.mark(seed)))


def side_by_side(*seeds):
    return encoded(np.hstack([synthetic.mark(seed) for seed in seeds]))


def book(*seeds):
    return encoded(*map(synthetic.mark, seeds))


def parts(files):
    return [("files", item) for item in files.items()]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def store_of(server):
    return Files(Settings(data=server.data, **server.settings))


def places(answer):
    return {(m["image"]["id"], m["page"], m["query_page"]) for m in answer["matches"]}


def workbook(*sheets, merged=None):
    """A sheet is a list of rows. A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for y, row in enumerate(rows, 1):
            for x, cell in enumerate(row, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(y, x, value)
                written.number_format = form or written.number_format
        if merged:
            sheet.merge_cells(merged)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def legacy_zip(name, encoding, extra=b""):
    """Of one blank picture, with a name that is not marked as UTF-8."""
    raw = name.encode(encoding)
    info = zipfile.ZipInfo("?" * len(raw))
    info.extra = extra
    return zipped({info: BLANK}).replace(b"?" * len(raw), raw)
