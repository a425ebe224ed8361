"""Starting, following and cancelling jobs. `workers` runs them, by their kind."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from pydantic_core import to_json

from app.catalog.batches import Batch, StagedBatch, stage
from app.catalog.catalog import Catalog
from app.catalog.conditions import check_grouping
from app.catalog.metadata_csv import read_table
from app.catalog.models import Given, Job, JobKind, Listing
from app.catalog.parameters import BatchSearchParameters, Deletion, ImportParameters, parse_metadata
from app.errors import Conflict, InvalidRequest, Unavailable
from app.limits import MAX_NAME_BYTES, MAX_WAITING_JOBS
from app.storage import collections, images, jobs
from app.storage.attributes import Filter
from app.storage.jobs import JobRow

FILES_NAMED = 3
# The id of the API key behind the request that is being served.
STARTER: ContextVar[str | None] = ContextVar("starter", default=None)


def start_import(
    catalog: Catalog,
    collection: str,
    batch: Batch,
    metadata_csv: bytes | None,
    parameters: ImportParameters,
) -> Job:
    task = {
        "replace": parameters.replace,
        "metadata": parse_metadata(parameters.metadata),
        "folder_key": parameters.folder_key,
        "table": None if metadata_csv is None else read_table(metadata_csv),
    }
    return start(catalog, "import", collection, task, stage(catalog.files, batch))


def start_searches(
    catalog: Catalog, collection: str, batch: Batch, parameters: BatchSearchParameters
) -> Job:
    check_grouping(catalog, catalog.collection(collection), parameters.group_by)
    task = {"search": parameters.model_dump()}
    given = parameters.model_dump(exclude_none=True)
    if parameters.source is None:
        return start(
            catalog, "searches", collection, task, stage(catalog.files, batch), parameters=given
        )
    if batch.uploads:
        raise InvalidRequest("Send files or give a `source`, not both.")
    queries = list(_names_by_id(catalog, parameters.source, None).items())
    return start(
        catalog,
        "searches",
        collection,
        {**task, "queries": queries},
        source=parameters.source,
        parameters=given,
    )


def start_deletion(catalog: Catalog, collection: str, deletion: Deletion) -> Job:
    """A filter means the images that pass it now, whatever is edited while the job waits."""
    if deletion.ids is None:
        ids = list(_names_by_id(catalog, collection, deletion.filter))
    else:
        ids = list(dict.fromkeys(deletion.ids))
    return start(catalog, "deletion", collection, {"ids": ids})


def start_rebuild(catalog: Catalog, collection: str, source: str | None) -> Job:
    if source == collection:
        source = None
    if source is not None and catalog.collection(source).element_count == 0:
        raise Conflict(f"The collection {source!r} has no shapes to learn from.")
    return start(
        catalog,
        "rebuild",
        collection,
        {"source": source},
        source=source,
        parameters={"source": source} if source else None,
    )


def get_job(catalog: Catalog, job_id: str) -> Job:
    with catalog.database.read() as connection:
        return present(jobs.get(connection, job_id))


def cancel_job(catalog: Catalog, job_id: str) -> Job:
    """What it has done stays done, and it does no more. One that has ended is left as it is."""
    with catalog.database.write() as connection:
        jobs.end(connection, jobs.get(connection, job_id).key, "cancelled")
    catalog.delete_discarded_files()
    return get_job(catalog, job_id)


def list_jobs(
    catalog: Catalog,
    limit: int,
    cursor: str | None,
    collection: str | None,
    visible: Sequence[str] | None,
) -> Listing[Job]:
    with catalog.database.read() as connection:
        rows = jobs.listing(
            connection, limit + 1, int(cursor) if cursor else None, collection, visible
        )
    following = str(rows[limit - 1].key) if len(rows) > limit else None
    return Listing[Job](items=[present(row) for row in rows[:limit]], next_cursor=following)


def results_json(catalog: Catalog, job_id: str, limit: int, cursor: str | None) -> bytes:
    """A `Listing[JobResult]`. Its items are stored as JSON, and are not parsed to be sent."""
    position = int(cursor or 0)
    with catalog.database.read() as connection:
        items = jobs.results(connection, jobs.get(connection, job_id).key, limit + 1, position)
    following = to_json(str(position + limit) if len(items) > limit else None)
    return b'{"items":[%b],"next_cursor":%b}' % (",".join(items[:limit]).encode(), following)


def present(row: JobRow) -> Job:
    return Job.model_validate(
        row._asdict() | {"is_own": row.started_by is not None and row.started_by == STARTER.get()}
    )


def _files_given(batch: StagedBatch | None) -> dict[str, Any]:
    names = [upload.name for upload in batch["uploads"]] if batch else []
    return {
        "file_count": len(names),
        "first_files": [name[:MAX_NAME_BYTES] for name in names[:FILES_NAMED]],
    }


def _names_by_id(catalog: Catalog, collection: str, wanted: Filter | None) -> dict[str, str]:
    with catalog.database.read() as connection:
        return images.names_by_id(
            connection, collections.get(connection, collection).key, images.Selection(wanted)
        )


def start(
    catalog: Catalog,
    kind: JobKind,
    collection: str,
    task: dict[str, Any],
    batch: StagedBatch | None = None,
    source: str | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Job:
    """`parameters` are those of the request, which the job shows from then on."""
    given = Given(parameters=dict(parameters or {}), **_files_given(batch)).model_dump()
    staged = [batch["file"]] if batch else []
    with catalog.database.write() as connection:
        try:
            if jobs.active_count(connection) >= MAX_WAITING_JOBS:
                raise Unavailable(f"{MAX_WAITING_JOBS:,} jobs are waiting already.")
            if kind == "import":
                collections.lock_or_create(connection, collection)
            else:
                collections.get(connection, collection, lock=True)
            # Images that come later are not the job's to delete or replace.
            task = task | {"batch": batch, "last_image_key": images.last_key(connection)}
            job = jobs.create(
                connection, kind, collection, task, staged, source, given, STARTER.get()
            )
        except Exception:
            catalog.files.delete(staged)
            raise
    catalog.wake_worker()
    return present(job)
