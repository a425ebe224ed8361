"""Notes of uploads under way: a file is stored before its records, and a kill can part them.

Only noted files are ever swept. Sweeping all that the records lack would empty the store on the day
that someone points it at the wrong database.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.errors import ShapeseekError
from app.storage import collections, images, jobs
from app.storage.database import Database
from app.storage.files import discard


class Uploads:
    def __init__(self, data: Path, seat: int) -> None:
        self._folder = data / (f"uploading-{seat}" if seat else "uploading")
        self._folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def noted(self, collection: str, file: str) -> Iterator[None]:
        """After a failure other than a refusal the note stays: a commit may have been made."""
        note = self._folder / f"{Path(file).name}.{collection}"
        note.touch()
        try:
            yield
        except ShapeseekError:
            note.unlink()
            raise
        note.unlink()

    def cut_off(self) -> list[Path]:
        """For the one process in this seat, before it takes a request."""
        return list(self._folder.iterdir())


def discard_unrecorded(database: Database, notes: list[Path], is_last_look: bool) -> None:
    for note in notes:
        name, _, collection = note.name.partition(".")
        with database.write() as connection:
            collections.find(connection, collection, lock=True)  # waits for a commit under way
            if not images.has_file(connection, f"originals/{name}"):
                discard(connection, [f"originals/{name}"])
            if not jobs.is_input(connection, f"inputs/{name}"):
                discard(connection, [f"inputs/{name}"])
        if is_last_look:
            note.unlink()
