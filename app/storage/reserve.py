"""Room kept back on the data folder's disk, since deleting needs a little before it frees any.

When the disk runs out, the reserve is given up. Nothing may then be added until there is room to
take it again, so what it freed is left to deletions, to the job queue and to a restart.
"""

import os
import shutil
from pathlib import Path

from app.errors import DiskFull
from app.limits import MB

RESERVE_FILE = "reserve"
RESERVE_BYTES = 32 * MB
LOW_BYTES = 4 * MB  # with less than this free, the disk counts as full


class Reserve:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._file = data / RESERVE_FILE

    def release_if_full(self) -> bool:
        """Whether the disk is full."""
        free = shutil.disk_usage(self._data).free
        if free < LOW_BYTES:
            self._file.unlink(missing_ok=True)
        wanted = RESERVE_BYTES + LOW_BYTES
        return free < wanted and free + self._held_bytes() < wanted

    def require(self) -> None:
        """Call it before adding anything. Raises `DiskFull`."""
        if self.release_if_full():
            raise DiskFull
        while self._held_bytes() < RESERVE_BYTES:
            with self._file.open("ab") as file:
                file.write(os.urandom(MB) * 4)  # zeros take no room where a disk compresses

    def _held_bytes(self) -> int:
        try:
            return self._file.stat().st_size
        except FileNotFoundError:
            return 0
