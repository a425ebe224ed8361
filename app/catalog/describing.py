"""Finding the catalogues among the files of an import, and what they say of the other files."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from app import limits
from app.catalog.joining import Catalogue, Description, Entry, Join, join
from app.catalog.members import Member, may_be_table
from app.catalog.models import ImportStatus
from app.catalog.tables import NoFileColumn, read_tables
from app.errors import ShapeseekError

ROWS_NAMED_IN_SUMMARY = 1000
NOT_LOOKED_FOR = "A table that was not used, since the metadata comes from elsewhere."


class Describer[Key: Hashable]:
    """Show it every file, each under a key of your choice, and then ask for the descriptions."""

    def __init__(
        self, catalogues: Iterable[Catalogue], finds_more: bool, file_column: str | None
    ) -> None:
        self.catalogues = list(catalogues)
        self._finds_more, self._file_column = finds_more, file_column
        self._entries: dict[Key, Entry] = {}

    def take(self, key: Key, member: Member) -> tuple[ImportStatus, ShapeseekError | None] | None:
        """For a table, the status of its result and why it is not used."""
        if member.is_system_file or member.fault:
            return None
        entry = Entry(member.name, member.archive_path)
        if not may_be_table(member.name, member.head):
            self._entries[key] = entry
            return None
        try:
            if not self._finds_more:
                raise NoFileColumn(NOT_LOOKED_FOR)
            tables = read_tables(member.read(limits.MAX_CSV_BYTES), self._file_column)
        except ShapeseekError as error:
            return "skipped" if isinstance(error, NoFileColumn) else "failed", error
        self.catalogues += [Catalogue(table, entry.place) for table in tables]
        return "catalogue", None

    def describe(
        self, other_names: Sequence[str] = ()
    ) -> tuple[dict[Key, Description], dict[str, Any]]:
        """With a summary. A row may also fit `other_names`, which travel in other requests."""
        if not self.catalogues:
            return {}, {}
        joined = join(self.catalogues, [*self._entries.values(), *map(Entry, other_names)])
        own = joined.descriptions[: len(self._entries)]
        return dict(zip(self._entries, own, strict=True)), summary_of(Join(own, joined.unused_rows))


def summary_of(joined: Join) -> dict[str, Any]:
    """A table that names other files than these must not pass unnoticed."""
    named = joined.unused_rows[:ROWS_NAMED_IN_SUMMARY]
    return {
        "files_without_csv_row": sum(not entry.has_row for entry in joined.descriptions),
        "csv_rows_without_file": len(joined.unused_rows),
        "csv_names_without_file": [name[: limits.MAX_NAME_BYTES] for name in named],
    }
