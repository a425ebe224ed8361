"""`shapeseek rebuild`, and waiting for one job on a whole collection."""

import json
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.output import (
    counted,
    progress_bar,
    say,
    write,
)
lazy from app.cli.client import Client, Json, Task
lazy from app.cli.connection import connect


def rebuild(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    source: Annotated[str | None, typer.Option(help="Another collection to learn from.")] = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Learn again what chance produces in a collection."""
    route = f"{options.collection_path(collection, admin=True)}/background"
    with connect(data, url, key) as (client, _):
        run_job(client, "Learning", f"{route}/rebuild", source=source)
        state = client.get(route)
        if as_json:
            write(json.dumps(state) + "\n")
        pages = counted(state["pages_now"], "page")
        say(f"{collection}: background version {state['version']}, for {pages}.")


def run_job(client: Client, title: str, route: str, **parameters: Any) -> Json:
    with progress_bar(title) as report:
        [job] = client.run_jobs([Task(lambda: client.post(route, **parameters))], report)
    return job
