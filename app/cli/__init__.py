"""The `shapeseek` command. Modules here import nothing heavy until a command runs."""

import sys
import traceback

import typer

from app.cli import (
    adding,
    backup,
    comparing,
    demo,
    duplicates,
    findings,
    jobs,
    keys,
    managing,
    reuses,
    review,
    searching,
    serve,
)
from app.cli.output import Exit, say
from app.errors import ShapeseekError

commands = typer.Typer(
    help="Search images by shape.",
    epilog="Exit codes: 0 done or found, 1 no match, 2 error, 3 could not look.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 100},
    rich_markup_mode=None,  # plain help appears in a third of the time
    pretty_exceptions_enable=False,
)
commands.command()(adding.add)
commands.command()(searching.search)
commands.command()(comparing.compare)
commands.command()(duplicates.duplicates)
commands.command()(reuses.reuses)
commands.command("list")(managing.list_images)
commands.command()(managing.delete)
commands.command()(jobs.rebuild)
commands.command()(demo.demo)
commands.command()(serve.serve)
commands.command()(serve.worker)
commands.command()(backup.backup)
commands.command()(backup.restore)
commands.add_typer(findings.commands, name="findings")
commands.add_typer(review.commands, name="review")
commands.add_typer(keys.commands, name="keys")


def main() -> None:
    try:
        commands(prog_name="shapeseek")
    except (ShapeseekError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(Exit.ERROR)
    except Exception:  # Python's own code for a crash would read as "no match"
        traceback.print_exc()
        sys.exit(Exit.ERROR)
