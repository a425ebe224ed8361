import csv
import io
import json

from tests.findings.keeping import Findings, photo, summary
from tests.service.samples import BLANK, mark, turned


def test_a_finding_is_made_from_a_search_and_from_reuses_and_then_worked_on(shapeseek, collection):
    collection.add(mark(1), "one", "plates/one.png")
    collection.add(turned(1), "two")
    collection.add(BLANK, "blank")
    shapeseek.save({"q.jpg": photo(1)})
    place = {"image": {"id": "blank"}, "page": 1, "region": [0, 0, 9, 9], "log10_nfa": -5}
    printed = {
        "search.json": shapeseek("search", "q.jpg", "--json")[0],
        "reuses.json": json.dumps([{"places": []}, {"places": [place]}]),
    }
    shapeseek.save({name: text.encode() for name, text in printed.items()})

    def findings(*arguments):
        return json.loads(shapeseek("findings", *arguments, "--json")[0])

    ship = findings("add", "Ship", "--from", "search.json", "--photo", "q.jpg")
    assert sorted(name for name, _ in summary(ship)) == ["plates/one.png", "q.jpg", "two"]
    assert "--group" in shapeseek("findings", "add", "Blot", "--from", "reuses.json", code=2)[1]
    shapeseek("findings", "add", "Blot", "--photo", "search.json", code=2)
    assert len(findings("list")) == 1
    findings("add", "Blot", "--from", "reuses.json", "--group", 2, "--state", "rejected")
    findings("add", "Blot", "--image-id", "plates/one.png", "--region", "0,0,20,20")

    ids = [place["id"] for place in findings("merge", "Ship", "Blot")["places"]]
    assert "no place 999999" in shapeseek("findings", "remove", "Ship", ids[0], 999999, code=2)[1]
    findings("mark", "Ship", *ids[:2], "--state", "confirmed", "--note", "worn")
    findings("remove", ship["id"], ids[2])
    findings("split", "Ship", ids[4], "--name", "Corner")
    kept = findings("edit", "Ship", "--name", "Galleon")
    assert kept["counts"] == {"proposed": 0, "confirmed": 2, "rejected": 1}
    assert "worn" in shapeseek("findings", "show", "Galleon")[0]

    rows = csv.DictReader(io.StringIO(shapeseek("findings", "export")[0]))
    assert [row["finding"] for row in rows] == [*["Galleon"] * 3, "Corner"]
    shapeseek("findings", "export", "Galleon", "-o", "report.html")
    assert (shapeseek.folder / "report.html").read_text().count("<article>") == 2
    shapeseek("findings", "delete", "Corner")
    assert [finding["name"] for finding in Findings(collection).all()] == ["Galleon"]


def test_a_screening_is_reviewed_and_its_csv_carries_the_decisions(shapeseek, collection):
    collection.add(mark(3), "acme", brand="Acme")
    shapeseek.save({"day/1.jpg": photo(3), "day/2.png": BLANK, "day/3.jpg": photo(3, x=40)})
    _, remarks = shapeseek("search", "day", "--near-misses")
    job = remarks.split("review show ")[1].split()[0]
    shapeseek("review", "mark", job, "0.0", "--state", "confirmed", "--note", "=van")
    shapeseek("review", "mark", job, "2.0", "--state", "rejected")
    rows = csv.DictReader(io.StringIO(shapeseek("review", "show", job, "--csv")[0]))
    assert [(row["outcome"], row["decision"], row["decision_note"]) for row in rows] == [
        ("matched", "confirmed", "'=van"),
        ("no_shapes_in_query", "", ""),
        ("matched", "rejected", ""),
    ]
    assert "acme in day/1.jpg: added" in shapeseek("review", "example", job, "0.0")[1]
    assert (
        "Acme" in shapeseek("review", "keep", job, "--group-by", "brand", "--state", "confirmed")[0]
    )
    shapeseek("review", "forget-photos", job)
    assert "Screen the file again" in shapeseek("review", "keep", job, code=2)[1]
    assert summary(*Findings(collection).all()) == [
        ("acme", "confirmed"),
        ("day/1.jpg", "confirmed"),
    ]
