"""`shapeseek keys`. It works on the database itself, so the first key needs no key."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
lazy from sqlalchemy import Connection

from app.cli.options import Json, collection_path
from app.cli.output import Report, choose_form, say, write
from app.cli.serve import Data, read_settings
from app.errors import NotFound
lazy from app.storage import keys
lazy from app.storage.database import open_database

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


class Role(StrEnum):
    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what it is for. The log shows it.")] = "",
    role: Annotated[Role, typer.Option(help="Each includes the one before.")] = Role.READ,
    collection: Annotated[
        list[str] | None,
        typer.Option("--collection", "-c", help="May be repeated.", show_default="all"),
    ] = None,
    data: Data = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    for each in collection or ():
        collection_path(each)
    with _records(data, may_be_new=True) as connection:
        row, secret = keys.create(connection, name or role.value, role.value, collection)
    say(f"Key {row.id}: {row.role}, for {', '.join(row.collections or ['every collection'])}.")
    write(f"{secret}\n")


@commands.command("list")
def list_keys(data: Data = None, as_json: Json = False) -> None:
    """Show every key's id, name, role and collections."""
    report = Report(choose_form(as_json), (), lambda row: row)
    with _records(data) as connection:
        for key in keys.listing(connection):
            times = {"created_at": _moment(key.created_at), "revoked_at": _moment(key.revoked_at)}
            item = key._asdict() | times
            report.add(item, [item | {"collections": " ".join(key.collections or ["(all)"])}])
    report.show()


@commands.command()
def revoke(
    key: Annotated[str, typer.Argument(help="Its id, its name, or the key itself.")],
    data: Data = None,
) -> None:
    """Once this returns, no server accepts the key."""
    with _records(data) as connection:
        row = keys.revoke(connection, key)
    time.sleep(keys.TRUSTED_FOR_S)
    say(f"Revoked key {row.id} ({row.name}).")


@contextmanager
def _records(data: Path | None, may_be_new: bool = False) -> Iterator[Connection]:
    settings = read_settings(data=data)
    if not (may_be_new or settings.database_url or settings.data.is_dir()):
        raise NotFound(f"There is no data folder {settings.data}. Give --data.")
    database = open_database(settings)
    database.migrate()
    with database.write() as connection:
        yield connection


def _moment(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None
