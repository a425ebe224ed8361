"""Ways to time a list of queries against a collection."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import numpy as np
import psutil

from app.parallel import CORES
from benchmarks.harness import Collection, File, timed
from benchmarks.image_sets import Case, grades

LOAD_QUERIES = 200


def load_queries(cases: Sequence[Case]) -> list[File]:
    """A few from every part of the set."""
    return [case.query for case in cases[:: max(1, len(cases) // LOAD_QUERIES)]]


def one_at_a_time(collection: Collection, cases: Sequence[Case]) -> dict[str, float]:
    runs = [timed(collection.search, case.query) for case in cases]
    seconds, answers = zip(*runs, strict=True)
    stages = dict.fromkeys(stage for answer in answers for stage in answer["timings_ms"])
    return {
        "search, median ms": 1000 * float(np.median(seconds)),
        "search, p95 ms": _p95_ms(seconds),
        **{
            f"of which {stage}, median ms": float(
                np.median([answer["timings_ms"].get(stage, 0) for answer in answers])
            )
            for stage in stages
        },
        **grades(cases, answers),
    }


def two_clients(collection: Collection, queries: Sequence[File]) -> dict[str, float]:
    def rate_and_cores(clients: int) -> tuple[float, float]:
        psutil.cpu_percent()  # starts the count
        with ThreadPoolExecutor(clients) as pool:
            seconds, _ = timed(lambda: list(pool.map(collection.search, queries)))
        return len(queries) / seconds, psutil.cpu_percent() / 100 * CORES

    (one, cores_for_one), (two, cores_for_two) = rate_and_cores(1), rate_and_cores(2)
    return {
        "searches a second, one client": one,
        "two clients against one": two / one,
        "cores busy, one client": cores_for_one,
        "cores busy, two clients": cores_for_two,
    }


def during_a_rebuild(collection: Collection, queries: Sequence[File]) -> dict[str, float]:
    time_search = partial(timed, collection.search)
    idle = [seconds for seconds, _ in map(time_search, queries)]
    busy = []
    with ThreadPoolExecutor(1) as pool:
        rebuild = pool.submit(collection.rebuild)
        for query in cycle(queries):
            busy.append(time_search(query)[0])
            if rebuild.done():
                break
        rebuild.result()
    busy.append(time_search(queries[0])[0])  # this one meets the new snapshot
    return {
        "p95 during a rebuild against idle": _p95_ms(busy) / _p95_ms(idle),
        "slowest search around a rebuild, ms": 1000 * max(busy),
    }


def _p95_ms(seconds: Sequence[float]) -> float:
    return 1000 * float(np.quantile(seconds, 0.95))
