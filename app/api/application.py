"""The routes, put together."""

from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import web
from app.api import (
    access,
    collections,
    compare,
    duplicates,
    findings,
    health,
    images,
    jobs,
    monitoring,
    problems,
    reuses,
    review,
    search,
)
from app.api.context import Context


def create_app(context: Context) -> FastAPI:
    app = FastAPIOffline(
        title="Shapeseek",
        summary="Search images by shape, with a number of false alarms for every match.",
        version="1",
        redoc_url=None,
        responses=problems.DOCUMENTED,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    # From the inside out, so the gate's refusals become problems, and those are observed.
    app.add_middleware(access.Gate, catalog=context.catalog)
    problems.install(app)
    app.add_middleware(monitoring.Observer)
    in_order_of_trial = (
        search,
        compare,
        images,
        jobs,
        duplicates,
        reuses,
        findings,
        review,
        collections,
        health,
        access,
        monitoring,
    )
    for routes in in_order_of_trial:
        app.include_router(routes.router)
    web.install(app)
    _describe_keys(app)
    return app


def _describe_keys(app: FastAPI) -> None:
    """Gives /docs its button for a key, without the dependency that FastAPI would want for it."""
    describe = app.openapi

    def describe_with_keys() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}, {}]}

    app.openapi = describe_with_keys  # type: ignore[method-assign]
