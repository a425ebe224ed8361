import json
import re
from contextlib import closing

import pytest

from app.settings import Settings
from app.storage import keys
from app.storage.database import open_database
from tests.service.samples import mark
from tests.serving import Server, checked, problem

ALSO_FOR_READERS = {  # besides every GET outside /v1/admin
    "POST /v1/collections/{collection}/search",
    "POST /v1/collections/{collection}/searches",
    "POST /v1/collections/{collection}/duplicates",
    "POST /v1/collections/{collection}/reuses",
    "POST /v1/compare",
    "POST /v1/compare/differences",
    "POST /v1/compare/picture",
    "POST /v1/figures",
    "POST /v1/preview",
    "DELETE /v1/jobs/{id}",
}
ADMIN = {
    "DELETE /v1/collections/{collection}",
    "GET /v1/admin/collections/{collection}/background",
    "POST /v1/admin/collections/{collection}/background/rebuild",
}
PUBLIC = {"GET /healthz", "GET /readyz"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory, new_deployment):
    """Its jobs stay queued, since it has no worker."""
    settings = new_deployment() | {"require_keys": True, "worker": False}
    with Server(tmp_path_factory.mktemp("locked"), **settings) as server:
        server.http.headers.update(key(server, "admin"))
        for name in ("ours", "theirs"):
            server.collection(name).add(mark(1), "one")
        del server.http.headers["Authorization"]
        yield server


def key(server, role, *collections):
    database = open_database(Settings(data=server.data, **server.settings))
    with closing(database), database.write() as connection:
        return bearer(keys.create(connection, "test", role, collections)[1])


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def refused(server, headers, status, collection="absent"):
    """Which of all the routes in the schema answer with this status."""
    paths = checked(server.http.get("/openapi.json"))["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}

    def status_of(route):
        method, path = re.sub(r"{\w+}", "1", route.replace("{collection}", collection)).split()
        return server.http.request(method, path, headers=headers).status_code

    return {route for route in routes if status_of(route) == status}, routes


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "127.0.0.1.example"])
def test_any_address_but_loopback_needs_keys(host):
    assert Settings(host=host).needs_keys and not Settings().needs_keys


@pytest.mark.parametrize("headers", [{}, bearer("shapeseek_0"), {"Authorization": "Basic YTpi"}])
def test_only_probes_and_pages_answer_without_a_valid_key(locked, headers):
    turned_away, routes = refused(locked, headers, 401)
    assert turned_away == routes - PUBLIC
    assert locked.http.get("/v1/jobs").headers["www-authenticate"] == "Bearer"
    assert locked.http.get("/docs").is_success


def test_each_role_reaches_its_routes_and_no_others(locked):
    forbidden, routes = refused(locked, key(locked, "read"), 403)
    changes = {route for route in routes if not route.startswith("GET")}
    assert forbidden == changes - ALSO_FOR_READERS | ADMIN
    assert refused(locked, key(locked, "write"), 403)[0] == ADMIN
    assert refused(locked, key(locked, "admin"), 403)[0] == set()


def test_a_key_for_some_collections_reaches_no_other_by_path(locked):
    limited = key(locked, "admin", "ours")
    forbidden, routes = refused(locked, limited, 403, collection="theirs")
    assert forbidden == {route for route in routes if "{collection}" in route} | {"GET /metrics"}
    listed = checked(locked.http.get("/v1/collections", headers=limited))["items"]
    assert [collection["name"] for collection in listed] == ["ours"]
    assert checked(locked.http.get("/v1/key", headers=limited))["collections"] == ["ours"]


@pytest.mark.parametrize(
    "route",
    [
        "/v1/collections/ours/searches?source={}",
        "/v1/admin/collections/ours/background/rebuild?source={}",
        "/v1/compare?a_id=one&b_id=one&collection={}",
        "/v1/compare?a_id=one&b_id=one&collection=ours&a_collection={}",
        "/v1/compare/picture?a_id=one&b_id=one&collection=ours&b_collection={}",
    ],
)
def test_nor_by_a_parameter(locked, route):
    limited = key(locked, "admin", "ours")
    assert locked.http.post(route.format("ours"), headers=limited).is_success
    problem(locked.http.post(route.format("theirs"), headers=limited), 403)


def test_nor_by_a_form_field(locked):
    form = {"files": {"source": (None, "theirs")}, "headers": key(locked, "read", "ours")}
    problem(locked.http.post("/v1/collections/ours/searches", **form), 403)


def test_nor_through_jobs(locked):
    everything, limited = key(locked, "admin"), key(locked, "write", "ours")

    def start(route):
        return checked(locked.http.post(route, headers=everything))["id"]

    own = start("/v1/collections/ours/duplicates")
    rebuild = start("/v1/admin/collections/ours/background/rebuild")
    foreign = {
        start("/v1/collections/theirs/duplicates"),
        start("/v1/collections/ours/searches?source=theirs"),
    }
    for job in foreign:
        for method, rest in (("GET", ""), ("GET", "/results"), ("DELETE", "")):
            problem(locked.http.request(method, f"/v1/jobs/{job}{rest}", headers=limited), 403)
    for query in ("", "?collection=theirs", "?collection=ours"):
        listed = locked.http.get(f"/v1/jobs{query}", headers=limited).text
        assert (own in listed) == ("theirs" not in query) and "theirs" not in listed
    problem(locked.http.delete(f"/v1/jobs/{rebuild}", headers=limited), 403)
    assert checked(locked.http.delete(f"/v1/jobs/{own}", headers=limited))["state"] == "cancelled"


def test_a_key_is_made_used_listed_and_revoked_from_the_command_line(locked):
    secret = locked.command("keys", "create", "scanner", "--role=write", "-c", "ours").strip()
    assert checked(locked.http.get("/v1/key", headers=bearer(secret)))["role"] == "write"
    random_part = re.sub(".*_", "", secret).encode()
    assert not any(random_part in file.read_bytes() for file in locked.data.glob("records.db*"))

    locked.command("keys", "revoke", "scanner")
    assert "revoked" in problem(locked.http.get("/v1/key", headers=bearer(secret)), 401)
    listed = json.loads(locked.command("keys", "list", "--json"))[-1]
    assert (listed["name"], listed["collections"]) == ("scanner", ["ours"]) and listed["revoked_at"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:8000"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_on_loopback_another_site_can_neither_read_nor_write(server, collection, headers):
    problem(server.http.get("/v1/collections", headers=headers), 403)
    problem(collection.request("POST", "/images", files={"file": mark(1)}, headers=headers), 403)
    problem(collection.request("GET"), 404)


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8000"])
def test_on_loopback_its_own_page_needs_no_key(server, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert checked(server.http.get("/v1/key", headers=headers))["role"] == "admin"
