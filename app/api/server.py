"""Everything on one machine: migrate, serve, and keep a worker running."""

import gc
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn

from app.api.application import create_app
from app.api.context import Context
from app.api.own_worker import OwnWorker
from app.catalog.catalog import Catalog
from app.catalog.warming import warm_up
from app.errors import DiskFull
from app.settings import Settings
from app.storage.folder import announce
from app.storage.uploads import discard_unrecorded

FINISH_REQUESTS_WITHIN_S = 20
LATE_UPLOAD_S = 60  # a busy S3 may store a file well after its sender has died

log = logging.getLogger(__name__)


def serve(
    settings: Settings,
    listener: socket.socket,
    worker: OwnWorker | None,
    on_listening: Callable[[str], None],
    seat: int = 0,
) -> None:
    """The caller holds the folder. Ends at SIGINT or SIGTERM, once requests are answered.

    Of several processes, each has a `seat`, and the first one announces the address.
    """
    catalog = Catalog(settings, seat)
    catalog.database.migrate()
    notes, is_local = catalog.uploads.cut_off(), catalog.files.root is not None
    _sweep(catalog, notes, is_last_look=is_local)
    if not is_local:
        later = threading.Timer(LATE_UPLOAD_S, _sweep, [catalog, notes, True])
        later.daemon = True
        later.start()
    context = Context(catalog)
    config = uvicorn.Config(
        create_app(context),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than clients keep one, so none is closed under them
        timeout_graceful_shutdown=FINISH_REQUESTS_WITHIN_S,
    )
    threading.Thread(target=_start_up, args=[context, worker], daemon=True).start()
    with ExitStack() as announcement:
        if not seat:
            announcement.enter_context(announce(settings.data, url := _url_of(listener)))
            on_listening(url)
        uvicorn.Server(config).run([listener])


def _sweep(catalog: Catalog, notes: list[Path], is_last_look: bool) -> None:
    try:
        discard_unrecorded(catalog.database, notes, is_last_look)
    except Exception as error:  # searching and deleting matter more, above all on a full disk
        log.warning("The files of cut-off uploads are left until the next start: %s", error)


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _start_up(context: Context, worker: OwnWorker | None) -> None:
    try:
        warm_up()
    except Exception:
        log.exception("The server cannot start")
        os._exit(2)  # or it would stay up, and never be ready
    with suppress(DiskFull, OSError):  # or the first upload would wait while it is written
        context.catalog.reserve.require()
    gc.freeze()  # or each full collection would walk the libraries, in the middle of a request
    if worker is None:
        context.ready.set()
    else:
        context.catalog.wake_worker = worker.wake
        context.starting = "Starting the worker."
        worker.keep_running(context.ready.set, on_end=lambda: _note_lost_worker(context))


def _note_lost_worker(context: Context) -> None:
    if context.catalog.reserve.release_if_full():
        context.ready.set()  # or a balancer would keep away the requests that make room
    context.starting = "The server's worker cannot start. The log has the cause."
