from tests.service.samples import BLANK, book, mark, parts, store_of, turned, zipped
from tests.serving import checked, problem, wait_for


def statuses(results):
    return {result["name"]: result["status"] for result in results}


def test_an_import_gives_a_result_for_each_file_and_adds_only_what_is_new(collection):
    archive = zipped({"été/": b"", "été/2.png": mark(2), "__MACOSX/._2.png": b"x", "../3": mark(3)})
    files = {"1.png": mark(1), "notes.txt": b"text", "more.zip": archive}
    summary, results = collection.run("/imports", files=parts(files))
    assert statuses(results) == {
        "1.png": "added",
        "notes.txt": "failed",
        "été/2.png": "added",
        "__MACOSX/._2.png": "skipped",
        "../3": "added",
    }
    assert results[1]["error"]["type"].endswith("unreadable-image")
    assert (summary["total"], summary["added"], summary["failed"]) == (5, 3, 1)
    assert collection.found(turned(2)) == [results[2]["image"]["id"]]

    summary, _ = collection.run("/imports", files=parts(files | {"4.png": mark(4)}))
    assert (summary["added"], summary["unchanged"], len(collection.images())) == (1, 3, 4)
    wait_for(lambda: not store_of(collection.server).keys("inputs"))


def test_a_changed_file_replaces_its_namesake_only_when_asked(collection):
    collection.add(mark(1), "kept-id", name="a.png", client="x")
    _, [result] = collection.run("/imports?replace=true", files=parts({"a.png": mark(2)}))
    assert result["status"] == "replaced" and result["image"]["metadata"] == {"client": "x"}
    assert (collection.found(mark(1)), collection.found(mark(2))) == ([], ["kept-id"])
    _, [result] = collection.run("/imports", files=parts({"a.png": mark(3)}))
    assert result["status"] == "added" and len(collection.images()) == 2


def test_metadata_comes_from_a_csv_and_a_rerun_updates_it(collection):
    def load(table):
        files = parts({"scans.zip": zipped({"box/1.png": mark(1), "box/2.png": mark(2)})})
        files.append(("metadata_csv", ("m.csv", table)))
        return collection.run("/imports", files=files, data={"metadata": '{"lot": 7}'})

    summary, _ = load(b"name,year\n1.png,1850\n9.png,1900\n")
    assert [image["metadata"] for image in collection.images()] == [
        {"lot": 7, "year": "1850"},
        {"lot": 7},
    ]
    assert (summary["files_without_csv_row"], summary["csv_names_without_file"]) == (1, ["9.png"])
    _, results = load(b"name,year\n1.png,1850\n2.png,1860\n")
    assert statuses(results) == {"box/1.png": "unchanged", "box/2.png": "updated"}
    assert len(collection.images(filter='{"year": {"gte": 1855}}')) == 1


def test_a_files_folder_can_become_metadata(collection):
    collection.run("/imports?folder_key=brand", files=parts({"all/acme/1": BLANK, "2": BLANK}))
    assert [image["metadata"] for image in collection.images()] == [{"brand": "acme"}, {}]


def test_a_bad_batch_is_refused_before_anything_is_stored(collection):
    def start(files):
        return collection.request("POST", "/imports", files=files)

    assert "files" in problem(start(None), 422)
    assert "damaged" in problem(start(parts({"a.zip": zipped({"a": mark(1)})[:-30]})), 422)
    assert "`name`" in problem(start({"files": mark(1), "metadata_csv": b"title,year\n"}), 422)
    problem(collection.request("GET"), 404)


def test_a_damaged_member_of_a_zip_fails_alone(collection):
    archive = bytearray(zipped({"1.png": mark(1), "2.png": mark(2)}))
    archive[200:220] = bytes(20)
    _, results = collection.run("/imports", files=parts({"a.zip": bytes(archive)}))
    assert statuses(results) == {"1.png": "failed", "2.png": "added"}
    assert "zip" in results[0]["error"]["detail"]


def test_a_cancelled_import_stops_and_leaves_no_stray_file(server, collection):
    archive = zipped({f"{n}.png": mark(1) for n in range(2000)})
    job = checked(collection.request("POST", "/imports", files=parts({"a.zip": archive})))
    route = f"/v1/jobs/{job['id']}"
    wait_for(lambda: checked(server.http.get(route))["progress"] > 0)
    job = checked(server.http.delete(route))
    assert job["state"] == "cancelled" and 0 < job["result_count"] < 2000

    def stored():
        return sum(job["id"] in key for key in store_of(server).keys("originals"))

    wait_for(lambda: stored() == job["result_count"])
    assert len(collection.images()) == job["result_count"]
    assert len(list(server.items(f"{route}/results", limit=7))) == job["result_count"]
    collection.request("DELETE")
    wait_for(lambda: stored() == 0)


def test_deletions_take_ids_or_a_filter(collection):
    for number in range(5):
        collection.add(BLANK, f"i{number}", number=number)
    summary, results = collection.run("/deletions", json={"ids": ["i0", "none", "i0"]})
    assert results == [{"id": "i0", "status": "deleted"}, {"id": "none", "status": "not_found"}]
    summary, _ = collection.run("/deletions", json={"filter": {"number": {"gte": 3}}})
    assert summary["deleted"] == 2
    for body in ({}, {"filter": {}}, {"ids": [], "filter": {"a": 1}}, {"filter": {"a": {}}}):
        problem(collection.request("POST", "/deletions", json=body), 422)
    assert [image["id"] for image in collection.images()] == ["i1", "i2"]
    jobs = list(collection.server.items("/v1/jobs", collection=collection.name, limit=1))
    assert [job["result"]["deleted"] for job in jobs] == [2, 1]


def test_a_batch_search_answers_for_each_file(collection):
    collection.add(mark(1), "a")
    files = {"hit": turned(1), "miss": mark(50), "blank": BLANK, "bad": b"?", "book": book(50, 1)}
    summary, results = collection.run("/searches", files=parts(files))
    outcomes = ["matched", "no_match", "no_shapes_in_query", "failed", "matched"]
    assert statuses(results) == dict(zip(files, outcomes, strict=True))
    assert results[0]["answer"]["matches"] == collection.search(turned(1))["matches"]
    assert (summary["total"], summary["matched"]) == (5, 2)


def test_one_collection_is_searched_against_another_or_itself(server, collection):
    queries = server.collection()
    for name, content in {"a": mark(1), "b": turned(1), "c": mark(2)}.items():
        queries.add(content, name)
    collection.add(mark(2), "stored")

    def matches(searched):
        _, results = searched.run("/searches", params={"source": queries.name})
        return {r["image_id"]: [m["image"]["id"] for m in r["answer"]["matches"]] for r in results}

    assert matches(collection) == {"a": [], "b": [], "c": ["stored"]}
    assert matches(queries) == {"a": ["b"], "b": ["a"], "c": []}
