"""Adding a library's scans from IIIF. The command line fetches them: the service fetches no URL."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from app.errors import NotFound
from app.signatures import head_of
lazy from app.catalog.parameters import parse_metadata
lazy from app.cli.client import Client, Json
lazy from app.cli.iiif.adding import Harvest

WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


def split_sources(arguments: Sequence[str]) -> tuple[list[str | Path], list[Path]]:
    """The manifests and collections, by URL or file, and apart from them all other paths."""
    documents: list[str | Path] = []
    paths = []
    for argument in arguments:
        if WEB_ADDRESS.match(argument):
            documents.append(argument)
        elif not os.path.exists(argument):  # noqa: PTH110 (a Path takes "" for this folder)
            raise NotFound(f"The path {argument!r} does not exist.")
        elif (path := Path(argument)).is_file() and JSON_OBJECT.match(head_of(path)):
            documents.append(path)
        else:
            paths.append(path)
    return documents, paths


def results(
    client: Client,
    route: str,
    documents: Sequence[str | Path],
    metadata: str | None,
    replace: bool,
    overwrite: bool,
) -> Iterator[Json]:
    """Adds the documents' images to the collection at `route`. Results are as an import's."""
    if documents:
        harvest = Harvest(client, route, parse_metadata(metadata), replace, overwrite)
        yield from harvest.results(documents)
