import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from app.catalog.catalog import Catalog
from app.catalog.images import add_image
from app.catalog.jobs import start_rebuild
from app.imaging import open_document
from app.settings import Settings
from app.shapes import EXTRACTOR_VERSION
from tests.operations.make_data_folder import KEPT
from tests.operations.test_upkeep import finish
from tests.service.samples import mark
from tests.serving import Server, checked, encoded, wait_for

ARCHIVES = sorted(KEPT.glob("*.tar.xz"))


def turned_original(collection, image_id, page=1):
    """The archives outlive any way of drawing marks, so queries come from their own files."""
    with open_document(collection.request("GET", f"/images/{image_id}/file").content) as document:
        return encoded(np.rot90(document.render(page, 1000)))


def wait_for_jobs(server):
    wait_for(lambda: all(job["finished_at"] for job in server.items("/v1/jobs")))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_data_folder_of_any_earlier_version_opens(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    with Server(tmp_path) as server:
        collection = server.collection("marks")
        wait_for_jobs(server)
        wait_for(lambda: collection.search(image_id="m1")["unread_pages"] == 0)
        images = {image["name"]: image["id"] for image in collection.images()}
        assert list(images) == ["é/1.png", "book", "after-the-snapshot", "waiting.png"]
        for image_id in images.values():
            assert collection.found(turned_original(collection, image_id)) == [image_id]
        assert collection.search(turned_original(collection, "book", 2))["matches"][0]["page"] == 2
        assert [i["id"] for i in collection.images(filter='{"year": {"gte": 1800}}')] == ["m1"]
        [key] = json.loads(server.command("keys", "list", "--json"))
        assert (key["name"], key["role"], key["collections"]) == ("kept", "write", ["marks"])


def test_comparable_pages_are_searched_until_they_have_been_read_again(tmp_path, monkeypatch):
    catalog = Catalog(Settings(data=tmp_path))
    with closing(catalog.database):
        catalog.database.migrate()
        for seed in (1, 2):
            add_image(catalog, "marks", mark(seed), f"{seed}.png", {}, f"m{seed}")
        finish(catalog, start_rebuild(catalog, "marks", None))
    monkeypatch.setenv("PYTHONPATH", str(KEPT.with_name("next_extractor")))
    with Server(tmp_path, worker=False) as server, server.launch("worker") as worker:
        collection = server.collection("marks")
        query = turned_original(collection, "m1")

        def is_read_again():
            answer = collection.search(query)
            assert [match["image"]["id"] for match in answer["matches"]] == ["m1"]
            assert answer["unread_pages"] == 0
            return answer["background_version"] > 1

        try:
            wait_for(is_read_again)
        finally:
            worker.terminate()
    with closing(sqlite3.connect(tmp_path / "records.db")) as records:
        versions = records.execute("SELECT DISTINCT extractor_version FROM pages").fetchall()
    assert versions == [(EXTRACTOR_VERSION + 1,)]


def test_pages_of_an_unlike_extractor_are_read_again_while_searches_go_on(tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path)
    with closing(sqlite3.connect(tmp_path / "records.db")) as records, records:
        records.execute("UPDATE pages SET extractor_version = 0, shapes = x'00'")
        records.execute("UPDATE backgrounds SET extractor_version = 0")
        records.execute("UPDATE collections SET snapshot = replace(snapshot, '_v', '_v0')")

    with Server(tmp_path, worker=False) as server:
        collection = server.collection("marks")
        query = turned_original(collection, "m1")
        early = collection.search(query)
        assert (early["outcome"], early["unread_pages"], early["truncated"]) == (
            "incomplete",
            4,
            True,
        )
        collection.add(mark(20), "new")
        assert collection.found(mark(20)) == ["new"]
        checked(collection.request("PATCH", "/images/m1", json={"name": "renamed"}))

        with server.launch("worker") as worker:
            try:
                wait_for(lambda: collection.search(query)["unread_pages"] == 0)
                wait_for(lambda: collection.search(query)["background_version"] > 1)
            finally:
                worker.terminate()
        [match] = collection.search(query)["matches"]
        assert match["image"] == {"id": "m1", "name": "renamed", "metadata": {"year": 1801}}
        [job] = [job for job in server.items("/v1/jobs") if job["kind"] == "reextraction"]
        assert job["result"] == {"total": 3, "read": 3, "failed": 0}
