"""Decodes are admitted by the memory that they will take, so large files take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from app.errors import TooLarge
from app.limits import MB
from app.machine import usable_memory_bytes

USABLE_BYTES = usable_memory_bytes()
DEFAULT_SHARE = 1 / 4  # a server and its worker each have a budget, and indexes besides
LIGHT_BYTES = 256 * MB


class Budget:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._used = 0
        self._changed = threading.Condition()
        self._heavy_turn = threading.Lock()

    @contextmanager
    def lease(self, nbytes: int) -> Iterator[None]:
        """Heavy decodes wait in turn. Light ones pass, in the quarter that no one decode takes."""
        if nbytes > USABLE_BYTES:
            raise TooLarge(
                f"Reading this page takes {nbytes // MB:,} MB of memory, "
                f"and the server has {USABLE_BYTES // MB:,} MB."
            )
        share = min(nbytes, self.capacity * 3 // 4)
        with self._heavy_turn if nbytes > LIGHT_BYTES else nullcontext(), self._changed:
            self._changed.wait_for(lambda: self._used + share <= self.capacity)
            self._used += share
        try:
            yield
        finally:
            with self._changed:
                self._used -= share
                self._changed.notify_all()


budget = Budget(int(USABLE_BYTES * DEFAULT_SHARE))
