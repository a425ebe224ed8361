"""The files that a command was given: finding them, naming them, and sending them in batches."""

import io
import mimetypes
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZipFile, ZipInfo

from app import limits
from app.catalog.members import TABLE_SUFFIXES, may_be_table
from app.catalog.zips import SIGNATURES, Archive
from app.cli.client import Client, Json, Task
from app.cli.output import progress_bar
from app.errors import ShapeseekError, TooLarge, UnreadableImage
from app.signatures import format_of, head_of
from app.storage import SERVER_LOCK

BATCH_FILES = 1000
BATCH_BYTES = 32 * limits.MB
COST_OF_A_FILE_IN_BYTES = 100_000  # for the progress bar: tiny files take time too


class File(NamedTuple):
    path: Path
    name: str
    size: int
    is_zip: bool

    @property
    def travels_alone(self) -> bool:
        return self.is_zip or self.size > BATCH_BYTES


class Selection:
    """Files that were named are always tried. In folders, what is plainly no image is skipped."""

    def __init__(
        self, paths: Sequence[Path], name_of: Callable[[Path], Path], with_tables: bool = False
    ) -> None:
        self._with_tables = with_tables
        self.files: list[File] = []
        self.left_out: list[Json] = []  # in the form of a job's results
        for path in paths:
            self._visit(path, name_of(path), was_named=True)

    def _visit(self, path: Path, name: Path, was_named: bool = False) -> None:
        text = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
        try:
            if not was_named and (reason := _reason_to_skip(path, self._with_tables)):
                self.left_out.append(_result(text, "skipped", UnreadableImage(reason)))
            elif path.is_dir():
                for child in sorted(path.iterdir()):
                    self._visit(child, name / child.name)
            elif (size := path.stat().st_size) > limits.MAX_BATCH_BYTES:
                raise TooLarge(f"It is larger than {limits.MAX_BATCH_BYTES // limits.MB:,} MB.")
            elif not path.is_file():
                raise UnreadableImage("It is a pipe or a device. Save it as a file first.")
            else:
                is_zip = (
                    head_of(path).startswith(SIGNATURES)
                    and path.suffix.lower() not in TABLE_SUFFIXES
                )
                if is_zip:  # the server would refuse it, and with it the rest of the command
                    with path.open("rb") as content:
                        Archive(content, None)
                self.files.append(File(path, text, size, is_zip))
        except (OSError, ShapeseekError) as error:
            self.left_out.append(_result(text, "failed", error))

    def send(
        self,
        client: Client,
        title: str,
        start: Callable[[Json], Json],
        more_fields: Callable[[list[File]], Json] = lambda _: {},
    ) -> Iterator[Json]:
        """A result for each file. `start` takes a batch's multipart fields."""

        def start_batch(batch: list[File]) -> Json:
            with self._packed(batch) as upload:
                return start({"files": upload} | more_fields(batch))

        tasks = [
            Task(partial(start_batch, batch), sum(f.size + COST_OF_A_FILE_IN_BYTES for f in batch))
            for batch in _batches(self.files)
        ]
        with progress_bar(title, sum(task.weight for task in tasks)) as report:
            for job in client.run_jobs(tasks, report):
                yield from client.results(job)
        yield from self.left_out

    @contextmanager
    def _packed(self, batch: list[File]) -> Iterator[tuple[str, IO[bytes]]]:
        """One zip is far quicker to parse than a thousand multipart fields."""
        if batch[0].travels_alone:
            with batch[0].path.open("rb") as content:
                yield batch[0].name, content
            return
        packed = io.BytesIO()
        with ZipFile(packed, "w") as archive:
            for file in batch:
                try:
                    archive.writestr(ZipInfo(file.name), file.path.read_bytes())
                except OSError as error:  # it has gone since the folder was read
                    self.left_out.append(_result(file.name, "failed", error))
        yield "batch.zip", packed


def _reason_to_skip(path: Path, with_tables: bool) -> str | None:
    if path.name.startswith((".", "~$")):
        return "Hidden."
    if path.is_dir():
        if path.is_symlink():
            return "A link to a folder. Name it to have it read."
        return "A Shapeseek data folder." if (path / SERVER_LOCK).exists() else None
    if path.suffix.lower() == ".zip":
        return "A zip. Name it to have it unpacked."
    # What claims to be an image must be read or else fail aloud.
    if (mimetypes.guess_type(path)[0] or "").startswith(("image/", "application/pdf")):
        return None
    head = head_of(path) if path.is_file() else b""
    if with_tables and path.is_file() and may_be_table(path.name, lambda: head):
        return None
    kind = format_of(head)
    return "Not an image." if kind is None or (kind == "SVG" and b"<svg" not in head) else None


def _batches(files: Sequence[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    size = 0
    for file in files:
        size += file.size
        is_full = len(batch) == BATCH_FILES or size > BATCH_BYTES
        if batch and (is_full or file.travels_alone or batch[0].travels_alone):
            yield batch
            batch, size = [], file.size
        batch.append(file)
    if batch:
        yield batch


def _result(name: str, status: str, error: OSError | ShapeseekError) -> Json:
    detail = f"{error.strerror}." if isinstance(error, OSError) else str(error)
    return {"name": name, "status": status, "error": {"detail": detail}}
