"""Which row of which catalogue describes each file.

A row goes to one file, and a file takes one row of each catalogue. Where the names leave a doubt,
nothing is joined, and a note says why.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from app.catalog.tables import Table

IMAGE_EXTENSION = re.compile(
    r"\.(a?png|jpe?g|jpe|jfif|gif|bmp|tiff?|webp|avif|hei[cf]|jp[2x]|j2k|pdf|svg|ai)$"
)
ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")  # or with a drive, or a URL
NO_ROW = "No row of a catalogue names it."


class Entry(NamedTuple):
    """A file that may have a row."""

    name: str
    archive: str = ""  # the path of the zip that it is in
    former_name: str | None = None

    @property
    def place(self) -> str:
        return _path(f"{self.archive}/{self.name}" if self.archive else self.name)


class Catalogue(NamedTuple):
    """It speaks for its own folder and those below. One with no `place` speaks for all."""

    table: Table
    place: str = ""


@dataclass(slots=True)
class Description:
    metadata: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    has_row: bool = False

    @property
    def id(self) -> str | None:
        return next((str(v) for k, v in self.metadata.items() if k.casefold() == "id"), None)

    @property
    def details(self) -> dict[str, Any]:
        return {"id": self.id, "metadata": self.metadata, "note": self.note}


class Join(NamedTuple):
    descriptions: list[Description]  # one for each entry
    unused_rows: list[str]  # by the name that they give


class _Pairing(NamedTuple):
    column: str
    rows: dict[int, str]  # by entry
    doubts: dict[int, str]


def join(catalogues: Sequence[Catalogue], entries: Sequence[Entry]) -> Join:
    within = defaultdict(list)
    for position, entry in enumerate(entries):
        for folder in _folders_above(entry.place):
            within[folder].append(position)
    offers = defaultdict(list)
    doubts: dict[int, str] = {}
    unused: list[str] = []
    for table, place in catalogues:
        # One that lies apart, as in `delivery/lists`, is for the nearest folder with files.
        root = next((folder for folder in _folders_above(place) if folder in within), "")
        covered = {position: entries[position] for position in within[root]}
        pairings = (_pair(table, column, covered, root) for column in table["file_columns"])
        best = max(pairings, key=lambda pairing: len(pairing.rows) + len(pairing.doubts))
        rows = {row[best.column]: row for row in table["rows"] if best.column in row}
        for position, name in best.rows.items():
            values = {key: value for key, value in rows.pop(name).items() if key != best.column}
            offers[position].append((len(root), values))
        doubts |= best.doubts
        unused += rows
    return Join([_describe(offers[at], doubts.get(at)) for at in range(len(entries))], unused)


def _pair(table: Table, column: str, entries: dict[int, Entry], root: str) -> _Pairing:
    index = _RowIndex([row[column] for row in table["rows"] if column in row])
    claims = defaultdict(list)
    doubts = {}
    for position, entry in entries.items():
        found = index.find(entry.former_name, "") if entry.former_name else None
        found = found or index.find(entry.name, entry.place.removeprefix(root))
        if found is None:
            continue
        looseness, (name, *others) = found
        if others:
            doubts[position] = (
                f"The rows {name!r} and {others[0]!r} both fit it, so it got neither."
            )
        else:
            claims[name].append((looseness, position))
    rows = {}
    for name, claimants in claims.items():
        closest = min(claimants)[0]
        rivals = [position for looseness, position in claimants if looseness == closest]
        if len(rivals) == 1:
            rows[rivals[0]] = name
        else:
            doubt = f"The row {name!r} fits {len(rivals):,} files, so none got it."
            doubts |= dict.fromkeys(rivals, f"{doubt} Write its folder or extension into the row.")
    return _Pairing(column, rows, doubts)


class _RowIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._folded, self._ends = (
            defaultdict[str, list[str]](list) for _ in range(3)
        )
        for name in dict.fromkeys(names):
            path = _path(name)
            self._exact[path].append(name)
            self._folded[path.casefold()].append(name)
            for ending in _endings(path.casefold()) if ABSOLUTE.match(path) else ():
                self._ends[ending].append(name)

    def find(self, name: str, from_root: str) -> tuple[tuple[bool, int], list[str]] | None:
        """The rows for the longest end of a file's path, after how loosely they fit."""
        path = _path(name)
        for ending in _endings(max(path, from_root, key=len)):
            is_whole = ending in (path, from_root)
            folded = ending.casefold()
            ways = (
                self._exact.get(ending),
                self._folded.get(folded),
                self._ends.get(folded) if is_whole else None,
                self._folded.get(IMAGE_EXTENSION.sub("", folded)),
            )
            for way, rows in enumerate(ways):
                if rows:
                    return (not is_whole, way), rows
        return None


def _describe(offers: list[tuple[int, dict[str, Any]]], doubt: str | None) -> Description:
    """The catalogue that lies nearer to the file wins."""
    if not offers:
        return Description(note=doubt or NO_ROW)
    nearest: dict[str, tuple[int, Any]] = {}
    disputed = set()
    for depth, values in sorted(offers, key=lambda offer: -offer[0]):
        for key, value in values.items():
            first_depth, first = nearest.setdefault(key, (depth, value))
            if first_depth == depth and first != value:
                disputed.add(key)
    if disputed:
        doubt = f"Two catalogues disagree on {', '.join(sorted(disputed))}, which it did not get."
    metadata = {key: value for key, (_, value) in nearest.items() if key not in disputed}
    return Description(metadata, doubt, has_row=True)


def _path(name: str) -> str:
    """macOS spells accents apart from their letters, and Windows turns slashes."""
    return unicodedata.normalize("NFC", name).strip().replace("\\", "/").removeprefix("./")


def _endings(path: str) -> Iterator[str]:
    """Longest first."""
    yield path
    yield from (path[slash.end() :] for slash in re.finditer("/", path))


def _folders_above(path: str) -> list[str]:
    """Nearest first, each with its slash."""
    return ["", *(path[: slash.end()] for slash in re.finditer("/", path))][::-1]
