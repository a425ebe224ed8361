"""The worker that a server starts for itself. `workers.process` describes their two pipes."""

import logging
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from app.settings import WORKER_COMMAND, Settings

RESTART_AFTER_S = 0.5
LONGEST_PAUSE_S = 15  # for one that never gets as far as being ready

log = logging.getLogger(__name__)


class OwnWorker:
    """It starts loading at once, and goes on when it is first woken."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process = self._spawn()

    def wake(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # it is dead, and its successor looks for itself
            self._process.stdin.write(b"\n")

    def keep_running(self, on_ready: Callable[[], None], on_end: Callable[[], None]) -> None:
        """Never returns."""
        pause_s = RESTART_AFTER_S
        while True:
            assert self._process.stdout is not None
            self.wake()
            while self._process.stdout.read(4096):
                pause_s = RESTART_AFTER_S
                on_ready()
            log.warning("The worker ended with code %s, and is restarted", self._process.wait())
            on_end()
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
            self._process = self._spawn()

    def _spawn(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [*WORKER_COMMAND, "--attached"],
            env=self._settings.child_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,  # Ctrl-C is for the server; the worker follows it out
        )
        assert process.stdin is not None
        os.set_blocking(process.stdin.fileno(), False)
        return process
