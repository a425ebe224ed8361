"""What an operator sees of each request: its id, its line in the log, and /metrics."""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPMethod

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.access import grant_of
from app.api.context import Context, context_of
from app.errors import Forbidden
from app.storage import collections, heartbeats, jobs

USABLE_ID = re.compile(rb"[\w.:-]{1,128}")
UNLOGGED = {"/healthz", "/readyz", "/metrics"}
CLIENT_LEFT = 499  # as nginx has it
METHODS = set(HTTPMethod)
DURATIONS = Histogram(
    "shapeseek_request_seconds",
    "From the start of a request to the end of its answer.",
    ["method", "route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)

log = logging.getLogger(__name__)
router = APIRouter(tags=["health"])


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), CLIENT_LEFT
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given if USABLE_ID.fullmatch(given) else secrets.token_hex(8).encode()
        logs.request_id.set(request_id.decode())

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Labels come from short lists of ours, or a caller could fill the memory with new ones.
    method = scope["method"] if scope["method"] in METHODS else "other"
    DURATIONS.labels(method, getattr(scope.get("route"), "path", "other"), status).observe(seconds)
    if scope["path"] not in UNLOGGED:
        fields = {
            "method": method,
            "path": scope["path"],
            "status": status,
            "ms": round(1000 * seconds, 1),
            "client": scope["client"] and scope["client"][0],
            "key": getattr(scope.get("grant"), "name", None),
        }
        log.info("request", extra={"fields": fields})


class _State(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Gauge]:
        context = self._context
        yield Gauge("shapeseek_ready", "1 once /readyz says so.", context.ready.is_set())
        yield Gauge("shapeseek_requests_under_way", "Computing or queued.", context.under_way)
        is_full = context.catalog.reserve.release_if_full()
        yield Gauge("shapeseek_disk_full", "1 while additions get 507.", is_full)
        # The figures of this process are wanted most when the database is away.
        with suppress(OperationalError), context.catalog.database.read() as connection:
            living, active = collections.living(connection), jobs.active(connection)
            counts = {
                "collections": len(living),
                "images": sum(collection.image_count for collection in living),
                "pages": sum(collection.page_count for collection in living),
                "jobs_queued": sum(job.state == "queued" for job in active),
                "jobs_running": sum(job.state == "running" for job in active),
                "workers": len(heartbeats.alive(connection, "worker")),
            }
            for name, count in counts.items():
                yield Gauge(f"shapeseek_{name}", "Over the whole deployment.", count)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(request: Request) -> Response:
    """In Prometheus's format."""
    if grant_of(request).collections is not None:
        raise Forbidden("Metrics count every collection, and the key is only for some.")
    context = context_of(request)
    is_shared = context.catalog.settings.processes > 1
    counted = MultiProcessCollector(None) if is_shared else REGISTRY
    content = generate_latest(counted) + generate_latest(_State(context))
    return Response(content, media_type=CONTENT_TYPE_LATEST)
