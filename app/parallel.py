"""Threads are ours to hand out: the kernels release the GIL, and the libraries get one each."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, wait

from app.machine import usable_cores

# Read here, since pools are made on import. `Settings.cores` refuses a value that is no count.
_CHOSEN = os.environ.get("SHAPESEEK_CORES", "")
CORES = (int(_CHOSEN) if _CHOSEN.isdecimal() else 0) or usable_cores()
LOOKAHEAD = 2 * CORES


def cap_library_threads() -> None:
    """Call before numpy is imported. Idle BLAS and OpenMP threads spin against ours."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")


def map_ahead[T, R](pool: Executor, function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """Like `pool.map`, but it draws only a few items ahead, so memory stays bounded."""
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) >= LOOKAHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait([future for future in running if not future.cancel()])
