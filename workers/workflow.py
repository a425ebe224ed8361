"""A job as a DBOS workflow. DBOS queues it, retries what is held up, and resumes it after a crash.

How far a job has come is no checkpoint of DBOS's. It is the number of its results, which are
committed with the work that they report, and so hold in a backup and when the queue is lost.
"""

import sys
from collections.abc import Callable, Iterable

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

from app.catalog.catalog import Catalog
from app.storage.database import database_url
from app.storage.jobs import JobRow
from workers.kinds import clear_up, run_job

QUEUE_FILE = "queue.db"
VERSION = "2"  # of the workflow's steps. An unfinished job is queued anew under each
LIBRARY_POLL_S = 30  # DBOS is woken whenever there is work, so its own polls can be rare
LONGEST_PAUSE_S = 15
# Jobs at once in a worker: in all, and of one API key, which thus never takes every place.
# A long import must not hold up a rebuild, nor one that waits for room a deletion.
QUEUE_PLACES = {"upkeep": (1, 1), "deleting": (2, 1), "working": (4, 2)}
QUEUE_OF_KIND = {"rebuild": "upkeep", "snapshot": "upkeep", "deletion": "deleting"}


class HeldUp(Exception):
    pass


class Workflows:
    def __init__(self, catalog: Catalog, worker_id: str, on_end: Callable[[], None]) -> None:
        url = database_url(catalog.settings, sqlite_file=QUEUE_FILE)
        DBOS(
            config={
                "name": "shapeseek",
                "system_database_url": url.render_as_string(hide_password=False),
                "executor_id": worker_id,
                "application_version": VERSION,
                "log_level": "WARNING",
                "notification_listener_polling_interval_sec": LIBRARY_POLL_S,
            }
        )
        DBOS.logger.handlers.clear()  # it speaks through our log
        DBOS.logger.propagate = True
        until_it_succeeds = DBOS.step(
            retries_allowed=True, max_attempts=sys.maxsize, max_interval_seconds=LONGEST_PAUSE_S
        )

        @until_it_succeeds
        def work(job_id: str) -> None:
            assert DBOS.step_status is not None
            # Not the cause itself: DBOS keeps each failure, and with it all that its frames hold.
            if cause := run_job(catalog, job_id, is_retry=bool(DBOS.step_status.current_attempt)):
                raise HeldUp(f"Job {job_id}: {cause}")

        @until_it_succeeds
        def tidy(job_id: str) -> None:
            clear_up(catalog, job_id)

        # DBOS would count every death of a worker, where only those with no result between matter.
        @DBOS.workflow(name="job", max_recovery_attempts=None)
        def workflow(job_id: str) -> None:
            work(job_id)
            tidy(job_id)
            on_end()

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
                name,
                worker_concurrency=in_all,
                partition_worker_concurrency=of_one_key,
                polling_interval_sec=LIBRARY_POLL_S,
            )
            for name, (in_all, of_one_key) in QUEUE_PLACES.items()
        }

    def enqueue(self, job: JobRow) -> None:
        """Once, however many workers see the job, and behind those that were asked for earlier.

        DBOS would go by its own clock, which counts whole seconds on SQLite before 3.42.
        """
        with (
            SetWorkflowID(_workflow_id(job.id)),
            SetEnqueueOptions(queue_partition_key=job.started_by or "keyless", priority=job.key),
        ):
            self._queues[_queue_of(job)].enqueue(self._workflow, job.id)

    def wake(self, active: Iterable[JobRow]) -> None:
        for name in set(map(_queue_of, active)):
            DBOS.wake_queue(name)

    def take_over_from(self, worker_id: str) -> int:
        """How many jobs move. Other workers may do the same, to no effect."""
        return len(DBOS.recover_workflows([worker_id]))

    def forget(self, job_ids: Iterable[str]) -> None:
        DBOS.delete_workflows(list(map(_workflow_id, job_ids)))


def _workflow_id(job_id: str) -> str:
    return f"{job_id}.{VERSION}"


def _queue_of(job: JobRow) -> str:
    return QUEUE_OF_KIND.get(job.kind, "working")
