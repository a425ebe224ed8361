import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from app import synthetic
from tests.service.samples import BLANK, book, mark, store_of, turned
from tests.serving import checked, encoded, problem


def upload(collection, content, filename="a.png", **fields):
    return collection.request("POST", "/images", files={"file": (filename, content)}, data=fields)


def originals_like(server, content):
    store = store_of(server).store
    entries = [entry for batch in store.list("originals") for entry in batch]
    alike = [entry["path"] for entry in entries if entry["size"] == len(content)]
    return [key for key in alike if store.get(key).bytes() == content]


def picture(response):
    assert response.status_code == 200, response.text
    return Image.open(io.BytesIO(response.content))


def test_an_upload_is_described_and_kept_byte_for_byte(collection):
    problem(collection.request("GET"), 404)
    response = upload(collection, mark(1), "marques/été 1.png", metadata='{"year": 1850}')
    image = response.json()
    assert response.status_code == 201
    assert (image["name"], image["metadata"]) == ("marques/été 1.png", {"year": 1850})
    assert (image["width"], image["pages"], image["page_sizes"]) == (384, 1, [[384, 384]])
    assert image["sha256"] == hashlib.sha256(mark(1)).hexdigest()
    assert image["shape_count"] > 0 and image["warning"] is None
    assert checked(collection.server.http.get(response.headers["location"])) == image
    assert collection.request("GET", f"/images/{image['id']}/file").content == mark(1)
    counts = checked(collection.request("GET"))
    assert (counts["image_count"], counts["shape_count"]) == (1, image["shape_count"])


def test_a_repeat_gives_the_same_image_and_a_taken_id_is_refused(collection):
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: upload(collection, mark(901)), range(4)))
    assert sorted(response.status_code for response in responses) == [200, 200, 200, 201]
    assert len({response.json()["id"] for response in responses}) == 1
    assert len(originals_like(collection.server, mark(901))) == 1

    assert upload(collection, mark(2)).status_code == 201  # the same name, other bytes
    assert [upload(collection, mark(3), id="x").status_code for _ in range(2)] == [201, 200]
    assert "another file" in problem(upload(collection, mark(902), id="x"), 409)
    assert originals_like(collection.server, mark(902)) == []


@pytest.mark.parametrize(
    ("content", "fields", "status", "cause"),
    [
        (b"plain text", {}, 422, ""),
        (b"", {}, 422, "empty"),
        (BLANK, {"id": "../x"}, 422, "id"),
        (BLANK, {"name": "x" * 2000}, 422, "name"),
        (BLANK, {"name": "a\0b"}, 422, "NUL"),
        (BLANK, {"metadata": "[1]"}, 422, "object"),
        (BLANK, {"metadata": '{"a": NaN}'}, 422, "finite"),
        (BLANK, {"metadata": '{"a": "\\ud800"}'}, 422, "surrogate"),
        (BLANK, {"metadata": '{"a":' * 9 + "1" + "}" * 9}, 422, "nested"),
        (BLANK, {"metadata": "[" * 100_000}, 422, "JSON"),
        (BLANK, {"metadata": json.dumps({"a": "x" * 70_000})}, 413, "bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_upload_names_the_cause_and_stores_nothing(
    collection, content, fields, status, cause
):
    assert cause in problem(upload(collection, content, **fields), status)
    problem(collection.request("GET"), 404)


def test_an_image_without_shapes_is_stored_with_a_warning(collection):
    image = collection.add(BLANK)
    assert image["shape_count"] == 0 and "No shapes" in image["warning"]


def test_put_replaces_the_file_its_shapes_and_its_thumbnail(collection):
    def put(content):
        return collection.request("PUT", "/images/a", files={"file": ("n.png", content)})

    assert put(mark(903)).status_code == 201
    collection.add(mark(2), "b")
    before = collection.request("GET", "/images/a/thumbnail").content
    assert collection.found(turned(903)) == ["a"]

    assert put(mark(3)).status_code == 200
    assert (collection.found(turned(903)), collection.found(turned(3))) == ([], ["a"])
    assert collection.request("GET", "/images/a/thumbnail").content != before
    assert [image["id"] for image in collection.images()] == ["a", "b"]
    assert originals_like(collection.server, mark(903)) == []
    assert checked(collection.request("GET"))["page_count"] == 2


def test_a_patch_merges_and_searches_see_it_at_once(collection):
    collection.add(mark(1), "a", client="x", shelf={"row": 1, "box": 2}, draft=True)
    assert collection.found(mark(1), filter='{"draft": true}') == ["a"]
    patch = {"name": "new", "metadata": {"shelf": {"box": 3}, "draft": None}}
    headers = {"Content-Type": "application/merge-patch+json"}
    checked(collection.request("PATCH", "/images/a", content=json.dumps(patch), headers=headers))

    expected = {"client": "x", "shelf": {"row": 1, "box": 3}}
    [match] = collection.search(mark(1))["matches"]
    assert match["image"] == {"id": "a", "name": "new", "metadata": expected}
    assert collection.found(mark(1), filter='{"draft": true}') == []
    cleared = checked(collection.request("PATCH", "/images/a", json={"metadata": None}))
    assert (cleared["name"], cleared["metadata"]) == ("new", {})
    assert "sha256" in problem(collection.request("PATCH", "/images/a", json={"sha256": ""}), 422)


def test_a_deleted_image_is_gone_from_answers_and_from_disk(collection):
    collection.add(mark(904), "a")
    collection.add(mark(2), "b")
    assert collection.found(mark(904)) == ["a"]
    assert collection.request("DELETE", "/images/a").status_code == 204
    answer = collection.search(mark(904))
    assert "a" not in [entry["image"]["id"] for entry in answer["matches"] + answer["similar"]]
    assert originals_like(collection.server, mark(904)) == []
    for route in ("", "/file", "/thumbnail", "/pages/1"):
        problem(collection.request("GET", f"/images/a{route}"), 404)


def test_a_deleted_collection_frees_its_name_and_its_files(collection):
    collection.add(mark(905), "a")
    assert collection.name in [c["name"] for c in collection.server.items("/v1/collections")]
    assert collection.found(mark(905)) == ["a"]
    assert collection.request("DELETE").status_code == 204
    assert collection.name not in [c["name"] for c in collection.server.items("/v1/collections")]
    assert originals_like(collection.server, mark(905)) == []
    collection.add(mark(2), "a")
    assert collection.found(mark(905)) == []


def test_a_listing_is_stable_while_images_come_and_go(collection):
    for name in "abcde":
        collection.add(BLANK, name)
    first = checked(collection.request("GET", "/images", params={"limit": 2}))
    for name in "abd":
        collection.request("DELETE", f"/images/{name}")
    collection.add(BLANK, "0")
    rest = collection.images(limit=2, cursor=first["next_cursor"])
    assert [image["id"] for image in first["items"] + rest] == list("abce0")


@pytest.fixture(scope="module")
def described(server):
    collection = server.collection()
    collection.add(BLANK, "a", year=1790, book="x", tags=["red", "old"], note="n" * 300 + "a")
    collection.add(BLANK, "b", year=1800.0, book="y", shelf={"row": 2}, note="n" * 300 + "b")
    collection.add(BLANK, "c", year="1850", book="z", sold=True)
    collection.add(BLANK, "d", sold=1, book=None)
    return collection


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ({}, "abcd"),
        ({"book": "x"}, "a"),
        ({"book": {"ne": "x"}}, "bcd"),
        ({"book": None}, "d"),
        ({"book": {"in": ["x", "z"]}}, "ac"),
        ({"book": {"in": []}}, ""),
        ({"book": {"gt": "x"}}, "bc"),
        ({"year": 1800}, "b"),
        ({"year": {"gte": 1790, "lt": 1800}}, "a"),
        ({"year": {"lte": 1900}, "book": {"ne": "x"}}, "bc"),
        ({"year": {"gt": "999"}}, "abc"),
        ({"year": {"gte": 1800}}, "bc"),
        ({"year": {"ne": 1850}}, "abd"),
        ({"year": {"nin": ["1790", 1850]}}, "bd"),
        ({"sold": True}, "c"),
        ({"sold": {"gt": 0}}, "d"),
        ({"tags": "old"}, "a"),
        ({"shelf.row": 2}, "b"),
        ({"note": "n" * 300 + "b"}, "b"),
        ({"x' OR 1=1 --": "x"}, ""),
    ],
)
def test_filters(described, wanted, ids):
    assert [image["id"] for image in described.images(filter=json.dumps(wanted))] == list(ids)


def test_pictures_show_the_page_and_region_that_were_asked_for(collection):
    collection.add(book(1, 2), "a")
    assert picture(collection.request("GET", "/images/a/thumbnail")).size == (256, 256)
    part = collection.request("GET", "/images/a/pages/2", params={"region": "100,50,200,100"})
    assert np.array_equal(picture(part).convert("RGB"), synthetic.mark(2)[50:150, 100:300])
    tall = {"region": "0,0,100,300", "width": 50}
    assert picture(collection.request("GET", "/images/a/pages/1", params=tall)).size == (50, 150)
    assert "page 3" in problem(collection.request("GET", "/images/a/pages/3"), 404)
    known = {"If-None-Match": part.headers["etag"]}
    assert collection.request("GET", "/images/a/pages/2", headers=known).status_code == 304


def test_a_preview_shows_a_page_of_a_file_that_is_not_stored(server):
    content = encoded(synthetic.mark(1), synthetic.mark(2, side=200))
    preview = checked(server.http.post("/v1/preview?page=2", files={"file": content}))
    assert preview["page_sizes"] == [[384, 384], [200, 200]]
    assert preview["picture"].startswith("data:image/png;base64,")


def test_an_svg_is_served_so_that_it_cannot_run(collection):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>x</script></svg>'
    collection.add(svg, "a", name='x"\r\nSet-Cookie: a.svg')
    headers = collection.request("GET", "/images/a/file").headers
    assert headers["content-disposition"].startswith("attachment") and "set-cookie" not in headers
    assert "sandbox" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"
