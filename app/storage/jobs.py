"""The records of jobs. They are the truth: a worker finds its work here, and reports here."""

import time
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.errors import NotFound
from app.storage.files import discard
from app.storage.schema import job_parameters, job_results, jobs


class JobRow(NamedTuple):
    key: int
    id: str
    kind: str
    collection: str
    source: str | None
    state: str
    progress: float
    result_count: int
    fruitless_starts: int
    created_at: float
    finished_at: float | None
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    given: dict[str, Any] | None
    started_by: str | None
    held_up: str | None


_ROWS = select(*jobs.c[JobRow._fields])
_ACTIVE = jobs.c.state.in_(["queued", "running"])


def create(
    connection: Connection,
    kind: str,
    collection: str,
    parameters: dict[str, Any],
    files: Sequence[str] = (),
    source: str | None = None,
    given: dict[str, Any] | None = None,
    started_by: str | None = None,
    input_bytes: int = 0,
) -> JobRow:
    job_id = uuid.uuid4().hex
    connection.execute(
        insert(jobs).values(
            id=job_id,
            kind=kind,
            collection=collection,
            source=source,
            created_at=time.time(),
            files=list(files),
            given=given,
            started_by=started_by,
            input_bytes=input_bytes,
        )
    )
    job = get(connection, job_id)
    connection.execute(insert(job_parameters), {"job_key": job.key, "parameters": parameters})
    return job


def get(connection: Connection, job_id: str) -> JobRow:
    row = connection.execute(_ROWS.where(jobs.c.id == job_id)).first()
    if row is None:
        raise NotFound(f"There is no job {job_id!r}.")
    return JobRow(*row)


def parameters(connection: Connection, key: int) -> dict[str, Any]:
    statement = select(job_parameters.c.parameters).where(job_parameters.c.job_key == key)
    return connection.execute(statement).scalar_one()


def is_input(connection: Connection, file: str) -> bool:
    return any(file in files for files in connection.scalars(select(jobs.c.files).where(_ACTIVE)))


def active(connection: Connection) -> list[JobRow]:
    return [JobRow(*row) for row in connection.execute(_ROWS.where(_ACTIVE).order_by(jobs.c.key))]


def listing(
    connection: Connection,
    limit: int,
    before: int | None,
    collection: str | None,
    visible: Sequence[str] | None,
) -> list[JobRow]:
    """Newest first, without the snapshots that upkeep takes by itself."""
    statement = _ROWS.where(jobs.c.kind != "snapshot").order_by(jobs.c.key.desc()).limit(limit)
    if before is not None:
        statement = statement.where(jobs.c.key < before)
    if collection is not None:
        statement = statement.where(jobs.c.collection == collection)
    if visible is not None:
        source = func.coalesce(jobs.c.source, jobs.c.collection)
        statement = statement.where(jobs.c.collection.in_(visible), source.in_(visible))
    return [JobRow(*row) for row in connection.execute(statement)]


def _update_active(connection: Connection, which: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(update(jobs).where(which, _ACTIVE).values(values)).rowcount > 0


def start(connection: Connection, job_id: str, is_retry: bool) -> bool:
    """False if the job has ended, as when it was cancelled. So with the others."""
    starts = jobs.c.fruitless_starts + (0 if is_retry else 1)  # no worker died before a retry
    running = {"state": "running", "fruitless_starts": starts, "held_up": None}
    return _update_active(connection, jobs.c.id == job_id, **running)


def hold_up(connection: Connection, job_id: str, cause: str) -> None:
    _update_active(connection, jobs.c.id == job_id, held_up=cause)


def set_progress(connection: Connection, key: int, progress: float) -> bool:
    return _update_active(connection, jobs.c.key == key, progress=progress)


def add_results(
    connection: Connection, key: int, position: int, results: Sequence[str], summary: dict[str, Any]
) -> bool:
    """Also False if the job does not stand at `position`: another worker has taken it over."""
    ours = (jobs.c.key == key) & (jobs.c.result_count == position)
    counts = {
        "result_count": position + len(results),
        "result_bytes": jobs.c.result_bytes + sum(map(len, results)),
    }
    if not _update_active(connection, ours, **counts, result=summary, fruitless_starts=0):
        return False
    rows = [{"position": at, "json": result} for at, result in enumerate(results, position)]
    if rows:
        connection.execute(insert(job_results).values(job_key=key), rows)
    return True


def end(connection: Connection, key: int, state: str, **values: Any) -> None:
    """A job that has already ended stays as it is."""
    if _update_active(
        connection, jobs.c.key == key, state=state, finished_at=time.time(), held_up=None, **values
    ):
        connection.execute(delete(job_parameters).where(job_parameters.c.job_key == key))
        staged = connection.execute(select(jobs.c.files).where(jobs.c.key == key)).scalar_one()
        discard(connection, staged)


def results(connection: Connection, key: int, limit: int, position: int) -> list[str]:
    wanted = (job_results.c.job_key == key) & (job_results.c.position >= position)
    statement = select(job_results.c.json).where(wanted).order_by(job_results.c.position)
    return list(connection.scalars(statement.limit(limit)))


def forget_ended_before(connection: Connection, moment: float) -> list[str]:
    old = delete(jobs).where(jobs.c.finished_at < moment)
    return list(connection.scalars(old.returning(jobs.c.id)))
