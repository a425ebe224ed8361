"""Adding many files. Running it again adds only what is new."""

from pathlib import PurePosixPath
from typing import Any, NamedTuple, get_args

from app.catalog.batches import Member, open_members
from app.catalog.images import Prepared, draft, prepare, present
from app.catalog.metadata_csv import row_name
from app.catalog.models import ImportResult, ImportStatus, Problem
from app.catalog.parameters import check_metadata
from app.catalog.problems import explain
from app.catalog.reading import Progress
from app.errors import Conflict, TooLarge
from app.storage import images
from app.storage.images import ImageRow
from app.storage.jobs import JobRow
from app.storage.revision import Revision, revise
from workers.run import MAX_ITEMS_UNDER_WAY, SYSTEM_FILE, Run

NAMES_IN_SUMMARY = 20


class Candidate(NamedTuple):
    row: ImageRow
    prepared: Prepared | None  # None for a file that was found to be stored already


def import_files(run: Run) -> None:
    with open_members(run.catalog.files, run.task["batch"]) as members:
        Import(run, members).process()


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

    def process(self) -> None:
        run = self._run
        counts = dict.fromkeys(get_args(ImportStatus), 0)
        run.summary = {"total": len(self._members), **counts, **self._join_report(), **run.summary}
        run.process(len(self._members), self._read, self._fail, self._commit)

    def _join_report(self) -> dict[str, Any]:
        """A table that names other files than these must not pass unnoticed."""
        if (table := self._run.task["table"]) is None:
            return {}
        joined = [row_name(table, m.name) for m in self._members if not m.is_system_file]
        unused = sorted(table.keys() - set(joined))
        return {
            "files_without_csv_row": joined.count(None),
            "csv_rows_without_file": len(unused),
            "csv_names_without_file": unused[:NAMES_IN_SUMMARY],
        }

    def _read(self, position: int, progress: Progress) -> Candidate | ImportResult:
        catalog, member = self._run.catalog, self._members[position]
        if member.is_system_file:
            return ImportResult(name=member.name, status="skipped", error=SYSTEM_FILE)
        metadata = self._metadata_of(member.name)
        with member.extracted() as source:
            row = draft(source, member.name, metadata)._replace(
                file=_original(self._run.job, position)
            )
            with catalog.database.read() as connection:
                if images.by_content(connection, self._collection_key, row.name, row.sha256):
                    return Candidate(row, None)
            prepared = prepare(catalog, source, row, progress)
        return Candidate(prepared.row, prepared)

    def _metadata_of(self, name: str) -> dict[str, Any]:
        task = self._run.task
        metadata, table = dict(task["metadata"]), task["table"] or {}
        if task["folder_key"] and (folder := PurePosixPath(name).parent.name):
            metadata[task["folder_key"]] = folder
        return check_metadata(metadata | table.get(row_name(table, name), {}))

    def _fail(self, position: int, cause: Problem) -> Candidate | ImportResult:
        return ImportResult(name=self._members[position].name, status="failed", error=cause)

    def _commit(self, group: list[Candidate | ImportResult]) -> None:
        with self._run.catalog.database.write() as connection:
            with revise(connection, self._run.collection(connection, lock=True)) as revision:
                results = [
                    self._store(revision, item) if isinstance(item, Candidate) else item
                    for item in group
                ]
            self._run.record(connection, results)

    def _store(self, revision: Revision, candidate: Candidate) -> ImportResult:
        row, prepared = candidate
        try:
            status, stored = self._write(revision, row, prepared)
        except (Conflict, TooLarge) as error:
            result = ImportResult(name=row.name, status="failed", error=explain(error))
        else:
            result = ImportResult(name=row.name, status=status, image=present(stored))
        if prepared is not None:
            prepared.spool.close()
            if result.status not in ("added", "replaced"):
                revision.discard([row.file])
        return result

    def _write(
        self, revision: Revision, row: ImageRow, prepared: Prepared | None
    ) -> tuple[ImportStatus, ImageRow]:
        connection, key, task = revision.connection, self._collection_key, self._run.task
        if same := images.by_content(connection, key, row.name, row.sha256):
            metadata = check_metadata(same.metadata | row.metadata)
            if metadata == same.metadata:
                return "unchanged", same
            return "updated", revision.edit(same._replace(metadata=metadata))
        if prepared is None:
            raise Conflict("Its stored copy was changed during the import. Import it again.")
        if task["replace"] and (
            old := images.newest_named(connection, key, row.name, task["last_image_key"])
        ):
            row = row._replace(metadata=check_metadata(old.metadata | row.metadata))
            return "replaced", revision.replace(old, row, prepared.shape_blobs())
        return "added", revision.add(row, prepared.shape_blobs())
