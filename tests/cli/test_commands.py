import csv
import io
import json
import os
import zipfile

import numpy as np
import pytest

from app import synthetic
from app.limits import MAX_QUERY_PAGES
from tests.serving import encoded

BLANK = encoded(np.full((64, 64), 255, np.uint8))


def mark(seed):
    return encoded(synthetic.mark(seed))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_add_reads_folders_and_says_what_it_left_out(shapeseek, collection):
    shapeseek.save(
        {
            'art/é "x" 100%/a.png': mark(1),
            "art/no extension": mark(2),
            "art/blank.png": BLANK,
            "art/cut.png": mark(3)[:200],
            "art/notes.txt": b"notes",
            "art/a.xmp": b"<x:xmpmeta/>",
            "art/.git/b.png": mark(4),
        }
    )
    os.mkfifo(shapeseek.folder / "art/pipe")
    (shapeseek.folder / "art/loop").symlink_to(".")
    (shapeseek.folder / "art/gone.png").symlink_to("nowhere")

    table, summary = shapeseek("add", "art", code=2)
    assert "3 added, 5 skipped, 2 failed" in summary
    lines = {line.split()[0]: line for line in table.splitlines()}
    assert "cut short" in lines["art/cut.png"] and "Not an image" in lines["art/notes.txt"]
    assert "shape" in lines["art/blank.png"]
    names = {image["name"] for image in collection.images()}
    assert names == {'art/é "x" 100%/a.png', "art/no extension", "art/blank.png"}

    assert "1 unchanged" in shapeseek("add", "art/no extension")[1]
    assert "3 unchanged" in shapeseek("add", shapeseek.folder / "art", code=2)[1]


def test_every_file_has_one_result_across_batches_and_listings(shapeseek, monkeypatch):
    monkeypatch.setattr("app.cli.files.BATCH_FILES", 3)
    monkeypatch.setattr("app.limits.MAX_RESULTS", 2)
    names = [f"in/{number}.png" for number in range(10)]
    shapeseek.save(dict.fromkeys(names, BLANK))
    results = rows(shapeseek("add", "in", "--csv")[0])
    assert [(row["name"], row["status"]) for row in results] == [(n, "added") for n in names]


def test_add_takes_zips_and_replaces_on_request(shapeseek, collection):
    with zipfile.ZipFile(shapeseek.folder / "book.zip", "w") as archive:
        archive.writestr("a.png", mark(1))
    shapeseek.save({"a.png": mark(2), "b.png": mark(3), "other/a.png": mark(4)})
    shapeseek("add", "book.zip", "b.png")
    [result] = json.loads(shapeseek("add", "a.png", "--replace", "--json")[0])
    assert result["status"] == "replaced" and len(collection.images()) == 2
    namesake = shapeseek.folder / "other/a.png"
    assert "both be named" in shapeseek("add", "a.png", namesake, "--replace", code=2)[1]


def test_add_joins_metadata_and_reports_what_did_not_join(shapeseek, collection):
    table = b"name;year\nred.png;1999\nlost.png;2001\n"
    shapeseek.save({"m/acme/red.png": mark(1), "m/zeta/old.png": mark(2), "t.csv": table})
    sources = "--metadata-csv", "t.csv", "--folder-key", "brand", "--metadata", '{"client": "a"}'
    table, remarks = shapeseek("add", "m", *sources)
    assert "m/zeta/old.png" in table and "No row" in table and "no file: lost.png" in remarks
    assert {image["name"]: image["metadata"] for image in collection.images()} == {
        "m/acme/red.png": {"client": "a", "brand": "acme", "year": "1999"},
        "m/zeta/old.png": {"client": "a", "brand": "zeta"},
    }


def test_exit_codes_tell_no_match_from_no_look_and_from_an_error(shapeseek, collection):
    shapeseek.save({"a.png": mark(1), "b.png": mark(2), "blank.png": BLANK, "bad.png": b"?"})
    assert collection.name in shapeseek("search", "a.png", code=2)[1]
    collection.add(mark(1), "one")
    assert "one" in shapeseek("search", "a.png")[0]
    out, remarks = shapeseek("search", "b.png", code=1)
    assert out == "" and remarks.startswith("No match.\nNear") and "--region" in remarks
    assert "No shapes" in shapeseek("search", "blank.png", code=3)[1]
    assert "not an image" in shapeseek("search", "bad.png", code=2)[1]
    assert "epsilon" in shapeseek("search", "a.png", "--epsilon", "0", code=2)[1]


def test_a_folder_is_screened_into_one_table(shapeseek, collection):
    collection.add(mark(1), "one", brand="=acme")
    sheet = np.full((600, 900, 3), 255, np.uint8)
    sheet[100:484, 500:884] = synthetic.mark(1)
    shapeseek.save({"in/a.png": encoded(sheet), "in/b.png": mark(2), "in/c.txt": b"notes"})
    found, clean, skipped = rows(shapeseek("search", "in", "--csv")[0])
    assert (found["query"], found["image"], found["metadata.brand"]) == (
        "in/a.png",
        "one",
        "'=acme",
    )
    assert float(found["log10_nfa"]) < -2
    assert int(found["query_x"]) - int(found["image_x"]) == pytest.approx(500, abs=3)
    assert (clean["outcome"], skipped["outcome"]) == ("no_match", "skipped")
    assert "=acme" in shapeseek("search", "in", "--group-by", "brand")[0]


def test_search_with_a_stored_page_and_for_look_alikes(shapeseek, collection):
    collection.add(encoded(*map(synthetic.mark, (1, 2, 1))), "book")
    answer = json.loads(shapeseek("search", "--image-id", "book", "--page", 1, "--json")[0])
    assert [match["page"] for match in answer["matches"]] == [3]
    shapeseek.save({"b.png": mark(2)})
    first = rows(shapeseek("search", "b.png", "--no-verify", "--csv")[0])[0]
    assert (first["outcome"], first["page"]) == ("not_verified", "2")


def test_a_query_may_have_more_pages_than_a_request_allows(shapeseek, collection):
    collection.add(mark(1), "one")
    blanks = [np.full((16, 16), 255, np.uint8)] * MAX_QUERY_PAGES
    shapeseek.save({"book.tif": encoded(*blanks, synthetic.mark(1))})
    [match] = json.loads(shapeseek("search", "book.tif", "--json")[0])["matches"]
    assert match["query_page"] == MAX_QUERY_PAGES + 1


def test_rebuild(shapeseek, collection):
    collection.add(mark(1))
    before = collection.background()["version"]
    assert json.loads(shapeseek("rebuild", "--json")[0])["version"] > before
