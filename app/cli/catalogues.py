"""Joining catalogues to the files of `add`. It is done here, once, as they go in many requests."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from app.catalog.describing import Describer
from app.catalog.joining import Catalogue
from app.catalog.members import Member, members_of
from app.catalog.tables import read_tables
from app.catalog.zips import Archive
from app.cli.client import Json
from app.cli.files import File, Selection
from app.errors import InvalidRequest


class Catalogues:
    """Takes the tables out of `selection`, and leaves their results there."""

    def __init__(
        self,
        selection: Selection,
        chosen: Path | None,
        finds_more: bool,
        file_column: str | None,
        zip_encoding: str | None,
    ) -> None:
        tables = read_tables(chosen.read_bytes(), file_column) if chosen else []
        describer = Describer[tuple[File, int, str]](
            map(Catalogue, tables), finds_more and not chosen, file_column
        )
        self._results_in_zips: dict[str, list[Json]] = defaultdict(list)
        to_send = []
        for number, file in enumerate(selection.files):
            result: Json | None = None
            for position, member in enumerate(_members(file, number, zip_encoding)):
                if outcome := describer.take((file, position, member.name), member):
                    status, error = outcome
                    result = {"name": member.name, "status": status}
                    result["error"] = error and {"detail": str(error)}
                    if file.is_zip:
                        self._results_in_zips[member.name].append(result)
            if result and not file.is_zip:
                selection.left_out.append(result)
            else:
                to_send.append(file)
        selection.files = to_send
        descriptions, self.summary = describer.describe()
        self._details: dict[File, Json] = defaultdict(dict)
        for (file, _, name), found in descriptions.items():
            self._details[file][name] = found.details

    def fields(self, batch: Sequence[File]) -> Json:
        details = {name: entry for file in batch for name, entry in self._details[file].items()}
        return {"metadata_json": json.dumps(details).encode()}

    def amended(self, result: Json) -> Json:
        """The server skips a table in a zip, which has been read here."""
        own = self._results_in_zips.get(result["name"]) if result["status"] == "skipped" else None
        return own.pop(0) if own else result


def _members(file: File, number: int, zip_encoding: str | None) -> Iterator[Member]:
    if not file.is_zip:
        yield Member(file.name, file.size, partial(file.path.open, "rb"))
        return
    with suppress(InvalidRequest), file.path.open("rb") as content:  # sending it reports the damage
        yield from members_of(Archive(content, zip_encoding), file.name, number)
