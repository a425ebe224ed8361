"""From manifests and collections to stored images. A second run fetches only what is missing."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from app import limits
from app.cli.client import Client, Json
from app.cli.iiif import presentation
from app.cli.iiif.fetching import Fetcher, GivenUp
from app.cli.iiif.presentation import Area, Scan, id_of, text_of, type_of
from app.cli.output import progress_bar
from app.errors import Conflict, InvalidRequest, ShapeseekError, TooLarge, UnreadableImage
from app.iiif_keys import AREA_KEY, CANVAS_KEY, IMAGE_KEY, MANIFEST_KEY
lazy from app.imaging import open_document

FETCHES_AT_ONCE = 2  # a library's image server is shared by everyone
NAME_PART_CHARACTERS = 100
DESCRIPTION_BYTES = limits.MAX_METADATA_BYTES // 2
DESCRIPTION_LABELS = 100


class Book(NamedTuple):
    """A manifest."""

    id: str
    title: str
    description: dict[str, Any]
    scans: list[Scan]


class Harvest:
    def __init__(
        self, client: Client, route: str, metadata: Json, replace: bool, overwrite: bool
    ) -> None:
        """`route` is the collection's, and `metadata` is given to every image."""
        self._client = client
        self._route = route
        self._metadata = metadata
        self._replace = replace
        self._overwrite = overwrite
        self._fetcher = Fetcher()

    def results(self, sources: Sequence[str | Path]) -> Iterator[Json]:
        """One for each image, in the form of an import's, and one for each unreadable document."""
        pool = ThreadPoolExecutor(FETCHES_AT_ONCE)
        try:
            with progress_bar("Fetching") as report:
                yield from self._walk(sources, pool, report)
        except GivenUp as error:
            yield _result("The rest", "failed", error)
        finally:
            self._fetcher.stop()
            pool.shutdown(cancel_futures=True)
            self._fetcher.close()

    def _walk(
        self, sources: Sequence[str | Path], pool: Executor, report: Callable[[float], None]
    ) -> Iterator[Json]:
        waiting: list[str | Path | Json] = [*reversed(sources)]
        seen: set[str] = set()  # collections can share members, and hold each other
        books_done = 0
        while waiting:
            source = waiting.pop()
            name = id_of(source) if isinstance(source, dict) else str(source)
            if name and name in seen:
                continue
            seen.add(name)
            try:
                document = source if isinstance(source, dict) else self._fetcher.document(source)
                if type_of(document) == "collection":
                    members = reversed(presentation.members_of(document))
                    waiting += [m if presentation.is_embedded(m) else id_of(m) for m in members]
                    continue
                book = _read_book(document, name)
            except (ShapeseekError, OSError) as error:
                yield _result(name, "failed", error)
                continue
            for done, result in enumerate(pool.map(partial(self._add_scan, book), book.scans), 1):
                yield result
                report((books_done + done / len(book.scans)) / (books_done + 1 + len(waiting)))
            books_done += 1

    def _add_scan(self, book: Book, scan: Scan) -> Json:
        name = _name_of(book, scan)
        if not scan.addresses:
            return _result(name, "skipped", InvalidRequest("The canvas has no image."))
        route = f"{self._route}/images/{_image_id(book, scan)}"
        stored = self._client.find(route)
        if stored and not self._replace:
            if stored["metadata"].get(IMAGE_KEY, scan.addresses[0]) != scan.addresses[0]:
                changed = Conflict("The canvas now has another image. --replace takes it.")
                return _result(name, "failed", changed)
            return self._complete(route, stored)
        try:
            content = self._fetcher.first_of(scan.addresses)
            ties = _ties_to_canvas(book, scan, content)
        except ShapeseekError as error:
            return _result(name, "failed", error)

        metadata = book.description | {"title": book.title, "label": scan.label} | self._metadata
        if stored:  # with its corrections
            name = stored["name"]
            metadata |= {key: value for key, value in stored["metadata"].items() if key != AREA_KEY}
            metadata |= self._changes_to(stored)
        fields = {"name": (None, name), "metadata": (None, json.dumps(metadata | ties))}
        try:
            image = self._client.send(
                "PUT", route, {}, {"file": ("scan", content), **fields}
            ).json()
        except ShapeseekError as error:
            if error.status not in (TooLarge.status, UnreadableImage.status):
                raise  # a key that may not write, or a full disk, would fail every other too
            return _result(name, "failed", error)
        if not stored:
            return _stored(image, "added")
        return _stored(image, "unchanged" if image["sha256"] == stored["sha256"] else "replaced")

    def _changes_to(self, stored: Json) -> Json:
        """A value that is there already may be a correction."""
        known = stored["metadata"]
        return {
            key: value
            for key, value in self._metadata.items()
            if known.get(key) != value and (self._overwrite or key not in known)
        }

    def _complete(self, route: str, stored: Json) -> Json:
        if not (changes := self._changes_to(stored)):
            return _stored(stored, "unchanged")
        patched = self._client.send("PATCH", route, {}, body={"metadata": changes})
        return _stored(patched.json(), "updated")


def _read_book(manifest: Json, source: str) -> Book:
    if type_of(manifest) != "manifest":
        raise InvalidRequest("It is JSON, but no IIIF manifest or collection of version 2 or 3.")
    description, size = {}, 0
    for label, value in [*presentation.description_of(manifest).items()][:DESCRIPTION_LABELS]:
        if size + (more := len(json.dumps([label, value]))) <= DESCRIPTION_BYTES:
            description[label], size = value, size + more
    manifest_id = id_of(manifest) or source
    title = text_of(manifest.get("label")) or manifest_id
    return Book(manifest_id, title, description, presentation.scans_of(manifest))


def _image_id(book: Book, scan: Scan) -> str:
    """The same in every run. Generators often give the canvases of all manifests the same ids."""
    identity = json.dumps([book.id, scan.canvas, scan.number])
    return f"iiif-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"


def _name_of(book: Book, scan: Scan) -> str:
    """Labels repeat, as "blank" does, so the name also has the canvas's position."""
    title, label = (
        " ".join(text.replace("/", "-").split())[:NAME_PART_CHARACTERS]
        for text in (book.title, scan.label)
    )
    return f"{title}/{scan.position:04} {label}" + f" ({scan.number})" * (scan.number > 1)


def _ties_to_canvas(book: Book, scan: Scan, content: bytes) -> Json:
    ties = {MANIFEST_KEY: book.id, CANVAS_KEY: scan.canvas, IMAGE_KEY: scan.addresses[0]}
    if area := _area_of_file(scan, content):
        ties[AREA_KEY] = ",".join(f"{value:.10g}" for value in area)
    return {key: value for key, value in ties.items() if value}


def _area_of_file(scan: Scan, content: bytes) -> Area | None:
    """Where the whole file would lie on the canvas, even if only a part of it is painted."""
    if scan.area is None or scan.crop is None:
        return scan.area
    with open_document(content) as document:
        size = document.page_sizes[0]
    try:
        x, y, width, height = presentation.parse_xywh(scan.crop, size) or (0, 0, *size)
        across, down = scan.area[2] / width, scan.area[3] / height
    except ValueError, ZeroDivisionError:
        return None
    return scan.area[0] - x * across, scan.area[1] - y * down, size[0] * across, size[1] * down


def _result(name: str, status: str, error: Exception) -> Json:
    return {"name": name, "status": status, "error": {"detail": str(error)}}


def _stored(image: Json, status: str) -> Json:
    return {"name": image["name"], "status": status, "image": image, "error": None}
