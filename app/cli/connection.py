"""Finds a command its server: at a URL, running on the data folder, or started for the occasion."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple
lazy import fcntl  # so that --help and --url work on Windows

from app.cli.client import Client
from app.cli.output import waiting
from app.cli.serve import read_settings
from app.errors import InvalidRequest, NotFound, ShapeseekError
lazy from app.storage.folder import server_url

POLL_S = 0.02


class Connection(NamedTuple):
    client: Client
    is_temporary: bool  # the server stops with this command


@contextmanager
def connect(
    data: Path | None,
    url: str | None,
    key: str | None,
    without_folder: Literal["fail", "create", "borrow"] = "fail",
) -> Iterator[Connection]:
    if data and url:
        raise InvalidRequest("Give --data or --url, not both.")
    exit_on_signals()
    with ExitStack() as stack:
        is_temporary = False
        if data or not (url := url or os.environ.get("SHAPESEEK_URL")):
            folder = read_settings(data=data).data
            if without_folder == "create":
                folder.mkdir(parents=True, exist_ok=True)
            elif without_folder == "borrow" and not folder.exists():
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            elif not folder.is_dir():
                raise NotFound(f"There is no data folder {folder}. Give --data or --url.")
            url, is_temporary = stack.enter_context(_shared_server(folder))
        assert url
        yield Connection(stack.enter_context(closing(Client(url, key))), is_temporary)


def exit_on_signals() -> None:
    """So that jobs are cancelled and a server that was started is stopped."""
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has none
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))


@contextmanager
def _shared_server(folder: Path) -> Iterator[tuple[str, bool]]:
    """Commands that overlap share one server, and the one that started it waits for the rest."""
    with (folder / "commands.lock").open("a") as users, ExitStack() as stack:
        fcntl.flock(users, fcntl.LOCK_SH)
        with (folder / "starting.lock").open("a") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            running = server_url(folder)
            url = running or stack.enter_context(temporary_server(folder))
        if not running:
            stack.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield url, not running


@contextmanager
def temporary_server(folder: Path, port: int = 0) -> Iterator[str]:
    command = [sys.executable, "-P", "-m", "app", "serve", f"--data={folder}", "--worker"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [*command, "--host=127.0.0.1", f"--port={port}"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # it must outlive Ctrl-C, to hear that its job is cancelled
        ) as server,
    ):
        try:
            with waiting("Starting. The first time, compiling takes about a minute."):
                while not (url := server_url(folder)):
                    if server.poll() is not None:
                        log.seek(0)
                        last_line = log.read().strip().rpartition("\n")[2]
                        raise ShapeseekError(last_line.removeprefix("Error: "))
                    time.sleep(POLL_S)
            yield url
        finally:
            server.terminate()
