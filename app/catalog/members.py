"""One file of a batch, whether it came loose or in a zip."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from app import limits
from app.catalog import zips
from app.errors import TooLarge, UnreadableImage
from app.signatures import HEAD_BYTES

IN_MEMORY_BYTES = 16 * limits.MB
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


class Member(NamedTuple):
    name: str
    size: int
    opener: Callable[[], AbstractContextManager[Any]]
    archive_path: str = ""
    note: str | None = None
    fault: str | None = None  # why it cannot be read

    @property
    def is_system_file(self) -> bool:
        return zips.is_system_file(self.name)

    def head(self) -> bytes:
        """Empty if it cannot be read."""
        with suppress(UnreadableImage), self._open(limits.MAX_UNZIPPED_BYTES) as file:
            return file.read(HEAD_BYTES)
        return b""

    def read(self, limit: int) -> bytes:
        with self._open(limit) as file:
            return file.read(self.size)

    @contextmanager
    def extracted(self) -> Iterator[bytes | Path]:
        if self.size <= IN_MEMORY_BYTES:
            yield self.read(IN_MEMORY_BYTES)
            return
        with tempfile.NamedTemporaryFile() as copy:
            with self._open(limits.MAX_BATCH_BYTES) as file:
                shutil.copyfileobj(file, copy, limits.MB)
            copy.flush()
            yield Path(copy.name)

    def _open(self, limit: int) -> AbstractContextManager[Any]:
        if self.fault:
            raise UnreadableImage(self.fault)
        if self.size > limit:
            raise TooLarge(f"The file is larger than {limit // limits.MB:,} MB.")
        return self.opener()


def members_of(archive: zips.Archive, name: str, number: int) -> list[Member]:
    """`number` tells two zips of one name apart."""
    return [
        Member(
            f.name, f.info.file_size, partial(archive.open, f), f"{name} {number}", f.note, f.fault
        )
        for f in archive.files
    ]


def may_be_table(name: str, head: Callable[[], bytes]) -> bool:
    """For a file among images. Text beside scans is mostly prose, which has no tab in line 1."""
    suffix = PurePosixPath(name).suffix.lower()
    return suffix in TABLE_SUFFIXES or (suffix == ".txt" and b"\t" in head().partition(b"\n")[0])
