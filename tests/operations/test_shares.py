"""One key's work does not stop another's."""

import http.client
from contextlib import closing
from datetime import datetime

import pytest

from app.limits import MAX_WAITING_JOBS, MB
from app.settings import Settings
from app.storage import jobs, shares
from app.storage.database import open_database
from tests.operations.test_access import key
from tests.service.samples import mark, parts
from tests.serving import Server, checked, problem, wait_for

LARGE = mark(1) + bytes(600_000)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, new_deployment):
    """Its jobs stay queued, since it has no worker."""
    settings = new_deployment() | {"worker": False, "reader_share_mb": 1}
    with Server(tmp_path_factory.mktemp("shared"), **settings) as server:
        server.collection("c").add(mark(1))
        yield server


def settings_of(server):
    return Settings(data=server.data, **server.settings)


def id_of(server, headers):
    return checked(server.http.get("/v1/key", headers=headers))["id"]


def send(server, route, headers, content=LARGE):
    files = parts({"1.png": content})
    return server.collection("c").request("POST", route, files=files, headers=headers)


def test_a_key_that_has_filled_its_share_of_jobs_stops_no_other(shared):
    greedy, other = key(shared, "read"), key(shared, "write")
    greedy_id = id_of(shared, greedy)
    with closing(open_database(settings_of(shared))) as database, database.write() as connection:
        for _ in range(MAX_WAITING_JOBS):
            jobs.create(connection, "duplicates", "c", {}, started_by=greedy_id)
    assert "your jobs are waiting" in problem(send(shared, "/searches", greedy, mark(1)), 503)
    assert send(shared, "/imports", other).status_code == 202


def test_a_readers_waiting_files_keep_to_its_share_of_the_disk(shared):
    reader, writer = key(shared, "read"), key(shared, "write")
    first = send(shared, "/searches", reader)
    assert "share of the disk" in problem(send(shared, "/searches", reader), 503)
    for headers in (key(shared, "read"), writer, writer):
        assert send(shared, "/searches", headers).status_code == 202
    checked(shared.http.delete(first.headers["location"], headers=reader))
    assert send(shared, "/searches", reader).status_code == 202


def test_so_do_those_that_it_is_still_sending(shared):
    reader = key(shared, "read")
    request = shared.http.build_request(
        "POST", "/v1/preview", files={"file": LARGE}, headers=reader
    )
    body = request.read()

    def statuses_beside(headers):
        with closing(http.client.HTTPConnection(shared.url.removeprefix("http://"))) as slow:
            slow.request("POST", "/v1/preview", body[:-10], dict(request.headers))
            quick = shared.http.post("/v1/preview", files={"file": LARGE}, headers=headers)
            slow.send(body[-10:])
            return sorted([quick.status_code, slow.getresponse().status])

    assert wait_for(lambda: statuses_beside(reader) == [200, 503], 30)
    assert statuses_beside(key(shared, "read")) == [200, 200]


@pytest.mark.parametrize(("role", "kept"), [("read", 2), ("write", 4)])
def test_a_readers_oldest_results_give_way_to_its_newest(shared, role, kept):
    key_id, settings, routes = id_of(shared, key(shared, role)), settings_of(shared), []
    with closing(open_database(settings)) as database, database.write() as connection:
        for _ in range(4):
            job = jobs.create(connection, "duplicates", "c", {}, started_by=key_id)
            jobs.add_results(connection, job.key, 0, ["x" * (2 * MB // 5)], {})
            jobs.end(connection, job.key, "done")
            routes.append(f"/v1/jobs/{job.id}")
        shares.forget_results_beyond_share(connection, settings, key_id)
    assert [route for route in routes if shared.http.get(route).is_success] == routes[-kept:]


def test_a_keys_long_jobs_leave_places_for_others(server, collection):
    collection.add(mark(1))
    reader, many = key(server, "read"), parts({f"{n}.png": mark(1) for n in range(3000)})
    long = [collection.request("POST", "/searches", files=many, headers=reader) for _ in range(4)]
    try:
        collection.run("/imports", files=parts({"2.png": mark(2)}))
        states = [checked(server.http.get(job.headers["location"]))["state"] for job in long]
        assert states == ["running", "running", "queued", "queued"]
    finally:
        for job in reversed(long):
            server.http.delete(job.headers["location"])


def test_a_keys_jobs_begin_in_the_order_in_which_they_were_asked_for(tmp_path, new_deployment):
    with Server(tmp_path, **new_deployment(), worker=False) as server:
        collection = server.collection()
        collection.add(mark(1))
        asked = [collection.request("POST", "/deletions", json={"ids": ["x"]}) for _ in range(6)]
        server.stop()
        server.settings["worker"] = True
        server.start()
        ends = [datetime.fromisoformat(server.finish(job)["finished_at"]) for job in asked]
        assert ends == sorted(ends)  # deletions run one at a time
