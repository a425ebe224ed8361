"""A worker process. It queues the jobs that it finds in the records, and keeps collections up.

A server that starts its own worker is attached to it by two pipes. A line on standard input means
"look for work", and its end means that the server is gone. The worker answers once, when ready.
"""

import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
import time

from app.catalog.catalog import Catalog
from app.catalog.upkeep import keep_up, start_reextractions
from app.catalog.warming import warm_up
from app.logs import start_logging
from app.settings import Settings
from app.storage import heartbeats, jobs
from app.storage.folder import hold_worker_seat
from workers.workflow import Workflows

POLL_S = 1
SHORT_POLL_S = 0.02  # lets another process take its turn to write
KEEP_JOBS_S = 30 * 24 * 3600
CHORES_EVERY_S = 3600
NICENESS = 5  # searches come first

log = logging.getLogger(__name__)


def main(attached: bool) -> None:
    faulthandler.enable()
    # Every job survives a kill, so there is nothing to wind down.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    settings, wake = Settings(), threading.Event()
    start_logging(settings.log_level)
    if attached:
        threading.Thread(target=_listen_to_server, args=[wake], daemon=True).start()
    with hold_worker_seat(settings.data, is_only_one=not settings.database_url) as worker_id:
        catalog = Catalog(settings)
        warm_up()
        if attached:
            wake.wait()  # until the server has migrated the database
        else:
            catalog.database.migrate()
        os.nice(NICENESS)
        with heartbeats.beating(catalog.database, "worker", worker_id, settings.worker_timeout_s):
            worker = Worker(catalog, worker_id, wake)
            gc.freeze()
            print("The worker is ready.", flush=True)
            worker.run()


def _listen_to_server(wake: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 4096):
        wake.set()
    os._exit(0)


class Worker:
    def __init__(self, catalog: Catalog, worker_id: str, wake: threading.Event) -> None:
        self.catalog = catalog
        self.id = worker_id
        self._wake = wake
        self._handed_over: set[str] = set()
        self._did_chores_at = 0.0
        self._workflows = Workflows(catalog, worker_id, on_end=wake.set)

    def run(self) -> None:
        while True:
            self._wake.clear()
            try:
                has_more = self.tick()
            except Exception:  # such as a database that is restarting, or a full disk
                log.exception("The worker's round failed, and will be tried again")
                has_more = False
            self._wake.wait(SHORT_POLL_S if has_more else POLL_S)

    def tick(self) -> bool:
        """Whether there is more to do at once."""
        if time.time() - self._did_chores_at > CHORES_EVERY_S:
            self._did_chores_at = time.time()
            start_reextractions(self.catalog)
            with self.catalog.database.write() as connection:
                old = jobs.forget_ended_before(connection, time.time() - KEEP_JOBS_S)
            self._workflows.forget(old)
        self._take_over_from_the_dead()
        try:
            return keep_up(self.catalog)
        finally:  # upkeep that keeps failing must not hold up jobs
            self._hand_over_jobs()

    def _take_over_from_the_dead(self) -> None:
        """DBOS by itself leaves a job to the worker that began it, even one that never returns."""
        with self.catalog.database.read() as connection:
            silent = [holder for holder in heartbeats.expired(connection) if holder != self.id]
        for holder in silent:
            if moved := self._workflows.take_over_from(holder):
                log.warning("The worker %s is silent. %d of its jobs move on", holder, moved)
            with self.catalog.database.write() as connection:
                heartbeats.forget_if_expired(connection, holder)

    def _hand_over_jobs(self) -> None:
        with self.catalog.database.read() as connection:
            active = jobs.active(connection)
        for job in active:
            if job.id not in self._handed_over:
                self._workflows.enqueue(job)
        if self._handed_over and not active:
            self.catalog.corpora.release_memory()  # the server holds the same indexes
        self._handed_over = {job.id for job in active}
        self._workflows.wake(active)
