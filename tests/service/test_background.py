import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from app.catalog.upkeep import TAIL_PAGES_AT_A_PAUSE
from tests.service.samples import mark, parts, store_of, turned
from tests.serving import Server, encoded, problem, wait_for


def fill(collection, seeds):
    collection.run("/imports", files=parts({f"{seed}": mark(seed) for seed in seeds}))


def found(collection, seed):
    return [match["image"]["name"] for match in collection.search(turned(seed))["matches"]]


def test_a_rebuild_is_swapped_in_while_searches_go_on(collection):
    fill(collection, range(1, 13))
    assert (
        collection.background()["version"] == collection.search(mark(2))["background_version"] == 0
    )
    with ThreadPoolExecutor(1) as pool:
        rebuild = pool.submit(collection.rebuild)
        while not rebuild.done():
            assert found(collection, 2) == ["2"]
        rebuild.result()
    state = collection.background()
    assert (state["version"], state["source"], state["pages_then"]) == (1, collection.name, 12)
    assert collection.search(mark(2))["background_version"] == 1

    collection.add(mark(20), "late")
    collection.request("DELETE", f"/images/{collection.found(mark(2))[0]}")
    assert (found(collection, 20), found(collection, 2)) == (["late"], [])
    assert collection.background()["pages_added_since"] == 1


def test_a_collection_that_doubles_is_rebuilt_by_itself_from_its_source(server, collection):
    source = server.collection()
    fill(source, range(60, 70))
    fill(collection, range(1, 5))
    problem(server.http.post(f"{collection.background_route}/rebuild?source=none"), 404)
    collection.rebuild(source=source.name)
    fill(collection, range(5, 37))
    wait_for(lambda: collection.background()["version"] == 2)
    state = collection.background()
    assert (state["source"], state["pages_then"], state["stale"]) == (source.name, 36, False)


def test_records_outlive_a_kill_and_mend_a_damaged_index_and_background(tmp_path):
    with Server(tmp_path) as server:
        collection = server.collection()
        fill(collection, range(1, 5))
        collection.rebuild()
        collection.add(mark(20), "late", secret="in-no-file-afterwards")
        server.kill()
        damaged = list((tmp_path / "indexes").iterdir())
        for path in damaged:
            path.write_bytes(path.read_bytes()[:100])
        with closing(sqlite3.connect(tmp_path / "records.db")) as database, database:
            database.execute("UPDATE backgrounds SET content = substr(content, 1, 50)")

        server.start()
        assert (found(collection, 2), found(collection, 20)) == (["2"], ["late"])
        wait_for(lambda: collection.background()["version"] == 2)
        wait_for(lambda: damaged and not any(path.exists() for path in damaged))

        holding_codes = list((tmp_path / "indexes").iterdir())
        collection.request("DELETE", "/images/late")
        wait_for(lambda: not any(path.exists() for path in holding_codes))
        records = list(tmp_path.glob("records.db*"))
        wait_for(lambda: not any(b"in-no-file-afterwards" in f.read_bytes() for f in records))
        assert (found(collection, 2), found(collection, 20)) == (["2"], [])


def test_a_large_import_is_done_only_once_its_index_is_saved(server, collection):
    pages = [np.full((16, 16), 255, np.uint8)] * (TAIL_PAGES_AT_A_PAUSE // 2)
    files = {"a.tif": encoded(*pages), "b.tif": encoded(*pages), "mark": mark(1)}
    before = set(store_of(server).keys("indexes"))
    summary, _ = collection.run("/imports", files=parts(files))
    assert summary["added"] == 3 and len(set(store_of(server).keys("indexes")) - before) >= 2
    assert found(collection, 1) == ["mark"]
