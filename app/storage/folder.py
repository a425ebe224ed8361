"""The data folder's locks. The system releases them when their holder dies, however it dies."""

import fcntl
import itertools
import logging
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.errors import Conflict
from app.storage import SERVER_LOCK

SERVER_URL = "server.url"

log = logging.getLogger(__name__)


@contextmanager
def hold_folder(data: Path) -> Iterator[None]:
    """Be the folder's one server, or raise `Conflict`."""
    data.mkdir(parents=True, exist_ok=True)
    with (data / SERVER_LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another Shapeseek process is using the data folder {data}.") from None
        _use_scratch(data / "scratch" / "server")
        yield


@contextmanager
def announce(data: Path, url: str) -> Iterator[None]:
    """Tell the command line where this folder is served."""
    (data / SERVER_URL).touch()
    with (data / SERVER_URL).open("r+") as file:  # in place, which a full disk still allows
        file.write(url)
        file.truncate()
        fcntl.flock(file, fcntl.LOCK_EX)  # only while it is locked does it count
        yield


def server_url(data: Path) -> str | None:
    """Where the folder is being served, if it is."""
    try:
        with (data / SERVER_URL).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read() or None
    except FileNotFoundError:
        pass
    return None


@contextmanager
def hold_worker_seat(data: Path, is_only_one: bool) -> Iterator[str]:
    """Take the first free seat, or wait for the only one.

    The seat's id outlives its holder, so a successor resumes its jobs at once.
    """
    data.mkdir(parents=True, exist_ok=True)
    for name in (f"worker-{number}" for number in itertools.count(1)):
        with (data / f"{name}.lock").open("a+") as seat:
            try:
                fcntl.flock(seat, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not is_only_one:
                    continue
                log.warning("SQLite takes one worker, and %s has one. Waiting for it to end", data)
                fcntl.flock(seat, fcntl.LOCK_EX)
            seat.seek(0)
            if not (seat_id := seat.read()):
                print(seat_id := uuid.uuid4().hex, end="", file=seat, flush=True)
            _use_scratch(data / "scratch" / name)
            yield seat_id
            return


def _use_scratch(folder: Path) -> None:
    """The system's temporary folder is often in memory, too small for a scanned book."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(folder.resolve())
