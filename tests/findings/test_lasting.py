"""Findings under keys, and through a backup, a new extractor and the end of their job."""

import time
from contextlib import closing

import pytest
from sqlalchemy import func, select, update

from app.settings import Settings
from app.storage import jobs, keys, schema
from app.storage.backup import back_up, restore
from app.storage.database import open_database
from tests.findings.keeping import Findings, Screening, at, photo, summary
from tests.service.samples import mark
from tests.serving import Server, checked, problem, wait_for


@pytest.fixture(scope="module")
def own_server(tmp_path_factory, new_deployment):
    with Server(tmp_path_factory.mktemp("findings"), **new_deployment()) as server:
        yield server


def settings_of(server):
    return Settings(data=server.data, **server.settings)


def key(server, role, *collections):
    with closing(open_database(settings_of(server))) as database, database.write() as connection:
        return {"Authorization": f"Bearer {keys.create(connection, 'test', role, collections)[1]}"}


def test_a_key_sees_no_place_and_no_screening_beyond_its_collections(own_server):
    marks, secret = own_server.collection(), own_server.collection()
    marks.add(mark(3), "acme")
    secret.add(photo(3), "street", "unreleased.jpg")
    screening = Screening(marks, source=secret.name)
    [finding] = screening.keep()
    shown, hidden = finding["places"]

    writer = Findings(marks, key(own_server, "write", marks.name))
    assert (
        writer.get(finding)["places"] == [shown] and writer.get(finding)["counts"]["proposed"] == 1
    )
    for form in ("csv", "annotations", "html"):
        assert "unreleased" in Findings(marks).export(form).text
        assert "unreleased" not in writer.export(form).text
    problem(writer.picture(finding, hidden), 404)
    reaching = {"name": "x", "places": [at("street", collection=secret.name)]}
    problem(writer.request("POST", json=reaching), 403)
    for method, route in [
        ("GET", "/review"),
        ("GET", "/photos/0"),
        ("GET", "/photos/0/pages/1"),
        ("PATCH", "/hits/0.0"),
        ("POST", "/hits/0.0/example"),
        ("POST", "/findings"),
        ("DELETE", "/photos"),
    ]:
        problem(screening.request(method, route, headers=writer.headers, json={}), 403)

    merged = writer.post(writer.make("merged"), "merge", findings=[finding["id"]])
    assert Findings(marks).get(merged)["places"] == [shown, hidden]

    reader = Findings(marks, key(own_server, "read"))
    assert len(reader.get(merged)["places"]) == 2
    problem(reader.request("DELETE", f"/{merged['id']}"), 403)
    problem(screening.request("PATCH", "/hits/0.0", headers=reader.headers, json={}), 403)


def test_findings_outlive_a_restore_a_new_extractor_a_rebuild_and_their_job(
    own_server, new_deployment, tmp_path
):
    marks = own_server.collection()
    marks.add(mark(3), "acme")
    screening = Screening(marks, {"street.jpg": photo(3)})
    screening.decide("0.0", state="confirmed", note="on a van")
    [finding] = screening.keep()
    assert summary(finding) == [("acme", "confirmed"), ("street.jpg", "confirmed")]
    queries = screening.queries()

    def state_of(findings):
        pictures = [findings.picture(finding, place).content for place in finding["places"]]
        return findings.all(), pictures, findings.export("annotations").json()["items"]

    before = state_of(Findings(marks))
    back_up(settings_of(own_server), tmp_path / "backup", lambda _: None)
    restored = Server(tmp_path / "restored", **new_deployment())
    restore(tmp_path / "backup", settings_of(restored), lambda _: None)
    with closing(open_database(settings_of(restored))) as database:
        with database.write() as connection:
            connection.execute(update(schema.pages).values(extractor_version=0))
        with restored:
            findings = Findings(restored.collection(marks.name))
            wait_for(lambda: findings.collection.found(photo(3)))
            findings.collection.rebuild()
            assert checked(restored.http.get(f"{screening.route}/review"))["items"] == queries
            checked(restored.http.get(queries[0]["photo"]))

            with database.write() as connection:
                jobs.forget_ended_before(connection, time.time())
                for table in (schema.kept_pages, schema.decisions):
                    assert connection.scalar(select(func.count()).select_from(table)) == 0
            assert state_of(findings) == before
            assert findings.make("next")["id"] > finding["id"]
