"""Running a job of any kind from its start, or from wherever a dead worker left it."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from app.catalog.catalog import Catalog
from app.catalog.problems import explain
from app.errors import DiskFull, NotFound, ShapeseekError, Unavailable
from app.storage import jobs, shares
from workers.catalogues import apply_catalogue
from workers.deletions import delete_images
from workers.duplicates import find_duplicates
from workers.imports import import_files, unrecorded_originals
from workers.rebuilds import SAVING_KINDS, delete_unused_snapshots, rebuild, take_snapshot
from workers.reextraction import reextract
from workers.reuses import find_recurring_figures
from workers.run import Run, Stopped
from workers.searches import search_batch

MAX_FRUITLESS_STARTS = 20

KINDS: dict[str, Callable[[Run], None]] = {
    "import": import_files,
    "catalogue": apply_catalogue,
    "deletion": delete_images,
    "searches": search_batch,
    "duplicates": find_duplicates,
    "reuses": find_recurring_figures,
    "rebuild": rebuild,
    "snapshot": take_snapshot,
    "reextraction": reextract,
}

KINDS_THAT_DECODE = ("import", "searches", "reextraction")

# After a crash these take turns with the files that were under way, so none is blamed for another.
_one_suspect = threading.Lock()

log = logging.getLogger(__name__)


def run_job(catalog: Catalog, job_id: str, is_retry: bool) -> str | None:
    """None once the job has ended. Otherwise why it has not, and must be run again."""
    try:
        with suppress(Stopped):
            _attempt(catalog, job_id, is_retry)
        with catalog.database.read() as connection:
            # Whichever of two workers gives way stands by, in case the other dies.
            return None if jobs.get(connection, job_id).finished_at else "Another worker has it."
    except NotFound:  # the queue has outlived the records
        return None
    except Exception as error:
        cause = explain(error).detail
    with suppress(Exception), catalog.database.write() as connection:  # it may be what is away
        jobs.hold_up(connection, job_id, cause)
    return cause


def _attempt(catalog: Catalog, job_id: str, is_retry: bool) -> None:
    with ExitStack() as turn:
        with catalog.database.read() as connection:
            job = jobs.get(connection, job_id)
        if (job.fruitless_starts or job.result_count) and job.kind in KINDS_THAT_DECODE:
            turn.enter_context(_one_suspect)
        with catalog.database.write() as connection:
            if not jobs.start(connection, job_id, is_retry):
                return
            job = jobs.get(connection, job_id)
            run = Run(catalog, job, jobs.parameters(connection, job.key), on_cleared=turn.close)
        _run_to_its_end(run)


def _run_to_its_end(run: Run) -> None:
    catalog, job = run.catalog, run.job
    ending: dict[str, Any]
    try:
        if job.fruitless_starts > MAX_FRUITLESS_STARTS:
            raise ShapeseekError(f"The worker died {MAX_FRUITLESS_STARTS} times during this job.")
        KINDS[job.kind](run)
        ending = {"state": "done", "progress": 1, "result": run.summary}
    except Stopped:
        raise
    except Exception as error:
        cause = explain(error)
        if cause.status in (Unavailable.status, DiskFull.status):  # the job waits
            raise
        ending = {"state": "failed", "error": cause.model_dump()}
    with catalog.database.write() as connection:
        jobs.end(connection, job.key, **ending)


def clear_up(catalog: Catalog, job_id: str) -> None:
    """Only once it has ended: until then, another worker may be about to record these files."""
    try:
        with catalog.database.read() as connection:
            job = jobs.get(connection, job_id)
    except NotFound:
        return
    fields = {"job": job_id, "kind": job.kind, "collection": job.collection}
    log.info("job %s", job.state, extra={"fields": fields})
    if job.kind == "import" and job.state in ("failed", "cancelled"):
        catalog.files.delete(unrecorded_originals(job))
    if job.kind in SAVING_KINDS:
        delete_unused_snapshots(catalog, job.collection)
    if job.started_by:
        with catalog.database.write() as connection:
            shares.forget_results_beyond_share(connection, catalog.settings, job.started_by)
