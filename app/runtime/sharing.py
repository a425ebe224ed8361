"""Lets one query use idle cores, without waiting for busy ones."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import call
from typing import Any

from app.parallel import CORES

MAX_HELPERS = 3  # more would only queue for the interpreter


_HELPERS = ThreadPoolExecutor(min(max(CORES - 1, 1), MAX_HELPERS), "query-helper")
_busy_threads: set[int] = set()


@contextmanager
def occupying_a_core() -> Iterator[None]:
    """With every core so occupied, nothing is offered: handing work over would only add to it."""
    _busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())


def shared_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result]:
    """In order. Helpers take what items they can, and closing it drops those not yet begun."""
    if len(_busy_threads) >= CORES:
        yield from map(function, items)
        return
    offers = {index: _HELPERS.submit(function, items[index]) for index in range(1, len(items))}
    own = {}
    try:
        yield from map(function, items[:1])
        for wanted, offer in offers.items():
            for index in range(wanted, len(items)):  # rather than wait, do a later one
                if offer.done():
                    break
                if index not in own and offers[index].cancel():
                    own[index] = function(items[index])
            yield own.pop(wanted) if wanted in own else offer.result()
    finally:
        for offer in offers.values():
            offer.cancel()


def run_all(tasks: Sequence[Callable[[], Any]], shared: bool = True) -> list[Any]:
    return list((shared_map if shared else map)(call, tasks))


def in_halves[Item, Result](
    function: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
) -> list[Result]:
    """For items too small to hand over singly. The results of the even ones come first."""
    halves = [half for half in (items[::2], items[1::2]) if half]
    return [result for results in shared_map(function, halves) for result in results]
