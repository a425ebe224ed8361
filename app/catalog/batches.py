"""The files of an import or a batch search, kept in the store until a worker reads them.

They are stored as they arrived: one after the other, in a single file.
"""

import io
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any, NamedTuple, TypedDict

from app import limits
from app.catalog import zips
from app.catalog.catalog import Catalog
from app.catalog.members import TABLE_SUFFIXES, Member, members_of
from app.errors import InvalidRequest, TooLarge
from app.storage.attributes import composed
from app.storage.files import Files

FILES_NAMED = 3


class Upload(NamedTuple):
    name: str
    offset: int
    size: int


class Batch(NamedTuple):
    spool: IO[bytes]
    uploads: Sequence[Upload]


class StagedBatch(TypedDict):
    file: str
    uploads: Sequence[Upload]
    zip_encoding: str | None
    file_count: int
    first_files: list[str]


class _Stretch(io.RawIOBase):
    """One upload as a file of its own. Several threads can read one spool through these."""

    def __init__(self, descriptor: int, upload: Upload) -> None:
        self._descriptor = descriptor
        self._upload = upload
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._upload.size)[whence])
        return self._position

    def from_its_start(self) -> AbstractContextManager[_Stretch]:
        self.seek(0)
        return nullcontext(self)

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(0, self._upload.size - self._position)]
        count = os.preadv(self._descriptor, [wanted], self._upload.offset + self._position)
        self._position += count
        return count


@contextmanager
def staging(
    catalog: Catalog, collection: str, batch: Batch, zip_encoding: str | None
) -> Iterator[StagedBatch]:
    """The block records its job. If a kill comes first, the next start deletes the file."""
    if not batch.uploads:
        raise InvalidRequest("Send files or a zip, in the multipart field `files`.")
    batch.spool.fileno()  # a spool that is still in memory moves to disk
    batch.spool.flush()
    members = _members(batch, zip_encoding)
    if len(members) > limits.MAX_ZIP_FILES:
        raise TooLarge(f"Zips can hold at most {limits.MAX_ZIP_FILES:,} files.")
    if sum(member.size for member in members) > limits.MAX_UNZIPPED_BYTES:
        raise TooLarge(f"Zips can unpack to at most {limits.MAX_UNZIPPED_BYTES // limits.MB:,} MB.")
    key = f"inputs/{uuid.uuid4().hex}"
    batch.spool.seek(0)
    with catalog.uploads.noted(collection, key):
        catalog.files.put(key, batch.spool)
        yield {
            "file": key,
            "uploads": batch.uploads,
            "zip_encoding": zip_encoding,
            "file_count": len(members),
            "first_files": [one.name[: limits.MAX_NAME_BYTES] for one in members[:FILES_NAMED]],
        }


@contextmanager
def open_members(files: Files, staged: StagedBatch) -> Iterator[list[Member]]:
    with files.local_path(staged["file"]) as path, path.open("rb") as spool:
        uploads = [Upload(*upload) for upload in staged["uploads"]]
        yield _members(Batch(spool, uploads), staged["zip_encoding"])


def _members(batch: Batch, zip_encoding: str | None) -> list[Member]:
    members = []
    is_alone = len(batch.uploads) == 1
    for number, upload in enumerate(batch.uploads):
        name, stretch = composed(upload.name), _Stretch(batch.spool.fileno(), upload)
        # An office document is a zip too. Among other files it is one bad file, not a batch.
        may_be_batch = name.lower().endswith(".zip") or (
            is_alone and not name.lower().endswith(TABLE_SUFFIXES)
        )
        if not (may_be_batch and stretch.read(4) in zips.SIGNATURES):
            members.append(Member(name, upload.size, stretch.from_its_start))
            continue
        try:
            archive = zips.Archive(io.BufferedReader(stretch), zip_encoding)
        except InvalidRequest as error:
            if is_alone:
                raise InvalidRequest(f"{name}: {error}") from None
            members.append(Member(name, upload.size, stretch.from_its_start, fault=str(error)))
            continue
        members += members_of(archive, name, number)
    return members
