"""Keeps the server running. Decoders are native code, and a file that crashes one ends its process.

So the server is the child of a process that decodes nothing. That one holds the listening socket,
where new connections wait while the next child starts. Several children can share it.

uvicorn's own supervisor adds 0.7 s to a start and stop, a third of a command that has no server
running. Its child also serves on when the supervisor is killed, though the folder's lock is gone.
"""

import faulthandler
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.errors import Conflict

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
RESTART_AFTER_S = 0.2

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Conflict(f"Cannot listen on {host}:{port}: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def supervise(serve: Callable[[int], None], listener: socket.socket, count: int) -> int:
    """Runs `serve(seat)` in `count` children, until one ends by itself or all are asked to.

    Gives the exit code. Call it before any thread has started. A child returns from here too.
    """
    lifeline, held_end = os.pipe()
    seats: dict[int, int] = {}  # by process id
    empty, is_stopping, exit_code = list(range(count)), False, 0

    def stop(*_: object) -> None:
        nonlocal is_stopping
        is_stopping = True
        listener.close()  # so that a balancer turns to another replica at once
        for child in seats:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGTERM)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    while True:
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until each knows which it is
        while empty and not is_stopping:
            seat = empty.pop(0)
            if (child := os.fork()) == 0:
                os.close(held_end)
                _serve_as_child(partial(serve, seat), lifeline)
                return 0
            seats[child] = seat
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        if not seats:
            return exit_code
        child, status = os.wait()
        if child not in seats:  # an orphan, which the first process of a container inherits
            continue
        empty.append(seats.pop(child))
        if (code := os.waitstatus_to_exitcode(status)) >= 0:
            exit_code = exit_code or code
            if not is_stopping:
                stop()
        elif not is_stopping:
            log.error("The server died of %s, and is restarted", signal.strsignal(-code))
            time.sleep(RESTART_AFTER_S)


def _serve_as_child(serve: Callable[[], None], lifeline: int) -> None:
    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    faulthandler.enable()  # a crash then says which decoder it was
    # uvicorn takes these over while it serves, and raises them again once it has wound down.
    # Nothing else needs winding down, and a thread that is still compiling must not be waited for.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    serve()
