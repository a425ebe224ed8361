"""The spreadsheet of regions that `shapeseek search --regions` reads."""

import csv
import io
import json
from pathlib import Path

from app.cli.matches import BOX
from app.cli.output import Row
from app.errors import InvalidRequest


def read_regions(path: Path) -> list[Row]:
    """As the API takes them."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidRequest(f"{path} is not in UTF-8. Save it as CSV UTF-8.") from None
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader, regions = csv.DictReader(io.StringIO(text), delimiter=delimiter), []
    try:
        for row in reader:
            cells = {str(heading).strip().casefold(): cell for heading, cell in row.items()}
            region, page = [float(cells[name]) for name in BOX], int(cells.get("page") or 1)
            regions.append({"name": cells["name"], "page": page, "region": region})
    except KeyError, TypeError, ValueError, csv.Error:
        raise InvalidRequest(
            f"Line {reader.line_num} of {path} needs a `name`, and numbers under {', '.join(BOX)}."
        ) from None
    if not regions:
        raise InvalidRequest(f"{path} lists no region.")
    return regions


def as_field(regions: list[Row]) -> Row:
    """Too long for a query string."""
    return {"regions": (None, json.dumps(regions))}


def failures(regions: list[Row], jobs: list[Row]) -> list[Row]:
    """A result for each region that none of the jobs had a query for."""
    unused = set(range(len(regions))).intersection(*(j["result"]["unused_regions"] for j in jobs))
    error = {"detail": "Nothing to search with has this name."}
    return [regions[at] | {"status": "failed", "error": error} for at in sorted(unused)]
