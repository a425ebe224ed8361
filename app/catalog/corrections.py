"""Keeping what people have corrected from being overwritten by the files that it came from.

An image's `corrections` gives, for each metadata key that was changed or removed since its import,
who did that. A value yields only to someone of that rank or a higher one.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from app.catalog.parameters import check_metadata
from app.storage.attributes import number_in, written
from app.storage.images import ImageRow

_ABSENT = sentinel("_ABSENT")


class Rank(IntEnum):
    IMPORT = 0
    CATALOGUE = 1  # applied to images that were stored already
    EDIT = 2


class Merged(NamedTuple):
    image: ImageRow
    note: str | None  # names the corrections that were kept


def edited(image: ImageRow, metadata: dict[str, Any]) -> ImageRow:
    before = image.metadata
    keys = before.keys() | metadata.keys()
    changed = [key for key in keys if before.get(key, _ABSENT) != metadata.get(key, _ABSENT)]
    corrections = image.corrections | dict.fromkeys(changed, Rank.EDIT.value)
    return image._replace(metadata=metadata, corrections=corrections)


def merged(image: ImageRow, offered: Mapping[str, Any], rank: Rank, overwrite: bool) -> Merged:
    metadata, corrections, kept = dict(image.metadata), dict(image.corrections), []
    for key, value in offered.items():
        agrees = key in metadata and _agrees(metadata[key], value)
        if corrections.get(key, Rank.IMPORT) > rank and not (agrees or overwrite):
            kept.append(key)
            continue
        metadata[key] = value
        if rank == Rank.IMPORT:  # the source has caught up, and may lead again
            corrections.pop(key, None)
        elif not agrees:
            corrections[key] = rank.value
    note = f"It keeps its corrected {', '.join(kept)}." if kept else None
    return Merged(image._replace(metadata=check_metadata(metadata), corrections=corrections), note)


def _agrees(stored: Any, offered: Any) -> bool:
    """A number does not say how it was written, so 1998.1 agrees with "1998.10"."""
    if type(stored) in (int, float) and stored == number_in(offered):
        return True
    if isinstance(stored, bool):
        return written(stored) == written(offered).lower()
    return written(stored) == written(offered)
