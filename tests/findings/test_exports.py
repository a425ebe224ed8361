import base64
import csv
import hashlib
import io
import re

import numpy as np
import pytest
from lxml import html
from PIL import Image

from tests.findings.keeping import HOSTILE, Findings, at, is_alike
from tests.service.samples import BLANK, book, mark, turned

CANVAS = {
    "iiif_canvas": "https://library.example/c/1",
    "iiif_manifest": "https://library.example/m",
}


@pytest.fixture(scope="module")
def published(server):
    findings = Findings(server.collection())
    findings.collection.add(turned(1), "turned", HOSTILE, **{HOSTILE: HOSTILE})
    findings.collection.add(book(2, 1), "book", year=1801)
    findings.collection.add(mark(3), "other")
    findings.collection.add(BLANK, "blank")
    findings.make(
        HOSTILE,
        at("turned", note=HOSTILE, log10_nfa=-12.5),
        at("book", page=2, state="confirmed"),
        at("other", 10, 20, 30, 40, state="rejected"),
        at("blank"),
        note=HOSTILE,
    )
    findings.make("Another", at("other"))
    return findings


def test_the_csv_has_every_place_and_no_formula(published):
    text = published.export("csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["image_id"] for row in rows] == ["turned", "book", "other", "blank", "other"]
    assert [rows[2][name] for name in ("x", "y", "width", "height")] == ["10", "20", "30", "40"]
    assert (rows[0]["log10_nfa"], rows[2]["state"]) == ("-12.5", "rejected")
    assert (rows[1]["page"], rows[1]["metadata.year"]) == ("2", "1801")
    assert rows[1]["sha256"] == hashlib.sha256(book(2, 1)).hexdigest()
    for column in ("finding", "image", "note", "finding_note"):
        assert rows[0][column].replace("'", "") == HOSTILE
    assert not re.search(r'(^|[,;\n])"*[=+@]', text)


def test_an_export_can_be_narrowed(published):
    _, another = published.all()
    assert len(published.export("annotations", finding=another["id"]).json()["items"]) == 1
    chosen = published.export("annotations", state=["confirmed", "rejected"]).json()["items"]
    assert [item["body"][1]["value"] for item in chosen] == ["confirmed", "rejected"]


def test_annotations_name_a_file_by_its_hash_and_keep_text_plain(published):
    response = published.export("annotations")
    assert response.headers["content-type"].startswith("application/ld+json")
    page = response.json()
    assert (page["@context"], page["type"]) == (
        "http://www.w3.org/ns/anno.jsonld",
        "AnnotationPage",
    )
    first, second, _, _ = page["items"]  # without the rejected one
    assert {body["format"] for body in first["body"]} == {"text/plain"}
    assert [body["value"] for body in first["body"]] == [HOSTILE, "proposed", HOSTILE, HOSTILE]
    assert first["body"][0]["id"] == second["body"][0]["id"] and first["id"] != second["id"]
    assert published.export("annotations").json()["items"] == page["items"]

    digest = base64.urlsafe_b64encode(hashlib.sha256(book(2, 1)).digest()).decode().rstrip("=")
    assert second["target"]["source"]["id"] == f"ni:///sha-256;{digest}"
    selector = second["target"]["selector"]
    assert (selector["value"], selector["refinedBy"]["value"][:9]) == ("page=2", "xywh=0,0,")


@pytest.mark.parametrize(
    ("area", "expected"),
    [
        ("0,0,640,320", "xywh=80,80,320,80"),
        ("1000,50,128,128", "xywh=1016,82,64,32"),
        ("-10,-10,64,64", "xywh=0,6,30,16"),
        ("unknown", None),
    ],
)
def test_annotations_are_in_the_coordinates_of_the_canvas(findings, area, expected):
    findings.collection.add(BLANK, "scan", **CANVAS, iiif_xywh=area)
    findings.make("x", at("scan", 8, 16, 32, 16))
    [annotation] = findings.export("annotations").json()["items"]
    source = annotation["target"]["source"]
    assert [source["id"], source["partOf"][0]["id"]] == list(CANVAS.values())
    assert annotation["target"].get("selector", {}).get("value") == expected


def test_the_report_holds_its_pictures_and_keeps_text_as_text(published):
    response = published.export("html")
    assert response.headers["content-disposition"].startswith("attachment")
    report = html.fromstring(response.text)
    assert not report.xpath("//script | //link | //*[@onerror]")
    assert all(link.startswith(("data:", "#")) for _, _, link, _ in report.iterlinks())
    section = report.xpath("//section")[0]
    assert section.findtext("h2") == HOSTILE
    reference, fitted, blank = section.xpath("article")
    for fact in (HOSTILE, "10−12.5", hashlib.sha256(turned(1)).hexdigest()):
        assert fact in fitted.text_content()
    assert "1801" in reference.text_content() and "No overlay" in blank.text_content()

    def picture(article, kind):
        [address] = article.xpath(f".//img[@class='{kind}']/@src")
        return base64.b64decode(address.partition(",")[2])

    assert is_alike(picture(reference, "crop"), mark(1))
    assert is_alike(picture(fitted, "crop"), turned(1))
    overlay = np.asarray(Image.open(io.BytesIO(picture(fitted, "overlay"))), float)
    assert np.corrcoef(overlay[..., 0].ravel(), overlay[..., 2].ravel())[0, 1] > 0.9
