"""A file in the hands of the drawing processes, under its limits."""

from typing import Any

from app.drawing import processes
from app.errors import TooLarge
from app.imaging.memory import LIGHT_BYTES, USABLE_BYTES, budget
from app.limits import MB

MAX_DRAWING_BYTES = min(1536 * MB, USABLE_BYTES // 2)


class Drawn:
    def __init__(self, subject: object, what: str, seconds: int) -> None:
        self._subject = subject
        self._what = what
        self._seconds = seconds
        self._is_heavy = False

    def call(self, method: str, *arguments: object) -> Any:
        """No header says what drawing will take. So it starts with little, and again with more."""
        if not self._is_heavy:
            try:
                return self._call_within(min(LIGHT_BYTES, MAX_DRAWING_BYTES), method, arguments)
            except processes.OutOfMemory:
                self._is_heavy = True
        try:
            return self._call_within(MAX_DRAWING_BYTES, method, arguments)
        except processes.OutOfMemory:
            raise TooLarge(
                f"{self._what} takes more than {MAX_DRAWING_BYTES // MB:,} MB of memory to draw."
            ) from None

    def close(self) -> None:
        processes.forget(self._subject)

    def _call_within(self, nbytes: int, method: str, arguments: tuple) -> Any:
        try:
            with budget.lease(nbytes):
                return processes.call(
                    self._subject, method, *arguments, seconds=self._seconds, memory_bytes=nbytes
                )
        except processes.OutOfTime:
            raise TooLarge(
                f"{self._what} takes more than {self._seconds} seconds to draw."
            ) from None
