"""The two commands that keep running. They import the service only when they are called."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic import ValidationError

from app.errors import InvalidRequest
from app.logs import start_logging
from app.parallel import cap_library_threads
lazy from app.api import server
lazy from app.api.own_worker import OwnWorker
lazy from app.api.supervisor import listen, supervise
lazy from app.settings import WORKER_COMMAND, Settings
lazy from app.storage.folder import hold_folder

Data = Annotated[
    Path | None,
    typer.Option(help="The data folder.", envvar="SHAPESEEK_DATA", show_default="shapeseek-data"),
]


def serve(
    data: Data = None,
    host: Annotated[
        str | None, typer.Option(envvar="SHAPESEEK_HOST", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(help="0 takes a free one. [env var: SHAPESEEK_PORT; default: 8000]"),
    ] = None,
    worker: Annotated[bool, typer.Option(help="Also run jobs.", envvar="SHAPESEEK_WORKER")] = True,
) -> None:
    """Migrate the database, start a worker, and serve the API and the web page."""
    settings = read_settings(data=data, host=host, port=port, worker=worker)
    cap_library_threads()
    start_logging(settings.log_level)

    def announce(url: str) -> None:
        keys = ". It needs keys, which `shapeseek keys create` makes." * settings.needs_keys
        typer.echo(f"Serving {settings.data} at {url}{keys}", err=True)

    def run(seat: int) -> None:
        own_worker = OwnWorker(settings) if settings.worker and not seat else None
        # Importing it takes seconds, in which the worker starts too.
        server.serve(settings, listener, own_worker, announce, seat)

    with hold_folder(settings.data), listen(settings.host, settings.port) as listener:
        if settings.processes > 1:  # so that any of them answers /metrics for all
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp()
        raise typer.Exit(supervise(run, listener, settings.processes))


def worker(data: Data = None) -> None:
    """Run jobs, for servers that share this database."""
    os.execve(WORKER_COMMAND[0], WORKER_COMMAND, read_settings(data=data).child_environment())


def read_settings(**options: object) -> Settings:
    """The options that were given, over the environment, over the defaults."""
    if find_spec("fcntl") is None:
        raise InvalidRequest(
            "Shapeseek keeps data only on Linux and macOS. Run it in WSL or Docker, or give --url."
        )
    given: dict = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        mistake = error.errors()[0]
        place = f"The setting `{mistake['loc'][0]}`: " if mistake["loc"] else ""
        raise InvalidRequest(f"{place}{mistake['msg'].removeprefix('Value error, ')}.") from None
