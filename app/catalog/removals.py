"""Deleting duplicates by a list that may be old, without ever deleting the last of a picture."""

from app.catalog.catalog import Catalog
from app.catalog.duplicate_models import FileVersion, Removal, Removed
from app.errors import InvalidRequest
from app.storage import collections, images
from app.storage.revision import revise


def remove_duplicates(catalog: Catalog, collection: str, removals: list[Removal]) -> Removed:
    """In one transaction, so that two people who keep different copies cannot delete both."""
    doomed = {removal.delete.id: removal for removal in removals}
    kept = {removal.keep.id for removal in removals}
    if both := kept & doomed.keys():
        raise InvalidRequest(f"The image {min(both)!r} is both to be kept and to be deleted.")
    outcome = Removed(deleted=[], spared=[], not_found=[])
    with catalog.database.write() as connection:
        locked = collections.get(connection, collection, lock=True)
        rows = {row.id: row for row in images.with_ids(connection, locked.key, [*doomed, *kept])}

        def is_unchanged(version: FileVersion) -> bool:
            return version.id in rows and rows[version.id].sha256 == version.sha256

        for image_id, removal in doomed.items():
            if image_id not in rows:
                outcome.not_found.append(image_id)
            elif is_unchanged(removal.delete) and is_unchanged(removal.keep):
                outcome.deleted.append(image_id)
            else:
                outcome.spared.append(image_id)
        with revise(connection, locked) as revision:
            revision.remove([rows[image_id] for image_id in outcome.deleted])
    catalog.delete_discarded_files()
    return outcome
