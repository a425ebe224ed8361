"""A worker process. It hands the jobs that it finds in the records to DBOS, which runs them.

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

from dbos import DBOS, SetWorkflowID

from app.catalog.catalog import Catalog
from app.catalog.upkeep import keep_up, start_reextractions
from app.catalog.warming import warm_up
from app.logs import start_logging
from app.settings import Settings
from app.storage import heartbeats, jobs
from app.storage.database import database_url
from app.storage.folder import hold_worker_seat
from workers.kinds import run_job

QUEUE_FILE = "queue.db"
POLL_S = 1
SHORT_POLL_S = 0.02  # lets another process take its turn to write
LIBRARY_POLL_S = 30  # DBOS is woken whenever there is work, so its own polls can be rare
KEEP_JOBS_S = 30 * 24 * 3600
CHORES_EVERY_S = 3600
NICENESS = 5  # searches come first
# Two queues, so that a long import cannot hold up a rebuild.
QUEUE_SLOTS = {"learning": 1, "batches": 2}
LEARNING_KINDS = ("rebuild", "snapshot")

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

        url = database_url(catalog.settings, sqlite_file=QUEUE_FILE)
        DBOS(
            config={
                "name": "shapeseek",
                "system_database_url": url.render_as_string(hide_password=False),
                "executor_id": worker_id,
                "application_version": "1",  # jobs resume only on their own version
                "log_level": "WARNING",
                "notification_listener_polling_interval_sec": LIBRARY_POLL_S,
            }
        )

        logging.getLogger("dbos").handlers.clear()  # it speaks through our log
        logging.getLogger("dbos").propagate = True

        @DBOS.workflow(name="job", max_recovery_attempts=None)  # jobs count their own starts
        def workflow(job_id: str) -> None:
            run_job(catalog, job_id)
            wake.set()

        self._workflow = workflow
        try:
            DBOS.launch()
        except Exception:
            if catalog.database.is_sqlite:  # if it is damaged, the next start fills a new one
                for file in catalog.settings.data.glob(f"{QUEUE_FILE}*"):
                    file.unlink()
            raise
        self._queues = {
            name: DBOS.register_queue(
                name, worker_concurrency=slots, polling_interval_sec=LIBRARY_POLL_S
            )
            for name, slots in QUEUE_SLOTS.items()
        }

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
            DBOS.delete_workflows(old)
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
            if moved := DBOS.recover_workflows([holder]):  # others may do the same, to no effect
                log.warning("The worker %s is silent. %d of its jobs move on", holder, len(moved))
            with self.catalog.database.write() as connection:
                heartbeats.forget_if_expired(connection, holder)

    def _hand_over_jobs(self) -> None:
        with self.catalog.database.read() as connection:
            active = jobs.active(connection)
        for job in active:
            if job.id not in self._handed_over:
                with SetWorkflowID(job.id):  # so a job is queued once, however many workers see it
                    self._queues[_queue_of(job)].enqueue(self._workflow, job.id)
        if self._handed_over and not active:
            self.catalog.corpora.release_memory()  # the server holds the same indexes
        self._handed_over = {job.id for job in active}
        for name in {_queue_of(job) for job in active}:
            DBOS.wake_queue(name)


def _queue_of(job: jobs.JobRow) -> str:
    return "learning" if job.kind in LEARNING_KINDS else "batches"
