"""The job, the commands and the page, on one small book."""

import csv
import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from app import synthetic
from app.synthetic.prints import printed_page, woodcut
from tests.cli.conftest import alone, shapeseek  # noqa: F401
from tests.findings.keeping import Findings, at
from tests.service.samples import parts
from tests.serving import checked, encoded, problem
from tests.web.browsing import button, downloaded_rows
from tests.web.conftest import browser, visit  # noqa: F401

BLOCKS = {"a": [1, 2], "b": [2, 1], "c": [1], "d": [3], "e": [], "f": []}


@pytest.fixture(scope="module")
def pages():
    printed = {
        name: printed_page(number, [woodcut(seed) for seed in seeds])
        for number, (name, seeds) in enumerate(BLOCKS.items())
    }
    return {name: (encoded(page, format="JPEG"), boxes) for name, (page, boxes) in printed.items()}


@pytest.fixture(scope="module")
def collection(server, pages):
    book = server.collection()
    for name, (content, _) in pages.items():
        book.add(content, name, late=name in "bc")
    return book


def names(groups):
    return sorted("".join(sorted(p["image"]["name"] for p in g["places"])) for g in groups)


def test_each_block_that_recurs_is_a_group_of_its_places(collection, pages):
    summary, groups = collection.run("/reuses")
    assert names(groups) == ["ab", "abc"] and (summary["groups"], summary["places"]) == (2, 5)
    for group in groups:
        seed = 1 if len(group["places"]) == 3 else 2
        centres = []
        for place in group["places"]:
            name = place["image"]["name"]
            x, y, width, height = truth = pages[name][1][BLOCKS[name].index(seed)]
            assert place["region"] == pytest.approx(truth, abs=35) and place["log10_nfa"] < -2
            centres.append(np.array(place["homography"]) @ (x + width / 2, y + height / 2, 1))
        assert np.ptp([centre[:2] / centre[2] for centre in centres], axis=0).max() < 8
        assert {place["impression"] for place in group["places"][1:]} == {"same_block"}


def test_a_filter_narrows_the_pages(collection):
    assert names(collection.run("/reuses", params={"filter": '{"late": true}'})[1]) == ["bc"]
    assert "year" in problem(collection.request("POST", '/reuses?filter={"year":1}'), 422)


def test_a_place_that_was_rejected_stays_out(collection, pages):
    findings = Findings(collection)
    confirmed = at("a", *pages["a"][1][0], state="confirmed")
    finding = findings.make("One", confirmed, at("c", *pages["c"][1][0], state="rejected"))
    _, groups = collection.run("/reuses")
    findings.request("DELETE", f"/{finding['id']}")
    assert names(groups) == ["ab", "ab"]
    assert {group["finding"] for group in groups} == {None, finding["id"]}


def test_a_sign_is_found_across_photos(server):
    photos, sign = server.collection(), synthetic.mark(2, 300)
    for seed in range(3):
        scene = synthetic.scene(seed, 640, 480)
        if seed < 2:
            scene[60:360, 40 + 250 * seed :][:, :300] = sign
        photos.add(encoded(scene, format="JPEG"), str(seed))
    [group] = photos.run("/reuses")[1]
    for place in group["places"]:
        x, _, width, _ = place["region"]
        assert x + width / 2 == pytest.approx(190 + 250 * int(place["image"]["name"]), abs=40)


def test_a_batch_search_takes_a_list_of_regions(collection, pages):
    def run(regions, files=(), **more):
        fields = [("regions", (None, json.dumps(regions))), *files]
        return collection.run("/searches", files=fields, **more)

    def found(result):
        return "".join(sorted(match["image"]["name"] for match in result["answer"]["matches"]))

    content, (one, two) = pages["a"]
    listed = [{"name": "a.jpg", "region": one}, {"name": "a.jpg", "region": two}]
    summary, results = run(
        [*listed, {"name": "absent.jpg", "region": one}],
        files=parts({"scans/a.jpg": content, "scans/d.jpg": pages["d"][0]}),
    )
    assert [(r["region"], found(r)) for r in results] == [(one, "abc"), (two, "ab")]
    assert summary["unused_regions"] == [2]
    _, [result] = run([{"image_id": "a", "region": two}], params={"source": collection.name})
    assert found(result) == "b"
    for bad in "[]", "{", '[{"region": [0, 0, 0, 5]}]', '[{"box": [0, 0, 5, 5]}]':
        response = collection.request(
            "POST", "/searches", params={"regions": bad, "source": collection.name}
        )
        assert "regions" in problem(response, 422)


def test_the_figures_of_a_page(server, collection, pages):
    sent = checked(server.http.post("/v1/figures", files={"file": pages["c"][0]}))
    stored = server.http.post(
        "/v1/figures", params={"collection": collection.name, "image_id": "c"}
    )
    assert sent == checked(stored) and sent["regions"][0] == pytest.approx(pages["c"][1][0], abs=30)
    assert "image_id" in problem(server.http.post("/v1/figures"), 422)


def test_the_commands_csv_is_a_list_of_regions_to_search_with(shapeseek):  # noqa: F811
    text, remarks = shapeseek("reuses", "--csv")
    assert "2 figures in 5 places" in remarks
    shapeseek.save({"places.csv": text.encode(), "bad.csv": b"name;x;y\na;1;2\n"})
    rows = list(
        csv.DictReader(io.StringIO(shapeseek("search", "--regions", "places.csv", "--csv")[0]))
    )
    assert len({row["query"] for row in rows}) == 5 and len(rows) == 3 * 2 + 2 * 1
    assert "Line 2" in shapeseek("search", "--regions", "bad.csv", code=2)[1]
    shapeseek.save({"other.csv": b"name,x,y,width,height\nabsent,1,2,3,4\n"})
    assert "has this name" in shapeseek("search", "--regions", "other.csv", code=2)[0]


def test_an_empty_answer_suggests_a_region_that_finds_something(shapeseek):  # noqa: F811
    page, _ = printed_page(20, [woodcut(3)])
    shapeseek.save({"page.jpg": encoded(page, format="JPEG")})
    remarks = shapeseek("search", "page.jpg", "--epsilon", "1e-300", code=1)[1]
    region = remarks.split("--region ")[1].split()[0]
    assert "Near" in remarks
    [match] = json.loads(shapeseek("search", "page.jpg", "--region", region, "--json")[0])[
        "matches"
    ]
    assert match["image"]["name"] == "d"


def test_the_page_shows_rows_of_crops_and_compares_any_two(visit, collection):  # noqa: F811
    page = visit(f"collections/{collection.name}")
    button(page, "Find reuses").click()
    expect(page.get_by_role("heading", name="2 figures in 5 places")).to_be_visible()
    expect(page.locator(".figures .plate image")).to_have_count(5)
    assert len(downloaded_rows(page)) == 5
    for name in "bc":
        page.get_by_label(f"Tick {name}").check()
    button(page, "Compare the two ticked").click()
    expect(page.get_by_role("dialog")).to_contain_text("They look like one block")
    expect(page.get_by_role("dialog")).to_contain_text("No differences")
