"""Originals, index snapshots and the input of jobs, in a folder or on S3."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from obstore.exceptions import GenericError
from obstore.store import LocalStore, ObjectStore, from_url
from sqlalchemy import Connection, delete, select

from app.limits import MB
from app.settings import Settings
from app.storage import heartbeats
from app.storage.database import Database, batches, insert_if_missing
from app.storage.schema import discarded_files

FOLDERS = ("originals", "indexes", "inputs")
CHUNK_BYTES = MB // 4
RETRIES: Any = {"max_retries": 6, "retry_timeout": timedelta(seconds=15)}  # a request is waiting
# A download may take any time, so long as bytes keep coming: obstore's default cuts it at 30 s.
# They are set as variables, since `client_options` would discard the others, like AWS_ALLOW_HTTP.
TIMEOUTS = {"AWS_TIMEOUT": "30days", "AWS_READ_TIMEOUT": "60s"}
PARTS_AT_ONCE = 2  # of an upload. Nothing is read while one is sent, so each must be quick


class Files:
    """A key is `folder/name`, chosen by us and never by a user."""

    def __init__(
        self, settings: Settings, before_adding: Callable[[], None] = lambda: None
    ) -> None:
        self._before_adding = before_adding
        place = settings.files_url or str(settings.data)
        is_bucket = place.startswith("s3://")
        self.root = None if is_bucket else Path(place.removeprefix("file://")).resolve()
        self.store: ObjectStore
        if self.root is None:
            for name, value in TIMEOUTS.items():
                os.environ.setdefault(name, value)
            self.store = from_url(place, retry_config=RETRIES)
        else:
            for folder in FOLDERS:
                (self.root / folder).mkdir(parents=True, exist_ok=True)
            _sync(self.root)
            self.store = LocalStore(self.root)

    def put(self, key: str, content: bytes | Path | IO[bytes]) -> None:
        """The file is durable on return."""
        self._before_adding()
        if self.root is None:
            self.store.put(key, content, max_concurrency=PARTS_AT_ONCE)
            return
        # obstore would not sync. Nothing refers to the file yet, so it needs no renaming either.
        path = f"{self.root}/{key}"
        try:
            _write(path, content)
            _sync(path.rpartition("/")[0])
        except OSError:
            self.delete([key])
            raise

    def stream(self, key: str) -> Iterator[bytes]:
        """Raises `FileNotFoundError` before the first byte is asked for."""
        return self._chunks(key, self.store.get(key))

    def _chunks(self, key: str, download: Any) -> Iterator[bytes]:
        """obstore takes up a broken download only in its first seconds; this does at any time."""
        done = 0
        while True:
            started_at = done
            try:
                for chunk in download.stream(min_chunk_size=CHUNK_BYTES):
                    done += len(chunk)
                    yield bytes(chunk)
                return
            except GenericError:
                if done == started_at:
                    raise
            download = self.store.get(key, options={"range": {"offset": done}})

    @contextmanager
    def local_path(self, key: str) -> Iterator[Path]:
        """The file itself or a passing copy, to read. Raises `FileNotFoundError`."""
        if self.root is not None:
            yield (self.root / key).resolve(strict=True)
            return
        with tempfile.NamedTemporaryFile() as copy:
            copy.writelines(self.stream(key))
            copy.flush()
            yield Path(copy.name)

    def keys(self, folder: str) -> list[str]:
        return [entry["path"] for batch in self.store.list(folder) for entry in batch]

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                self.store.delete(key)


def _write(path: str, content: bytes | Path | IO[bytes]) -> None:
    if isinstance(content, Path):
        with content.open("rb") as source:
            return _write(path, source)
    with open(path, "wb") as file:  # noqa: PTH123
        if isinstance(content, bytes):
            file.write(content)
        else:
            shutil.copyfileobj(content, file, MB)
        file.flush()
        _flush_to_disk(file.fileno())


def _sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _flush_to_disk(descriptor)
    finally:
        os.close(descriptor)


def _flush_to_disk(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's own cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):  # network and some other file systems lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def discard(connection: Connection, keys: Sequence[str]) -> None:
    """Have these files deleted if the transaction commits."""
    if keys:
        rows = [{"file": key} for key in keys]
        connection.execute(insert_if_missing(connection, discarded_files), rows)


def delete_discarded(database: Database, files: Files) -> None:
    with database.read() as connection:
        keys = connection.scalars(select(discarded_files.c.file)).all()
        if keys and heartbeats.alive(connection, "backup"):  # it may have yet to copy them
            return
    for batch in batches(keys, 500):
        files.delete(batch)
        with database.write() as connection:
            connection.execute(delete(discarded_files).where(discarded_files.c.file.in_(batch)))
