"""Making a place, telling whether two are one, and showing it."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from app.catalog.findings.boxes import Box, cut_to_page, is_same_place, rescaled
from app.catalog.findings.models import Place
from app.errors import InvalidRequest
from app.storage.findings import FindingRow, PlaceRow
from app.storage.images import ImageRow

WEIGHT_OF_STATE = {"proposed": 0, "rejected": 1, "confirmed": 2}


class Draft(NamedTuple):
    """A place that is in no finding yet."""

    row: PlaceRow
    crop: bytes | None = None  # of a photo


class Exported(NamedTuple):
    finding: FindingRow
    places: list[PlaceRow]


def _row(
    sha256: str, page: int, size: Sequence[int], region: Sequence[float] | None, **fields: Any
) -> PlaceRow:
    box = cut_to_page(region or (0, 0, *size), size)
    blank = PlaceRow(0, 0, None, None, sha256, page, size, box, None, "proposed", "", time.time())
    return blank._replace(**fields)


def size_of_page(page_sizes: Sequence[Sequence[int]], page: int, name: str) -> Sequence[int]:
    if page > len(page_sizes):
        raise InvalidRequest(f"There is no page {page}: {name!r} has {len(page_sizes)}.")
    return page_sizes[page - 1]


def on_image(image: ImageRow, page: int, region: Sequence[float] | None, **fields: Any) -> PlaceRow:
    size = size_of_page(image.page_sizes, page, image.name)
    return _row(image.sha256, page, size, region, image_key=image.key, **fields)


def on_photo(
    name: str,
    sha256: str,
    page: int,
    size: Sequence[int],
    region: Sequence[float] | None,
    **fields: Any,
) -> PlaceRow:
    return _row(sha256, page, size, region, photo_name=name, **fields)


def region_today(row: PlaceRow) -> Box:
    """Its image may have been replaced by a scan of another size."""
    return rescaled(row.region, row.page_size, row.image_page_size or row.page_size)


def present(row: PlaceRow) -> Place:
    is_stored = row.image_key is not None
    image = {"id": row.image_id, "name": row.image_name, "metadata": row.image_metadata}
    return Place.model_validate(
        {
            **row._asdict(),
            "id": row.key,
            "name": row.image_name if is_stored else row.photo_name,
            "image": image if is_stored else None,
            "file_changed": is_stored and row.image_sha256 != row.sha256,
            "page_size": row.image_page_size or row.page_size,
            "region": region_today(row),
        }
    )


def joined_notes(first: str, second: str) -> str:
    return first if second in first else f"{first}\n{second}" if first else second


def united(kept: PlaceRow, other: PlaceRow) -> PlaceRow:
    """One place that was recorded twice. Whoever confirmed it has seen the figure there."""
    nfas = [row.log10_nfa for row in (kept, other) if row.log10_nfa is not None]
    return kept._replace(
        state=max(kept.state, other.state, key=WEIGHT_OF_STATE.__getitem__),
        note=joined_notes(kept.note, other.note),
        log10_nfa=min(nfas, default=None),
    )


class PlaceIndex:
    """Rows among which the twin of another is found without a look at every one."""

    def __init__(self, rows: Sequence[PlaceRow] = ()) -> None:
        self.rows: list[PlaceRow] = []
        self._by_page: dict[Hashable, list[tuple[int, Box]]] = defaultdict(list)
        for row in rows:
            self.append(row)

    def append(self, row: PlaceRow) -> None:
        self._by_page[_page_of(row)].append((len(self.rows), region_today(row)))
        self.rows.append(row)

    def twin_of(self, row: PlaceRow) -> int | None:
        """Its index in `rows`."""
        region, neighbours = region_today(row), self._by_page[_page_of(row)]
        return next((at for at, box in neighbours if is_same_place(box, region)), None)


def _page_of(row: PlaceRow) -> Hashable:
    return row.image_key or (row.photo_name, row.sha256), row.page
