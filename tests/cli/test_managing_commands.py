import csv
import io
import json
import re
from types import SimpleNamespace

from app.cli.output import progress_bar
from tests.service.samples import BLANK, mark, side_by_side, zipped


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def stored(collection):
    return {image["name"]: image["metadata"] for image in collection.images()}


def test_a_folder_in_several_requests_is_joined_and_undone_as_one(
    shapeseek, collection, monkeypatch
):
    monkeypatch.setattr("app.cli.files.BATCH_FILES", 2)
    collection.add(BLANK, "earlier")
    files = {f"in/{box}/{number}.png": BLANK for box in "ab" for number in (1, 2)}
    files["in/all.csv"] = b"File;lot\n1.png;doubtful\nb/2;1998.10\nlost.png;3"
    files["in/a/own.csv"] = "name,by\n1.png,Dürer".encode("cp1252")
    files["more.zip"] = zipped({"z.png": BLANK, "list.csv": b"name,by\nz,Zoe"})
    files["cut.zip"] = zipped({"y.png": BLANK})[:-30]
    shapeseek.save(files)
    table, remarks = shapeseek("add", "cut.zip", "in", "more.zip", code=2)
    assert stored(collection) == {
        "earlier": {},
        "in/a/1.png": {"by": "Dürer"},
        "in/a/2.png": {},
        "in/b/1.png": {},
        "in/b/2.png": {"lot": "1998.10"},
        "z.png": {"by": "Zoe"},
    }
    assert "5 added, 1 failed, 3 catalogues used" in remarks and "1.png, lost.png" in remarks
    assert "fits 2 files" in table and "damaged" in table

    undo = re.search("shapeseek (delete .*)", remarks)[1].split()
    assert "5 images" in shapeseek(*undo, code=2)[1] and len(collection.images()) == 6
    shapeseek(*undo, "--yes")
    assert list(stored(collection)) == ["earlier"]


def test_images_are_listed_described_and_deleted_by_name(shapeseek, collection):
    for number, name in enumerate(["in/é 1.png", "in/2.png", "twin", "twin"]):
        collection.add(BLANK, f"i{number}", name)
    shapeseek.save({"t.csv": b"Scan,by\n2.png,Ann"})
    assert "'Scan', 'by'" in shapeseek("add", "--catalogue", "t.csv", code=2)[1]
    assert "1 updated" in shapeseek("add", "--catalogue", "t.csv", "--file-column", "Scan")[1]
    [row] = rows(shapeseek("list", "--find", "ANN", "--csv")[0])
    assert (row["name"], row["id"], row["metadata.by"]) == ("in/2.png", "i1", "Ann")
    assert collection.name in shapeseek("list", "--collections")[0]

    assert "i2, i3" in shapeseek("delete", "in/2.png", "twin", code=2)[1]
    shapeseek("delete", code=2)
    shapeseek("delete", "--find", "nothing", "--yes", code=1)
    assert "2 images deleted" in shapeseek("delete", "in/é 1.png", "i3")[1]
    assert [image["id"] for image in json.loads(shapeseek("list", "--json")[0])] == ["i1", "i2"]


def test_a_search_says_what_it_was_asked_and_when_it_could_not_look(shapeseek, collection):
    for name in ("in/a.png", "in/b.png"):
        collection.add(mark(1), name=name, brand="BMW")
    assert "in/b.png" in shapeseek("search", "--image-id", "in/a.png")[0]
    shapeseek.save({"photos/a.png": mark(1)})
    wanted = "--filter", '{"brand": "bmw"}'
    text, remarks = shapeseek("search", "photos", *wanted, "--no-mirror", "--csv", code=3)
    [row] = rows(text)
    assert row["outcome"] == "filtered_out" and 'Did you mean "BMW"' in remarks
    assert row["options"] == f"collection={collection.name}; filter={wanted[1]}; mirror=false"
    shapeseek.save({f"{n}.zip": zipped({"a.png": BLANK}) for n in (1, 2)})
    twins = rows(shapeseek("search", "1.zip", "2.zip", "--csv", code=3)[0])
    assert [row["query"] for row in twins] == ["a.png", "a.png (2)"]
    assert "once" in shapeseek("search", "photos", *wanted, *wanted, code=2)[1]


def test_a_redirected_command_reports_progress_now_and_then(capsys, monkeypatch):
    clock = iter(range(201))
    monkeypatch.setattr("app.cli.output.time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress_bar("Adding", 200) as report:
        for done in range(1, 201):
            report(done)
    lines = [f"Adding: {s // 2}% after {s} s" for s in (5, 10, 20, 40, 80, 140, 200)]
    assert capsys.readouterr().err.splitlines() == lines


def test_relations_are_named_and_a_shared_part_is_no_match(shapeseek, collection):
    collection.add(side_by_side(3, 4), "pair")
    shapeseek.save({"same.png": side_by_side(3, 4), "other.png": side_by_side(3, 5)})
    assert "the same file" in shapeseek("search", "same.png")[0]
    table, remark = shapeseek("search", "other.png", code=1)
    assert table.startswith("Shared parts") and "pair" in table and remark.startswith("No match.")
    found = rows(shapeseek("search", "other.png", "--csv", code=1)[0])
    assert [(row["outcome"], row["relation"]) for row in found] == [
        ("no_match", ""),
        ("shared_part", "part"),
    ]
