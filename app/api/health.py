"""Probes. They run on the event loop, so no amount of waiting work delays them."""

from fastapi import APIRouter, Request

from app.api.context import context_of
from app.catalog.models import Status
from app.errors import Unavailable

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> Status:
    return Status(status="ok")


@router.get("/readyz")
async def is_ready(request: Request) -> Status:
    """503 until searches run at full speed."""
    if not (context := context_of(request)).ready.is_set():
        raise Unavailable(context.starting)
    return Status(status="ready")
