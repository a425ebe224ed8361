"""Lets one query use idle cores, without waiting for busy ones."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call
from typing import Any, TypeVar

from app.parallel import CORES

MAX_HELPERS = 3  # more would only queue for the interpreter

Item = TypeVar("Item")
Result = TypeVar("Result")

_HELPERS = ThreadPoolExecutor(min(max(CORES - 1, 1), MAX_HELPERS), "query-helper")


def shared_map(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """In order. Helpers take what items they can, and closing it drops those not yet begun."""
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
