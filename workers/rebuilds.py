"""Learning a collection's background and saving its indexes. One transaction swaps both in."""

from app import matching
from app.catalog.catalog import Catalog
from app.catalog.upkeep import LEARNING_KINDS, has_job, is_worth_a_snapshot
from app.errors import DiskFull, NotFound
from app.storage import collections, images
from app.storage.collections import CollectionRow
from app.storage.corpus import StoredCorpus
from app.storage.files import discard
from app.storage.snapshots import files_of
from workers.run import Run, Stopped

INDEXING_SHARE_OF_PROGRESS = 0.3
SAVING_KINDS = (*LEARNING_KINDS, "import")  # of job, that may save a snapshot


def rebuild(run: Run) -> None:
    corpus = run.catalog.corpora.open(run.current_collection())
    run.report(INDEXING_SHARE_OF_PROGRESS)
    source = run.task["source"]
    try:
        teacher = run.catalog.corpora.open(run.catalog.collection(source)) if source else corpus
    except NotFound:
        if not run.task.get("automatic"):
            raise
        if run.catalog.corpora.background(corpus.collection)[0]:
            return _publish(run, corpus, None)  # what was learnt from the deleted source stays
        teacher, run.task["source"] = corpus, None  # unless it is lost too
    _publish(run, corpus, _learn(run, teacher))


def take_snapshot(run: Run) -> None:
    _publish(run, run.catalog.corpora.open(run.current_collection()), None)


def index_what_was_imported(run: Run) -> None:
    """Or the first search would wait while the server added every new page to its index."""
    if is_worth_a_snapshot(run.current_collection()):
        take_snapshot(run)


def _learn(run: Run, teacher: StoredCorpus) -> matching.Background:
    if teacher.element_count == 0:
        return matching.builtin_background()
    with run.catalog.database.read() as connection:
        collection = teacher.collection
        pages = images.pages_written(connection, collection.key, 0, collection.revision)

    def progress(share: float) -> None:
        run.report(INDEXING_SHARE_OF_PROGRESS + (1 - INDEXING_SHARE_OF_PROGRESS) * share)

    return matching.learn_background(teacher, pages, progress)


def _publish(run: Run, corpus: StoredCorpus, background: matching.Background | None) -> None:
    catalog, as_of = run.catalog, corpus.collection
    snapshot = catalog.snapshots.save(as_of, corpus.indexes)
    try:
        _swap_in(run, as_of, snapshot, background)
    except NotFound, Stopped, DiskFull:  # after any other failure, the commit may have been made
        catalog.files.delete(files_of(snapshot))
        raise
    catalog.delete_discarded_files()
    catalog.database.erase_log()


def _swap_in(
    run: Run, as_of: CollectionRow, snapshot: str, background: matching.Background | None
) -> None:
    with run.catalog.database.write() as connection:
        latest = collections.get_again(connection, as_of, lock=True)
        version = latest.background_version
        if background is not None:
            version += 1
            source, content = run.task["source"], background.to_bytes()
            collections.set_background(connection, as_of, version, source, content)
        if as_of.revision >= latest.snapshot_revision:
            collections.set_snapshot(connection, as_of, snapshot)
            discard(connection, files_of(latest.snapshot))
        if run.job.kind == "rebuild" or version == 0:
            collections.set_fields(connection, as_of.key, needs_repair=False)
        if run.job.kind in LEARNING_KINDS:
            run.summary = {"background_version": version, "pages": as_of.page_count}
        run.record(connection, [])


def delete_unused_snapshots(catalog: Catalog, name: str) -> None:
    """Those of jobs that were cut short or overtaken. The last of a collection's jobs does it.

    The order matters: a file that was listed before its job was seen to have ended is either in
    use by then, or never will be.
    """
    stored = catalog.files.keys("indexes")
    with catalog.database.read() as connection:
        collection = collections.find(connection, name)
        if collection is None or has_job(connection, collection, SAVING_KINDS):
            return
        in_use = files_of(collections.get_again(connection, collection).snapshot)
    catalog.files.delete(key for key in stored if collection.uid in key and key not in in_use)
