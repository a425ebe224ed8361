"""What one process has open. Every action of the catalog takes it as its first argument."""

from collections.abc import Callable

from app.imaging.memory import budget
from app.limits import MB
from app.settings import Settings
from app.storage import collections, neighbours
from app.storage.collections import CollectionRow
from app.storage.corpus import Corpora
from app.storage.database import open_database
from app.storage.files import Files, delete_discarded
from app.storage.reserve import Reserve
from app.storage.snapshots import Snapshots
from app.storage.uploads import Uploads


class Catalog:
    def __init__(self, settings: Settings, seat: int = 0) -> None:
        self.settings = settings
        self.database = open_database(settings)
        self.uploads = Uploads(settings.data, seat)
        self.reserve = Reserve(settings.data)
        self.files = Files(settings, before_adding=self.reserve.require)
        if settings.decode_mb:
            budget.capacity = settings.decode_mb * MB
        store = neighbours.open_store(settings.milvus_url, settings.milvus_token)
        self.snapshots = Snapshots(self.files, store)
        self.corpora = Corpora(self.database, self.snapshots, settings.memory_mb * MB)
        # A worker finds new jobs within a second anyway. This spares it the wait.
        self.wake_worker: Callable[[], None] = lambda: None

    def collection(self, name: str) -> CollectionRow:
        with self.database.read() as connection:
            return collections.get(connection, name)

    def delete_discarded_files(self) -> None:
        delete_discarded(self.database, self.files)
