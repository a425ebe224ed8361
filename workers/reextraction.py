"""Reading the originals again, after an upgrade has changed the extractor."""

from app.catalog.images import Prepared, get_image, open_original, read_shapes
from app.catalog.models import Problem, ReextractionResult
from app.catalog.reading import Progress
from app.errors import NotFound
from app.storage import collections, images
from app.storage.revision import Revision, revise
from workers.run import Run

Outcome = Prepared | ReextractionResult


def reextract(run: Run) -> None:
    catalog, ids = run.catalog, run.task["ids"]

    def read(position: int, progress: Progress) -> Outcome:
        try:
            image = get_image(catalog, run.job.collection, ids[position])
        except NotFound:
            return ReextractionResult(id=ids[position], status="superseded")
        with open_original(catalog, image) as document:
            return read_shapes(document, image, progress)

    def fail(position: int, cause: Problem) -> Outcome:
        return ReextractionResult(id=ids[position], status="failed", error=cause)

    def commit(group: list[Outcome]) -> None:
        with catalog.database.write() as connection:
            with revise(connection, run.collection(connection, lock=True)) as revision:
                results = [_store(revision, o) if isinstance(o, Prepared) else o for o in group]
            run.record(connection, results)

    run.summary = {"total": len(ids), "read": 0, "failed": 0} | run.summary
    run.process(len(ids), read, fail, commit)
    collection = run.current_collection()
    catalog.snapshots.drop_outdated(collection)
    if run.summary["read"]:  # its background and snapshot are the old extractor's too
        with catalog.database.write() as connection:
            collections.ask_for_repair(connection, collection.key)


def _store(revision: Revision, prepared: Prepared) -> ReextractionResult:
    read = prepared.row
    with prepared.spool:
        now = images.by_id(revision.connection, revision.collection.key, read.id)
        if now is None or now.file != read.file:
            return ReextractionResult(id=read.id, status="superseded")
        new = read._replace(name=now.name, metadata=now.metadata, corrections=now.corrections)
        revision.replace(now, new, prepared.shape_blobs())
    return ReextractionResult(id=read.id, status="read")
