"""Starting, following and cancelling jobs. `workers` runs them, by their kind."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from pydantic_core import to_json

from app.catalog.batches import Batch, StagedBatch, staging
from app.catalog.catalog import Catalog
from app.catalog.conditions import check_grouping
from app.catalog.models import Given, Job, JobKind, Listing
from app.catalog.parameters import BatchSearchParameters, Deletion
from app.errors import Conflict, InvalidRequest
from app.storage import collections, images, jobs, shares
from app.storage.jobs import JobRow

# The id of the API key behind the request that is being served.
STARTER: ContextVar[str | None] = ContextVar("starter", default=None)


def start_searches(
    catalog: Catalog, collection: str, batch: Batch, parameters: BatchSearchParameters
) -> Job:
    check_grouping(catalog, catalog.collection(collection), parameters.group_by)
    task = {"search": parameters.model_dump()}
    given = parameters.model_dump(exclude_none=True)
    if parameters.source is None:
        with staging(catalog, collection, batch, parameters.zip_encoding) as staged:
            return start(catalog, "searches", collection, task, staged, parameters=given)
    if batch.uploads:
        raise InvalidRequest("Send files or give a `source`, not both.")
    queries = list(_names_by_id(catalog, parameters.source, images.EVERY_IMAGE).items())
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
        selection = images.Selection(deletion.filter, deletion.q, import_id=deletion.import_id)
        ids = list(_names_by_id(catalog, collection, selection))
    else:
        ids = list(dict.fromkeys(deletion.ids))
    if deletion.expected_count not in (None, len(ids)):
        raise Conflict(
            f"That is now {len(ids):,} images, not {deletion.expected_count:,}. None was deleted."
        )
    given = deletion.model_dump(include={"filter", "q", "import_id"}, exclude_none=True)
    return start(catalog, "deletion", collection, {"ids": ids}, parameters=given)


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


def _names_by_id(catalog: Catalog, collection: str, selection: images.Selection) -> dict[str, str]:
    with catalog.database.read() as connection:
        return images.names_by_id(
            connection, collections.get(connection, collection).key, selection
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
    given = Given(
        parameters=dict(parameters or {}),
        file_count=batch["file_count"] if batch else 0,
        first_files=batch["first_files"] if batch else [],
    ).model_dump()
    staged = [batch["file"]] if batch else []
    input_bytes = sum(size for *_, size in batch["uploads"]) if batch else 0
    with catalog.database.write() as connection:
        try:
            shares.admit(connection, catalog.settings, STARTER.get(), input_bytes)
            if kind == "import":
                collections.lock_or_create(connection, collection)
            else:
                collections.get(connection, collection, lock=True)
            # Images that come later are not the job's to delete or replace.
            task = task | {"batch": batch, "last_image_key": images.last_key(connection)}
            job = jobs.create(
                connection,
                kind,
                collection,
                task,
                staged,
                source,
                given,
                STARTER.get(),
                input_bytes,
            )
        except Exception:
            catalog.files.delete(staged)
            raise
    catalog.wake_worker()
    return present(job)
