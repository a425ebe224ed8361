"""Compiles or loads every kernel, so that the first real request runs at full speed."""

import fcntl
import inspect
from collections.abc import Callable
from pathlib import Path

from app import matching, synthetic
from app.shapes import Window, extract, packing
from app.storage import neighbours


def warm_up() -> None:
    """Processes that start together share the compiling: each takes a part that no other has."""
    parts = (matching.warm_up, _warm_up_extraction, neighbours.warm_up)
    for part in [part for part in parts if not _run_alone(part, fcntl.LOCK_NB)]:
        _run_alone(part, 0)


def _run_alone(part: Callable[[], None], flags: int) -> bool:
    with Path(inspect.getfile(part)).open() as source:  # all who share its cache share this file
        try:
            fcntl.flock(source, fcntl.LOCK_EX | flags)
        except BlockingIOError:
            return False
        part()
    return True


def _warm_up_extraction() -> None:
    with_inks, _ = synthetic.paste(synthetic.mark(1), synthetic.scene(1), 1)
    packing.warm_up(vars(extract(with_inks, Window(0, 0, *with_inks.shape[1::-1]))))
