"""Adding many files. Running it again adds only what is new."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple, get_args

from app.catalog.batches import open_members
from app.catalog.corrections import Rank
from app.catalog.describing import Describer
from app.catalog.images import Prepared, draft, prepare, present
from app.catalog.joining import Catalogue, Description
from app.catalog.members import Member
from app.catalog.models import ImportResult, ImportStatus, Problem
from app.catalog.parameters import NAME_PATTERN, check_metadata
from app.catalog.problems import explain
from app.catalog.reading import Progress
from app.errors import Conflict, TooLarge
from app.storage import collections, images
from app.storage.images import ImageRow
from app.storage.jobs import JobRow
from app.storage.revision import Revision, revise
from workers.catalogues import KEEPS_ITS_ID, notes, take_metadata
from workers.rebuilds import index_what_was_imported
from workers.run import MAX_ITEMS_UNDER_WAY, SYSTEM_FILE, Run

ID_RULE = "an id has up to 128 letters, digits and . _ : -, and starts with a letter or digit"


class Candidate(NamedTuple):
    row: ImageRow
    prepared: Prepared | None  # None for a file that was found to be stored already
    wanted_id: str | None
    note: str | None


def import_files(run: Run) -> None:
    with open_members(run.catalog.files, run.task["batch"]) as members:
        Import(run, members).process()
    index_what_was_imported(run)


def unrecorded_originals(job: JobRow) -> list[str]:
    """Those that may have been stored ahead of their records when the job was cut short."""
    return [_original(job, job.result_count + ahead) for ahead in range(MAX_ITEMS_UNDER_WAY)]


def _original(job: JobRow, position: int) -> str:
    """The same at every start of the job, so that a crash leaves no file behind."""
    return f"originals/{job.id}-{position}"


class Import:
    def __init__(self, run: Run, members: list[Member]) -> None:
        self._run = run
        self._members = members
        self._collection_key = run.current_collection().key
        task = run.task
        catalogues = (Catalogue(*catalogue) for catalogue in task["catalogues"])
        describer = Describer[int](catalogues, task["find_catalogues"], task["file_column"])
        self._tables = [describer.take(*numbered) for numbered in enumerate(members)]
        self._descriptions, self._join_summary = describer.describe(task["other_names"])

    def process(self) -> None:
        run = self._run
        counts = dict.fromkeys([*get_args(ImportStatus), "kept_corrections"], 0)
        run.summary = {
            "total": len(self._members),
            **counts,
            **self._join_summary,
            **run.summary,
        }
        run.process(len(self._members), self._read, self._fail, self._commit)

    def _read(self, position: int, progress: Progress) -> Candidate | ImportResult:
        catalog, member, job = self._run.catalog, self._members[position], self._run.job
        if member.is_system_file:
            return ImportResult(name=member.name, status="skipped", error=SYSTEM_FILE)
        if table := self._tables[position]:
            status, error = table
            return ImportResult(
                name=member.name, status=status, error=explain(error) if error else None
            )
        details = self._details_of(position)
        metadata = check_metadata(self._common_metadata(member.name) | details["metadata"])
        wanted_id, note = details["id"], notes(member.note, details["note"])
        with member.extracted() as source:
            row = draft(source, member.name, metadata)._replace(
                file=_original(job, position), import_id=self._run.task["part_of"] or job.id
            )
            with catalog.database.read() as connection:
                if images.by_content(connection, self._collection_key, row.name, row.sha256):
                    return Candidate(row, None, wanted_id, note)
            prepared = prepare(catalog, source, row, progress)
        return Candidate(prepared.row, prepared, wanted_id, note)

    def _details_of(self, position: int) -> dict[str, Any]:
        """In the form of `FileDetails`."""
        sent = self._run.task["details"].get(self._members[position].name)
        return sent or self._descriptions.get(position, Description()).details

    def _common_metadata(self, name: str) -> dict[str, Any]:
        task, folder = self._run.task, PurePosixPath(name).parent.name
        return task["metadata"] | (
            {task["folder_key"]: folder} if task["folder_key"] and folder else {}
        )

    def _fail(self, position: int, cause: Problem) -> Candidate | ImportResult:
        return ImportResult(name=self._members[position].name, status="failed", error=cause)

    def _commit(self, group: list[Candidate | ImportResult]) -> None:
        with self._run.catalog.database.write() as connection:
            with revise(connection, self._run.collection(connection, lock=True)) as revision:
                results = [
                    self._store(revision, item) if isinstance(item, Candidate) else item
                    for item in group
                ]
            if key := self._run.task["folder_key"]:
                collections.set_fields(connection, self._collection_key, folder_key=key)
            self._run.record(connection, results)

    def _store(self, revision: Revision, candidate: Candidate) -> ImportResult:
        row, prepared, wanted_id, note = candidate
        try:
            status, stored, remark = self._write(revision, candidate)
        except (Conflict, TooLarge) as error:
            result = ImportResult(name=row.name, status="failed", error=explain(error))
        else:
            if status != "added" and wanted_id not in (None, stored.id):
                remark = notes(remark, KEEPS_ITS_ID)
            result = ImportResult(
                name=row.name, status=status, image=present(stored), note=notes(note, remark)
            )
        if prepared is not None:
            prepared.spool.close()
            if result.status not in ("added", "replaced"):
                revision.discard([row.file])
        return result

    def _write(
        self, revision: Revision, candidate: Candidate
    ) -> tuple[ImportStatus, ImageRow, str | None]:
        connection, key, task = revision.connection, self._collection_key, self._run.task
        row, prepared, wanted_id, _ = candidate
        if same := images.by_content(connection, key, row.name, row.sha256):
            new, kept = take_metadata(self._run, same, row.metadata, Rank.IMPORT)
            if new != same:
                revision.edit(new)
            return "unchanged" if new.metadata == same.metadata else "updated", new, kept
        if prepared is None:
            raise Conflict("Its stored copy was changed during the import. Import it again.")
        if task["replace"] and (
            old := images.newest_named(connection, key, row.name, task["last_image_key"])
        ):
            new, kept = take_metadata(self._run, old, row.metadata, Rank.IMPORT)
            row = row._replace(
                name=old.name, metadata=new.metadata, corrections=new.corrections, import_id=None
            )
            return "replaced", revision.replace(old, row, prepared.shape_blobs()), kept
        obstacle = self._obstacle_to(wanted_id, revision) if wanted_id else None
        if wanted_id and not obstacle:
            row = row._replace(id=wanted_id)
        return "added", revision.add(row, prepared.shape_blobs()), obstacle

    def _obstacle_to(self, image_id: str, revision: Revision) -> str | None:
        """A catalogue's ids may be no more than row numbers, so a file is added all the same."""
        if not re.fullmatch(NAME_PATTERN, image_id):
            return f"It got another id than {image_id[:128]!r}, which cannot be one: {ID_RULE}."
        if holder := images.by_id(revision.connection, self._collection_key, image_id):
            return f"It got another id than {image_id!r}, which {holder.name} has."
        return None
