"""Listing and deleting collections, and the state of their backgrounds."""

from collections.abc import Callable

from app.catalog.catalog import Catalog
from app.catalog.conditions import MAX_KEYS_LISTED
from app.catalog.models import BackgroundState, Collection, CollectionDetails, Listing
from app.storage import attributes, collections, images, jobs
from app.storage.collections import CollectionRow
from app.storage.revision import revise

MIN_PAGES_TO_LEARN_FROM = 32  # the built-in background serves a smaller collection as well
IMAGES_PER_DELETION = 200  # other writers wait for one such transaction at most


def list_collections(catalog: Catalog, is_visible: Callable[[str], bool]) -> Listing[Collection]:
    with catalog.database.read() as connection:
        rows = collections.living(connection)
    return Listing[Collection](items=[present(row) for row in rows if is_visible(row.name)])


def describe_collection(catalog: Catalog, name: str) -> CollectionDetails:
    with catalog.database.read() as connection:
        row = collections.get(connection, name)
        keys = attributes.paths(connection, row.key, MAX_KEYS_LISTED)
        folder_key = images.folder_key(connection, row.key)
        if folder_key and not attributes.has_path(connection, row.key, folder_key):
            folder_key = None
    return CollectionDetails(**present(row).model_dump(), metadata_keys=keys, folder_key=folder_key)


def delete_collection(catalog: Catalog, name: str) -> None:
    """It is gone at once, and its name is free. A worker clears away the rest of a large one."""
    with catalog.database.write() as connection:
        collection = collections.get(connection, name, lock=True)
        collections.set_fields(connection, collection.key, name=None)
        for job in jobs.active(connection):
            if job.collection == name:
                jobs.end(connection, job.key, "cancelled")
    catalog.corpora.forget(collection.key)
    if not purge_some(catalog, collection):
        catalog.wake_worker()


def purge_some(catalog: Catalog, deleted: CollectionRow) -> bool:
    """Whether nothing is left."""
    with catalog.database.write() as connection:
        collections.set_fields(connection, deleted.key, name=None)  # locks out another purge
        doomed = images.listing(connection, deleted.key, IMAGES_PER_DELETION)
        with revise(connection, deleted) as revision:
            revision.remove(doomed)
    catalog.delete_discarded_files()
    if len(doomed) == IMAGES_PER_DELETION:
        return False
    catalog.snapshots.drop(deleted)
    with catalog.database.write() as connection:
        collections.remove(connection, deleted.key)
    catalog.database.erase_log()
    return True


def is_background_stale(collection: CollectionRow) -> bool:
    """The collection has doubled, been written anew or lost half of its pages."""
    then = collection.page_count_at_background
    added = collection.pages_written - collection.pages_written_at_background
    has_changed = added >= then or 2 * collection.page_count <= then
    return has_changed and collection.page_count >= MIN_PAGES_TO_LEARN_FROM


def background_state(catalog: Catalog, name: str) -> BackgroundState:
    collection = catalog.collection(name)
    version, background = catalog.corpora.background(collection)
    with catalog.database.read() as connection:
        row = collections.background(connection, collection.key) if version else None
    report = background.report()
    return BackgroundState.model_validate(
        {
            "version": version,
            "source": (collection.background_source or name) if row else None,
            "learnt_at": row.learnt_at if row else None,
            "pages_then": collection.page_count_at_background,
            "pages_now": collection.page_count,
            "pages_added_since": collection.pages_written - collection.pages_written_at_background,
            "stale": is_background_stale(collection) or version < collection.background_version,
            "report": {key: value for key, value in report.items() if key != "calibration"},
            "calibration": report.get("calibration"),
        }
    )


def present(row: CollectionRow) -> Collection:
    return Collection.model_validate({**row._asdict(), "shape_count": row.element_count})
