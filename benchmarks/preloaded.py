"""Imported once by the process that `kills` forks its servers and workers from.

A restart then costs a fraction of a second, and still opens the data as a new process does.
"""

import gc
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

from app.parallel import cap_library_threads

cap_library_threads()

import alembic.command  # noqa: E402, F401

from app.api import server  # noqa: E402
from app.catalog.warming import warm_up  # noqa: E402
from app.logs import start_logging  # noqa: E402
from app.settings import Settings  # noqa: E402
from app.storage.folder import hold_folder  # noqa: E402
from workers import process  # noqa: E402


def serve(listener: socket.socket) -> None:
    settings = Settings()
    start_logging(settings.log_level)
    with hold_folder(settings.data):
        server.serve(settings, listener, None, lambda _: None)


def work(ready: socket.socket) -> None:
    sys.stdout = ready.makefile("w")
    process.main(attached=False)


warm_up()
for pool in gc.get_referrers(ThreadPoolExecutor):  # among all objects are lazy imports
    if type(pool) is ThreadPoolExecutor:  # its threads would not survive a fork
        pool.shutdown()
        ThreadPoolExecutor.__init__(pool, pool._max_workers)
gc.freeze()
