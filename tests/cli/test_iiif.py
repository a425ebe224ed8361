import hashlib
import json
import time
from email.utils import formatdate

import pytest

from app.cli.iiif import fetching, presentation
from tests.cli.library import CUT_SHORT, Library, canvas_2, canvas_3
from tests.findings.keeping import Findings, at
from tests.service.samples import BLANK, mark, turned
from tests.serving import checked

SERVICE = "https://images.example/iiif/p1"
SERVICE_2 = {"@id": SERVICE, "profile": "http://iiif.io/api/image/2/level1.json"}
SERVICE_3 = {"id": SERVICE, "type": "ImageService3", "profile": "level1"}


@pytest.fixture
def library(monkeypatch):
    monkeypatch.setattr(fetching, "FIRST_PAUSE_S", 0.001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Library() as running:
        yield running
        running.shutdown()


def statuses(shapeseek, *arguments, code=0):
    return [r["status"] for r in json.loads(shapeseek("add", *arguments, "--json", code=code)[0])]


def test_a_manifest_is_added_with_its_labels_and_annotated_on_its_canvases(
    shapeseek, collection, library
):
    library.publish("/p1/full/max/0/default.jpg", mark(1))
    service = [{"id": f"{library.url}/p1", "type": "ImageService3"}]
    served = {"id": library.publish("/small.png", BLANK), "type": "Image", "service": service}
    sound = {"id": f"{library.url}/reading.mp3", "type": "Sound"}
    manifest = library.book_3(
        "Romance",
        canvas_3(1, served, label={"none": ["f. 1r/v"]}),
        canvas_3(2, library.publish("/2.png", BLANK), "#xywh=100,200,640,320"),
        canvas_3(3, sound),
        metadata=[
            {"label": {"es": ["Fecha"], "en": ["Date"]}, "value": {"none": ["1801"]}},
            {
                "label": {"en": ["Printer"]},
                "value": {"none": ["<p>Piferrer<br>&amp; <b>Co</b></p>"]},
            },
        ],
        rights="http://creativecommons.org/licenses/by/4.0/",
    )
    assert statuses(shapeseek, manifest, "--metadata", '{"shelf": "a"}') == [
        *("added", "added", "skipped")
    ]
    first, second = sorted(collection.images(), key=lambda image: image["name"])
    assert (first["name"], second["name"]) == ("Romance/0001 f. 1r-v", "Romance/0002 2")
    assert first["metadata"] == {
        **{"title": "Romance", "label": "f. 1r/v", "Date": "1801", "Printer": "Piferrer & Co"},
        **{"rights": "http://creativecommons.org/licenses/by/4.0/", "shelf": "a"},
        **{"iiif_manifest": manifest, "iiif_canvas": "https://library.example/canvas/1"},
        **{"iiif_image": f"{library.url}/p1/full/max/0/default.jpg", "iiif_xywh": "0,0,1000,2000"},
    }
    assert collection.found(turned(1)) == [first["id"]]

    half = first["width"] // 2
    Findings(collection).make(
        "x", at(first["id"], half, 0, half, half), at(second["id"], 8, 8, 16, 16)
    )
    page = json.loads(shapeseek("findings", "export", "--format", "annotations")[0])
    targets = [annotation["target"] for annotation in page["items"]]
    assert [(target["source"]["id"], target["selector"]["value"]) for target in targets] == [
        ("https://library.example/canvas/1", "xywh=500,0,500,1000"),
        ("https://library.example/canvas/2", "xywh=180,240,160,80"),
    ]


def test_nested_paged_and_circular_collections_of_both_versions_are_walked_from_a_file(
    shapeseek, collection, library
):
    image = library.publish("/page.png", BLANK)
    old = library.book_2("old", canvas_2(1, f"{image}#xywh=16,16,32,32"), canvas_2(1, image))
    new = library.book_3("new", canvas_3(1, image))

    def collection_2(path, **members):
        return library.publish(
            path, {"@id": library.url + path, "@type": "sc:Collection", **members}
        )

    last = collection_2("/last", manifests=[{"@id": new}], collections=[f"{library.url}/paged"])
    paged = collection_2(
        "/paged", first=collection_2("/first", manifests=[{"@id": old}], next=last)
    )
    members = [{"id": paged, "type": "Collection"}, {"id": new}, {"id": f"{library.url}/lost"}]
    top = {"type": "Collection", "items": [{"type": "Collection", "items": members}]}
    shapeseek.save({"top.json": json.dumps(top).encode("utf-8-sig"), "own.png": mark(2)})
    assert statuses(shapeseek, "own.png", "top.json", code=2) == [*["added"] * 4, "failed"]
    assert {image["name"]: image["metadata"].get("iiif_xywh") for image in collection.images()} == {
        "own.png": None,
        "old/0001 1": "-500,-1000,2000,4000",
        "old/0002 2 (2)": "0,0,1000,2000",
        "new/0001 1": "0,0,1000,2000",
    }


def test_passing_faults_are_tried_again_no_sooner_than_the_server_asks(
    shapeseek, library, monkeypatch
):
    manifest = library.book_3("b", canvas_3(1, library.publish("/1.png", mark(1))))
    moved = (302, {"Location": library.publish("/moved.png", mark(1))})
    library.troubles["/b/manifest"] = [(503, {})]
    library.troubles["/1.png"] = [(429, {"Retry-After": "1"}), CUT_SHORT, (500, {}), moved]
    [result] = json.loads(shapeseek("add", manifest, "--json")[0])
    assert result["image"]["sha256"] == hashlib.sha256(mark(1)).hexdigest()
    first, second, _, _ = library.times_of("/1.png")
    assert second - first >= 1


def test_a_second_run_fetches_only_what_is_missing_and_keeps_corrections(
    shapeseek, collection, library, monkeypatch
):
    monkeypatch.setattr("app.cli.iiif.adding.FETCHES_AT_ONCE", 1)
    pages = [canvas_2(n, library.publish(f"/{n}.png", BLANK)) for n in (1, 2, 3)]
    manifest = library.book_2("b", *pages)
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    library.troubles["/2.png"] = [(503, {"Retry-After": tomorrow})]
    out, _ = shapeseek("add", manifest, code=2)
    assert "a pause of 1,440 minutes" in out and "goes on where it stopped" in out
    [first] = collection.images()
    correction = {"name": "cover", "metadata": {"label": "Cover"}}
    checked(collection.request("PATCH", f"/images/{first['id']}", json=correction))

    assert statuses(shapeseek, manifest) == ["unchanged", "added", "added"]
    assert [len(library.times_of(f"/{n}.png")) for n in (1, 2, 3)] == [1, 2, 1]
    assert statuses(shapeseek, manifest, "--metadata", '{"shelf": 1}') == ["updated"] * 3

    library.book_2("b", canvas_2(1, library.publish("/better.png", mark(1))), *pages[1:])
    assert statuses(shapeseek, manifest, code=2) == ["failed", "unchanged", "unchanged"]
    assert statuses(shapeseek, manifest, "--replace") == ["replaced", "unchanged", "unchanged"]
    better = collection.images()[0]
    assert (better["name"], better["metadata"]["label"]) == ("cover", "Cover")
    assert better["sha256"] == hashlib.sha256(mark(1)).hexdigest()


def test_a_bad_image_fails_alone_and_no_local_file_is_read(shapeseek, library):
    shapeseek.save({"private.png": mark(1)})
    library.troubles["/huge.png"] = [(200, {"Content-Length": 10**9})]
    service = SERVICE_2 | {"@id": f"{library.url}/limited"}
    library.publish("/limited/full/max/0/default.jpg", BLANK)
    library.troubles["/limited/full/full/0/default.jpg"] = [(403, {})]
    causes = {
        f"{library.url}/absent.png": "404",
        library.publish("/login.png", b"Please log in"): "format",
        f"{library.url}/huge.png": "larger than 100 MB",
        (shapeseek.folder / "private.png").as_uri(): "is not http",
        "private.png": "is not http",
    }
    images = [*causes, {"@type": "dctypes:Image", "service": service}]
    manifest = library.book_2("b", *(canvas_2(*page) for page in enumerate(images)))
    *failed, added = json.loads(shapeseek("add", manifest, "--json", code=2)[0])
    assert added["status"] == "added" and len(library.times_of("/absent.png")) == 1
    for result, cause in zip(failed, causes.values(), strict=True):
        assert cause in result["error"]["detail"]


def test_a_server_that_is_down_ends_the_run(shapeseek, library):
    library.troubles["/down.png"] = [(503, {})] * 1000
    manifest = library.book_3("b", *(canvas_3(n, f"{library.url}/down.png") for n in range(100)))
    assert "Run the command again" in shapeseek("add", manifest, code=2)[0]
    assert len(library.times_of("/down.png")) <= 6 * fetching.ATTEMPTS


def test_the_key_is_not_sent_to_the_library_and_a_refused_one_ends_the_run(shapeseek, library):
    manifest = library.book_3("b", canvas_3(1, library.publish("/1.png", BLANK)))
    assert "key is unknown" in shapeseek("add", manifest, "--key", "secret", code=2)[1]
    [(_, _, headers)] = library.requests
    assert "secret" not in str(headers)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>A viewer</html>", "viewer's page"),
        ({"protocol": "http://iiif.io/api/image"}, "no IIIF manifest"),
        ({"type": "Manifest", "items": 7}, "no canvases"),
    ],
)
def test_what_is_no_manifest_is_named_as_such(shapeseek, library, content, cause):
    assert cause in shapeseek("add", library.publish("/x", content), code=2)[0]


@pytest.mark.parametrize(
    ("body", "address"),
    [
        ({"id": f"{SERVICE}/full/200,/0/default.jpg", "service": SERVICE_2}, "full/full/0/default"),
        (
            {"id": f"{SERVICE}/0,0,50,90/9,/90/default.jpg", "service": SERVICE_3},
            "0,0,50,90/max/90/default",
        ),
        (
            {"id": "x", "service": [{"id": "a", "type": "AuthProbeService2"}, SERVICE_3]},
            "full/max/0/default",
        ),
        ({"service": {"@id": f"{SERVICE}/", "@type": "ImageService1"}}, "full/full/0/native"),
        ({"service": SERVICE_3, "width": 20_000, "height": 9000}, "full/!8000,8000/0/default"),
        ({"type": "Choice", "items": [{"service": SERVICE_3}, {"id": "x"}]}, "full/max/0/default"),
        (
            {"@type": "oa:Choice", "default": "rdf:nil", "item": {"service": SERVICE_2}},
            "full/full/0/default",
        ),
        (
            {"type": "SpecificResource", "source": {"type": "Image", "service": [SERVICE_3]}}
            | {"selector": {"type": "iiif:ImageApiSelector", "region": "pct:0,0,50,50"}},
            "pct:0,0,50,50/max/0/default",
        ),
    ],
)
def test_the_image_service_is_asked_for_what_is_painted(body, address):
    [scan] = presentation.scans_of({"items": [canvas_3(1, body)]})
    assert (scan.addresses[0], scan.area) == (f"{SERVICE}/{address}.jpg", (0, 0, 1000, 2000))


def test_a_target_may_be_a_selector_and_a_canvas_may_lack_its_size():
    canvas = canvas_3(1, "x")
    selector = {"type": "FragmentSelector", "value": "xywh=percent:50,0,50,10"}
    canvas["items"][0]["items"][0]["target"] = {"source": canvas["id"], "selector": selector}
    scans = presentation.scans_of({"items": [canvas, canvas_3(2, "x", width=None)]})
    assert [scan.area for scan in scans] == [(500, 0, 500, 200), None]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("plain", "plain"),
        (["a", 1801], "a; 1801"),
        (
            [{"@value": "vers", "@language": "fr"}, {"@value": "about", "@language": "en-GB"}],
            "about",
        ),
        ({"de": ["eins"], "none": ["1"]}, "1"),
        ({"ja": ["源氏", "物語"], "fr": ["Genji"]}, "源氏; 物語"),
        (None, ""),
    ],
)
def test_labels_are_read_in_one_language(value, text):
    assert presentation.text_of(value) == text
