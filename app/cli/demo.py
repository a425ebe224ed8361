"""`shapeseek demo`: a server on a temporary folder, with pictures drawn on the spot."""

import os
import signal
import socket
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer
lazy from PIL import Image

from app.cli.matches import present
from app.cli.options import collection_path
from app.cli.output import say, waiting
lazy from app import synthetic
lazy from app.cli.client import Client
lazy from app.cli.connection import exit_on_signals, temporary_server
lazy from app.cli.files import Selection

MARK_COUNT = 12
PASTED_MARK, DISGUISED_MARK = 3, 7
COLLECTION = "demo"


def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="If it is busy, a free one is taken.")
    ] = 8000,
) -> None:
    """Serve and search a few drawn marks, until Ctrl-C. Nothing is kept."""
    # Settings meant for a real deployment must not send the demo's images there.
    for name in [name for name in os.environ if name.startswith("SHAPESEEK_")]:
        del os.environ[name]
    exit_on_signals()
    route = collection_path(COLLECTION)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="shapeseek-demo-") as temporary,
        temporary_server(Path(temporary, "data"), _if_free(port)) as url,
        closing(Client(url, key=None)) as client,
    ):
        marks, queries = Path(temporary, "marks"), Path(temporary, "queries")
        with waiting("Drawing and adding. The first time, compiling takes about a minute."):
            _draw(marks, queries)
            for mark in sorted(marks.iterdir()):
                client.post(f"{route}/images", {"file": (mark.name, mark.read_bytes())})
        say(f"Added {MARK_COUNT} marks to the collection '{COLLECTION}'. Searching it:")
        say("")
        results = Selection(sorted(queries.iterdir()), lambda path: Path(path.name)).send(
            client, "Searching", lambda fields: client.post(f"{route}/searches", fields)
        )
        present(results, "table", is_batch=True)
        say("")
        say("NFA is how many such matches chance would give. A place is x,y,width,height.")
        say(f"Shapeseek is at {url}, and its API at {url}/docs. Try:")
        say(f"  curl -F file=@{min(queries.iterdir())} {url}{route}/search")
        say("Ctrl-C stops it and deletes all that it holds.")
        signal.pause()


def _if_free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        say(f"Port {port} is busy, so a free one is taken.")
        return 0
    return port


def _draw(marks: Path, queries: Path) -> None:
    stored = {number: synthetic.mark(number) for number in range(1, MARK_COUNT + 1)}
    pictures = {marks / f"mark-{number}.png": mark for number, mark in stored.items()}
    in_scene, _ = synthetic.paste(stored[PASTED_MARK], synthetic.scene(0), 0)
    pictures[queries / f"mark-{PASTED_MARK}-in-a-scene.png"] = in_scene
    disguised, _ = synthetic.disguise(stored[DISGUISED_MARK], 0)
    pictures[queries / f"mark-{DISGUISED_MARK}-disguised.png"] = disguised
    pictures[queries / "unrelated.png"] = synthetic.scene(1)
    for path, pixels in pictures.items():
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(path)
