"""The drawing processes of this one, each held to a limit on processor time and on memory.

The system enforces the first. The second is watched from here: where an allocation merely fails,
PDFium leaves the picture out and says nothing.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from app.errors import ShapeseekError, Unavailable
from app.limits import MB
from app.parallel import CORES

WATCH_EVERY_S = 0.02
MAX_IDLE = CORES + 2
MAX_IDLE_BYTES = 128 * MB  # one that has grown larger is replaced

_idle: list[_Process] = []
_lock = threading.Lock()


class OutOfTime(Exception):
    pass


class OutOfMemory(Exception):
    pass


def call(subject: object, method: str, *arguments: object, seconds: int, memory_bytes: int) -> Any:
    """A method of a copy of `subject`, which keeps its state in that process until `forget`."""
    process = _take(subject)
    try:
        answer = process.call(subject, method, arguments, seconds, memory_bytes)
    except BaseException:
        process.end()
        raise
    _put_back(process)
    if isinstance(answer, Exception):
        raise answer
    return answer


def forget(subject: object) -> None:
    with _lock:
        for process in _idle:
            if process.subject is subject:
                process.forget()


def _take(subject: object) -> _Process:
    with _lock:
        _idle.sort(key=lambda process: (process.subject is subject, process.subject is None))
        while _idle:
            if (process := _idle.pop()).resident_bytes():
                return process
            process.end()
    try:
        return _Process()
    except OSError as error:
        raise Unavailable(f"No process could be started to draw this file: {error}.") from error


def _put_back(process: _Process) -> None:
    with _lock:
        if len(_idle) < MAX_IDLE and process.resident_bytes() <= MAX_IDLE_BYTES:
            return _idle.append(process)
    process.end()


class _Process:
    def __init__(self) -> None:
        self.subject: object = None
        self._pipe, theirs = multiprocessing.Pipe()
        paths = [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH")]
        with theirs:
            self._child = psutil.Popen(
                [sys.executable, "-P", "-m", "app.drawing", str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
                stdin=subprocess.PIPE,  # its end tells the child that this process is gone
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def call(
        self, subject: object, method: str, arguments: tuple, seconds: int, memory_bytes: int
    ) -> Any:
        try:
            if subject is not self.subject:
                self._hold(subject)
            self._pipe.send(("call", method, arguments, seconds))
            while not self._pipe.poll(WATCH_EVERY_S):
                if self.resident_bytes() > memory_bytes:
                    raise OutOfMemory
            return self._pipe.recv()
        except EOFError, OSError:
            raise _cause_of_death(self._child.wait()) from None

    def forget(self) -> None:
        with suppress(OSError):
            self._hold(None)

    def _hold(self, subject: object) -> None:
        self.subject = subject
        self._pipe.send(("hold", subject))

    def resident_bytes(self) -> int:
        """0 once it has died."""
        try:
            return self._child.memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def end(self) -> None:
        with self._child, self._pipe, suppress(psutil.NoSuchProcess):
            self._child.kill()


def _cause_of_death(code: int) -> Exception:
    if code == -signal.SIGXCPU:
        return OutOfTime()
    if code == -signal.SIGKILL:  # by the system, when its memory ran out
        return MemoryError()
    if code < 0:
        return ValueError("it crashed the program that draws it")
    return ShapeseekError("The process that draws this file failed. The log has the cause.")
