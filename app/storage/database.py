"""Connections and transactions, and the few places where SQLite and PostgreSQL differ."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DatabaseError
lazy from alembic import command, util
lazy from alembic.config import Config
lazy from alembic.migration import MigrationContext
lazy from alembic.script import ScriptDirectory

from app.errors import Conflict, Unavailable
from app.settings import Settings
from app.storage.reserve import Reserve

RECORDS_FILE = "records.db"
OLDEST_SQLITE = (3, 35)  # for RETURNING and DROP COLUMN
LOG_KEPT_BYTES = 8 * 2**20  # the room that a large transaction took is given back
WAIT_FOR_READERS_MS = 1000
# Frees the locks of a process that has frozen, or whose machine has vanished.
IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
MIGRATION_LOCK = 0x5EEC  # any number, the same in every replica


def database_url(settings: Settings, sqlite_file: str = RECORDS_FILE) -> URL:
    if settings.database_url:
        url = make_url(settings.database_url).set(drivername="postgresql+psycopg")
        options = f"-c {IDLE_TIMEOUT}=60s {url.query.get('options', '')}"
        return url.update_query_dict({"options": options.strip()})
    return URL.create("sqlite", database=str(settings.data.resolve() / sqlite_file))


def open_database(settings: Settings) -> Database:
    if not settings.database_url:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise Conflict(
                "Shapeseek needs SQLite {}.{} or later, and this Python has {}. Use a newer "
                "Python, or PostgreSQL.".format(*OLDEST_SQLITE, sqlite3.sqlite_version)
            )
        settings.data.mkdir(parents=True, exist_ok=True)
    return Database(database_url(settings))


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self._reserve = Reserve(Path(str(url.database)).parent)
            self._reserve.release_if_full()  # even reading makes a file
            self.engine = create_engine(url, pool_size=16, max_overflow=-1)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = create_engine(url, pool_size=8, max_overflow=56, pool_pre_ping=True)
        self._writer = threading.Lock()  # SQLite's own wait sleeps for whole milliseconds

    def read(self) -> AbstractContextManager[Connection]:
        """Each statement sees what was committed before it."""
        return self.engine.connect()

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends."""
        return self._write_sqlite() if self.is_sqlite else self.engine.begin()

    @contextmanager
    def _write_sqlite(self) -> Iterator[Connection]:
        with self._writer, self.engine.begin() as connection:
            # Overwriting a deleted book takes a log of its size, for which a full disk has no room.
            erasure = "FAST" if self._reserve.release_if_full() else "ON"
            if connection.info.get("erasure") != erasure:
                connection.exec_driver_sql(f"PRAGMA secure_delete={erasure}")
                connection.info["erasure"] = erasure
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def read_one_moment(self) -> Iterator[Connection]:
        """Every statement sees the same state, however long they take."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def migrate(self) -> None:
        config = _alembic_config()
        try:
            with self.write() as connection:
                if not self.is_sqlite:
                    connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except util.CommandError as error:
            raise Conflict(f"The data was written by a newer Shapeseek. {error}") from error
        except DatabaseError as error:
            raise Unavailable(
                f"Cannot open {self.engine.url.set(query={})}: {error.orig}"
            ) from error

    def is_current(self) -> bool:
        head = ScriptDirectory.from_config(_alembic_config()).get_current_head()
        with self.read() as connection:
            return MigrationContext.configure(connection).get_current_revision() == head

    def close(self) -> None:
        """The last connection to close folds SQLite's log into its file."""
        self.engine.dispose()

    def erase_log(self) -> None:
        """SQLite's log keeps copies of deleted rows until it is truncated.

        That stops writers until all readers are done, so it soon gives way to one like a backup.
        """
        if self.is_sqlite:
            with self._writer, self.engine.connect() as connection:
                connection.detach()  # no other use must inherit the short timeout
                connection.exec_driver_sql(f"PRAGMA busy_timeout={WAIT_FOR_READERS_MS}")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _alembic_config() -> Config:
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "migrations", package.parent / "migrations"
    scripts = in_wheel if in_wheel.is_dir() else in_checkout
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `Database.write` begins transactions itself
    for pragma in (
        "busy_timeout=60000",
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "fullfsync=ON",  # on macOS, without which a power cut can lose commits
        f"journal_size_limit={LOG_KEPT_BYTES}",
    ):
        connection.execute(f"PRAGMA {pragma}")


def insert_if_missing(connection: Connection, table: Table) -> Insert:
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    return postgresql.insert(table).on_conflict_do_nothing()


def batches[T](items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
