"""Who may do what. The gate judges each request by its path, before any of its body is read.

A route that meets a collection anywhere but in its path asks `grant_of(request)` about it.
"""

import re
import time
from collections import Counter
from dataclasses import dataclass

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.catalog.catalog import Catalog
from app.catalog.jobs import STARTER
from app.errors import Forbidden, Unauthorized
from app.storage import keys, shares
from app.storage.keys import Role

RANKS = {"read": 0, "write": 1, "admin": 2}
GUARDED = ("/v1", "/metrics")  # the rest is the same on every server: page, manual and probes
IN_COLLECTION = re.compile(r"/v1/(?:admin/)?collections/([^/]+)(.*)", re.DOTALL)
JOB = re.compile(r"/v1/jobs/[^/]+")
# These are posted, the first to a collection, and change nothing.
QUESTIONS = {"/search", "/searches", "/duplicates", "/reuses"}
OTHER_QUESTIONS = {
    "/v1/compare",
    "/v1/compare/picture",
    "/v1/compare/differences",
    "/v1/figures",
    "/v1/preview",
}
LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
PROXY_HEADERS = {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"}
KEYLESS = "Without a key, this server answers only"

router = APIRouter(tags=["access"])


@dataclass(frozen=True, slots=True)
class Grant:
    """What the caller may do. `collections` is null for all of them."""

    name: str | None
    role: Role
    collections: list[str] | None
    id: str | None = None

    def sees(self, *collections: str | None) -> bool:
        allowed = self.collections
        return allowed is None or all(name is None or name in allowed for name in collections)

    def require(self, role: Role, *collections: str | None) -> None:
        if RANKS[self.role] < RANKS[role]:
            raise Forbidden(f"This takes the role {role}, and the key has the role {self.role}.")
        if not self.sees(*collections):
            raise Forbidden(f"The key is only for {', '.join(self.collections or ())}.")


LOCAL_USER = Grant(None, "admin", None)


def grant_of(request: Request) -> Grant:
    return request.scope["grant"]


@router.get("/v1/key")
async def describe_key(request: Request) -> Grant:
    """The role and collections of the key that was sent."""
    return grant_of(request)


class Gate:
    def __init__(self, app: ASGIApp, catalog: Catalog) -> None:
        self.app = app
        self._database = catalog.database
        self._settings = catalog.settings
        self._bytes_under_way: Counter[str | None] = Counter()  # by reader's key
        self._needs_keys = catalog.settings.needs_keys
        self._trusted: dict[str, tuple[Grant, float]] = {}  # until when, by the key's hash

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            if not self._needs_keys:
                _check_host(headers)
            if scope["path"].startswith(GUARDED):
                scope["grant"] = grant = await self._identify(headers)
                grant.require(*needs_of(scope["method"], scope["path"]))
                STARTER.set(grant.id)
                if grant.role == "read" and scope["method"] == "POST":
                    return await self._within_share(grant.id, scope, receive, send)
        await self.app(scope, receive, send)

    async def _within_share(
        self, key_id: str | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Files wait on disk while their request is read and answered."""
        own_bytes = 0

        async def counted() -> Message:
            nonlocal own_bytes
            message = await receive()
            others_bytes = self._bytes_under_way[key_id] - own_bytes
            own_bytes += len(message.get("body", b""))
            self._bytes_under_way[key_id] = others_bytes + own_bytes
            shares.check_disk_share(self._settings, others_bytes, own_bytes)
            return message

        try:
            await self.app(scope, counted, send)
        finally:
            self._bytes_under_way[key_id] -= own_bytes

    async def _identify(self, headers: dict[bytes, bytes]) -> Grant:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            return await self._grant_for(keys.digest(secret.strip()))
        if self._needs_keys:
            raise Unauthorized(
                "This server needs `Authorization: Bearer KEY`. `shapeseek keys create` makes one."
            )
        _check_origin(headers)
        return LOCAL_USER

    async def _grant_for(self, sha256: str) -> Grant:
        now = time.monotonic()
        if (known := self._trusted.get(sha256)) and now < known[1]:
            return known[0]
        grant = await run_in_threadpool(self._read_grant, sha256)
        self._trusted[sha256] = grant, now + keys.TRUSTED_FOR_S
        return grant

    def _read_grant(self, sha256: str) -> Grant:
        with self._database.read() as connection:
            key = keys.valid(connection, sha256)
        if key is None:
            raise Unauthorized("The key is unknown, or has been revoked.")
        return Grant(key.name, key.role, key.collections, key.id)


def needs_of(method: str, path: str) -> tuple[Role, str | None]:
    """The role and the collection. Whatever is not known to be a question counts as a write."""
    found = IN_COLLECTION.fullmatch(path)
    collection, rest = found.groups() if found else (None, None)
    if path.startswith("/v1/admin") or (method == "DELETE" and rest == ""):
        return "admin", collection
    is_question = method == "POST" and (rest in QUESTIONS or path in OTHER_QUESTIONS)
    is_cancel = method == "DELETE" and JOB.fullmatch(path)  # its route asks whose job it is
    return "read" if is_question or is_cancel or method in ("GET", "HEAD") else "write", collection


def _check_host(headers: dict[bytes, bytes]) -> None:
    """A site can point its own name at this machine, and a proxy can open it to a network."""
    is_direct = PROXY_HEADERS.isdisjoint(headers)
    if not (is_direct and LOOPBACK_HOST.fullmatch(headers.get(b"host", b""))):
        raise Forbidden(
            f"{KEYLESS} under the Host localhost or 127.0.0.1, and through no proxy. "
            "To serve others, set SHAPESEEK_REQUIRE_KEYS=true."
        )


def _check_origin(headers: dict[bytes, bytes]) -> None:
    """A browser sends no Origin for a picture or a script, but still says that it is foreign."""
    own = b"http://" + headers[b"host"]
    is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    if is_foreign or headers.get(b"origin", own) != own:
        raise Forbidden(f"{KEYLESS} its own page, and this request has another Origin.")
