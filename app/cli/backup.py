"""`shapeseek backup` and `restore`. They use the database and the files, not a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.output import counted, progress_bar, say
from app.cli.serve import Data, read_settings
from app.errors import ShapeseekError

if TYPE_CHECKING:
    from app.storage.backup import Copied


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], data: Data = None
) -> None:
    """Copy everything to a folder. The service may be running."""
    settings = read_settings(data=data)
    from app.storage.backup import back_up

    with progress_bar("Backing up") as progress:
        copied = back_up(settings, folder, progress)
    _report(copied, f"Backed up {counted(copied.images, 'image')} to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="What `backup` wrote.")], data: Data = None
) -> None:
    """Fill a new data folder, or an empty database and bucket, from a backup."""
    settings = read_settings(data=data)
    from app.storage.backup import restore
    from app.storage.folder import hold_folder

    with hold_folder(settings.data), progress_bar("Restoring") as progress:
        copied = restore(folder, settings, progress)
    _report(copied, f"Restored {counted(copied.images, 'image')}.")


def _report(copied: "Copied", summary: str) -> None:
    say(summary)
    for image in copied.damaged:
        say(f"The original of {image} is missing or altered.")
    if copied.damaged:
        raise ShapeseekError(f"All is whole except {counted(len(copied.damaged), 'original')}.")
