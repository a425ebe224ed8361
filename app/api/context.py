"""What routes share: the catalog, and the queue for heavy work."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import Path, Query, Request, Response
from pydantic_core import to_json

from app import limits
from app.catalog.catalog import Catalog
from app.catalog.parameters import NAME_PATTERN
from app.errors import Unavailable
from app.parallel import CORES

# More than the cores: an upload also waits for the disk, and one long file must not stop the rest.
THREADS = CORES + 2
DEFAULT_LIMIT = 100


Name = Annotated[str, Path(pattern=NAME_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=limits.MAX_RESULTS)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")]


class Context:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.ready = threading.Event()  # to search at full speed
        self.starting = "Starting. The first start after installing compiles the kernels."
        self.under_way = 0  # running or waiting; only the event loop touches it
        self._pool = ThreadPoolExecutor(THREADS, "request")

    async def compute[T](self, work: Callable[[], T]) -> T:
        """Run what decodes or matches, in a queue of bounded length."""
        if self.under_way >= THREADS + self.catalog.settings.max_waiting:
            raise Unavailable("The server has too much work waiting. Send this again shortly.")
        self.under_way += 1
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._pool, contextvars.copy_context().run, work)
        finally:
            self.under_way -= 1


def context_of(request: Request) -> Context:
    # Not a FastAPI dependency: solving one costs a hot path more than it is worth.
    return request.app.state.context


def catalog_of(request: Request) -> Catalog:
    return context_of(request).catalog


def json_response(content: object, status: int = 200, **headers: str) -> Response:
    """Skips FastAPI's validation of what we have just built."""
    return Response(to_json(content), status, headers, "application/json")
