"""`shapeseek backup` and `restore`. They use the database and the files, not a server."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.output import counted, progress_bar, say
from app.cli.serve import Data, read_settings
from app.errors import ShapeseekError
lazy from app.storage import backup as backups
lazy from app.storage.folder import hold_folder


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], data: Data = None
) -> None:
    """Copy everything to a folder. The service may be running."""
    settings = read_settings(data=data)
    with progress_bar("Backing up") as progress:
        copied = backups.back_up(settings, folder, progress)
    _report(copied, f"Backed up {counted(copied.images, 'image')} to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="What `backup` wrote.")], data: Data = None
) -> None:
    """Fill a new data folder, or an empty database and bucket, from a backup."""
    settings = read_settings(data=data)
    with hold_folder(settings.data), progress_bar("Restoring") as progress:
        copied = backups.restore(folder, settings, progress)
    _report(copied, f"Restored {counted(copied.images, 'image')}.")


def _report(copied: backups.Copied, summary: str) -> None:
    say(summary)
    for image in copied.damaged:
        say(f"The original of {image} is missing or altered.")
    if copied.damaged:
        raise ShapeseekError(f"All is whole except {counted(len(copied.damaged), 'original')}.")
