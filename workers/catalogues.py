"""Applying a catalogue to the images that are stored already."""

from typing import Any

from app.catalog.corrections import Merged, Rank, merged
from app.catalog.describing import summary_of
from app.catalog.images import present
from app.catalog.joining import Catalogue, Description, Entry, join
from app.catalog.models import ImportResult, ImportStatus
from app.catalog.problems import explain
from app.errors import NotFound, TooLarge
from app.storage import images
from app.storage.database import batches
from app.storage.images import ImageRow
from app.storage.revision import Revision, revise
from workers.run import Run

IMAGES_PER_TRANSACTION = 200
KEEPS_ITS_ID = "It keeps the id that it was stored under."


def apply_catalogue(run: Run) -> None:
    """A result for each image that the collection held when the job was asked for."""
    catalog, names = run.catalog, run.task["images"]
    entries = [Entry(name, former_name=file_name) for _, name, file_name in names]
    joined = join([Catalogue(*catalogue) for catalogue in run.task["catalogues"]], entries)
    counts = {"total": len(names), "updated": 0, "unchanged": 0, "failed": 0, "kept_corrections": 0}
    run.summary = counts | summary_of(joined) | run.summary
    for batch in batches(range(run.position, len(names)), IMAGES_PER_TRANSACTION):
        with catalog.database.write() as connection:
            locked = run.collection(connection, lock=True)
            found = images.with_ids(connection, locked.key, [names[at][0] for at in batch])
            stored = {row.id: row for row in found if row.key <= run.task["last_image_key"]}
            with revise(connection, locked) as revision:
                results = [
                    _apply(
                        run,
                        revision,
                        stored.get(names[at][0]),
                        names[at][1],
                        joined.descriptions[at],
                    )
                    for at in batch
                ]
            run.record(connection, results)
        run.report(run.position / len(names))


def take_metadata(run: Run, image: ImageRow, offered: dict[str, Any], rank: Rank) -> Merged:
    """Counts the images that keep a correction."""
    outcome = merged(image, offered, rank, run.task["overwrite"])
    run.summary["kept_corrections"] += outcome.note is not None
    return outcome


def notes(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None


def _apply(
    run: Run, revision: Revision, image: ImageRow | None, name: str, description: Description
) -> ImportResult:
    try:
        if image is None:
            raise NotFound("It has been deleted meanwhile.")
        new, kept = take_metadata(run, image, description.metadata, Rank.CATALOGUE)
    except (NotFound, TooLarge) as error:
        return ImportResult(name=name, status="failed", error=explain(error))
    if new != image:
        revision.edit(new)
    status: ImportStatus = "unchanged" if new.metadata == image.metadata else "updated"
    own_id = KEEPS_ITS_ID if description.id not in (None, image.id) else None
    note = notes(description.note, kept, own_id)
    return ImportResult(name=name, status=status, image=present(new), note=note)
