"""Tables for people, JSON and CSV for programs. Results go to stdout and remarks to stderr."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from typing import Any, Literal

lazy from rich.console import Console
lazy from rich.progress import Progress
lazy from rich.table import Column, Table
lazy from rich.text import Text

from app.errors import InvalidRequest
from app.spreadsheets import BYTE_ORDER_MARK, as_csv, columns_of, value_text
from app.spreadsheets import metadata_cells as metadata_cells

Row = dict[str, Any]
Form = Literal["table", "json", "csv", "excel"]

# Control characters, and those that reorder the text around them.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
UNLIMITED_WIDTH = 100_000
FIRST_PROGRESS_LINE_S, LONGEST_SILENCE_S = 5.0, 60.0


class Exit(IntEnum):
    OK = 0
    NO_MATCH = 1
    ERROR = 2
    COULD_NOT_LOOK = 3
    READER_LEFT = 141  # as if by SIGPIPE


def choose_form(as_json: bool, as_csv: bool = False, excel: bool = False) -> Form:
    if as_json and (as_csv or excel):
        raise InvalidRequest("Choose one of --json, --csv and --excel.")
    return "json" if as_json else "excel" if excel else "csv" if as_csv else "table"


def printable(text: str) -> str:
    """A name must not be able to move the cursor, retitle the window or forge a line."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(remark: str) -> None:
    print(printable(remark), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Report:
    """Gathers a long run's results in the one form that will be printed."""

    def __init__(self, form: Form, columns: Sequence[str], table: Callable[[Row], Row]) -> None:
        """`columns` lead the CSV, and `table` turns one of its rows into a row for people."""
        self._form, self._columns, self._table = form, columns, table
        self._rows: list[Row] = []
        self._items: list[str] = []

    def add(self, item: Any, rows: Sequence[Row]) -> None:
        if self._form == "json":
            self._items.append(json.dumps(item))
        else:
            self._rows += rows

    def show(self, as_list: bool = True) -> None:
        if self._form == "json":
            items = ",\n".join(self._items)
            write(f"[{items}]\n" if as_list else f"{items}\n")
        elif self._form == "table":
            show_table([shown for row in self._rows if (shown := self._table(row))])
        else:
            text = as_csv(self._columns, self._rows, _text)
            write(BYTE_ORDER_MARK * (self._form == "excel") + text)


def write(text: str) -> None:
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(Exit.READER_LEFT)


def show_table(rows: Sequence[Row]) -> None:
    """Columns with nothing in them are left out."""
    if not rows:
        return
    names = [name for name in columns_of(rows) if any(_text(row.get(name)) for row in rows)]
    columns = (Column(Text(printable(name)), overflow="fold") for name in names)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_text(row.get(name))) for name in names))
    console = Console(width=None if sys.stdout.isatty() else UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    write(captured.get())


def waiting(remark: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(remark)


@contextmanager
def progress_bar(title: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _progress_lines(title, total)
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


def _progress_lines(title: str, total: float) -> Callable[[float], None]:
    """For a log: soon at first, and then seldom."""
    began = time.monotonic()
    due = FIRST_PROGRESS_LINE_S

    def report(done: float) -> None:
        nonlocal due
        if (spent := time.monotonic() - began) >= due:
            due = spent + min(spent, LONGEST_SILENCE_S)
            say(f"{title}: {int(100 * done / total)}% after {spent:.0f} s")

    return report


def _text(value: Any) -> str:
    return printable(value_text(value))
