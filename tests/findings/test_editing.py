import hashlib

import numpy as np
import pytest

from tests.findings.keeping import Findings, at, cropped, is_alike, photo, summary
from tests.service.samples import BLANK, book, mark
from tests.serving import checked, encoded, problem


def test_a_finding_is_made_edited_listed_and_deleted(findings):
    made = findings.make(" Ship ", at("a", -5, 10.5, 30, 100, log10_nfa=-9), at("b"), note="worn")
    assert (made["name"], made["note"]) == ("Ship", "worn")
    assert [place["region"] for place in made["places"]] == [[0, 10, 25, 54], [0, 0, 64, 64]]
    first, second = (f"/{made['id']}/places/{place['id']}" for place in made["places"])

    checked(findings.request("PATCH", first, json={"note": "cracked"}))
    place = checked(findings.request("PATCH", first, json={"state": "confirmed"}))
    assert (place["state"], place["note"], place["log10_nfa"]) == ("confirmed", "cracked", -9)
    assert place["sha256"] == hashlib.sha256(BLANK).hexdigest()
    assert findings.request("DELETE", second).status_code == 204
    edited = checked(findings.request("PATCH", f"/{made['id']}", json={"name": "Galleon"}))
    assert (edited["name"], edited["note"], edited["places"]) == ("Galleon", "worn", [place])
    assert edited["counts"] == {"proposed": 0, "confirmed": 1, "rejected": 0}

    others = [findings.make(name) for name in "xy"]
    listed = findings.collection.server.items(f"{findings.collection.route}/findings", limit=2)
    assert list(listed) == [edited, *others]
    assert findings.request("DELETE", f"/{made['id']}").status_code == 204
    assert findings.all() == others and len(findings.collection.images()) == 3


def test_a_place_is_held_once_and_is_never_proposed_anew(findings):
    made = findings.make("x", at("a", 0, 0, 30, 30, state="rejected", note="a blot"))
    again = [at("a", 2, 1, 30, 30), at("a", 32, 0, 30, 30), at("a", 5, 5, 8, 8), at("b"), at("b")]
    grown = findings.post(made, "places", places=again)
    assert summary(grown) == [("a", "rejected"), *[("a", "proposed")] * 2, ("b", "proposed")]
    decided = findings.post(made, "places", places=[at("a", 0, 0, 30, 30, state="confirmed")])
    assert (decided["places"][0]["state"], decided["places"][0]["note"]) == ("confirmed", "a blot")


def test_merging_and_splitting_lose_no_note_and_no_decision(findings):
    first = findings.make("1", at("a", note="left"), at("b", state="rejected"), note="one")
    second = findings.make("2", at("a", state="confirmed", note="right"), at("c"), note="two")
    third = findings.make("3", at("c", state="rejected"), at("b"))
    merged = findings.post(first, "merge", findings=[second["id"], third["id"]])
    assert summary(merged) == [("a", "confirmed"), ("b", "rejected"), ("c", "rejected")]
    assert (merged["note"], merged["places"][0]["note"]) == ("one\ntwo", "left\nright")
    assert findings.all() == [merged]

    new = findings.post(merged, "split", name="4", places=[merged["places"][1]["id"]])
    assert new["places"] == merged["places"][1:2]
    assert findings.get(merged)["places"] == merged["places"][::2]


@pytest.mark.parametrize(
    ("place", "status", "cause"),
    [
        (at("absent"), 404, "no image 'absent'"),
        (at("a", page=2), 422, "no page 2"),
        (at("a", 64, 0, 10, 10), 422, "nothing of the page"),
        (at("a", 10, 10, -5, 5), 422, "nothing of the page"),
        (at("a", state="maybe"), 422, "state"),
        (at("a", note="\0"), 422, "note"),
        (at("a", box=[1, 2, 3, 4]), 422, "No such parameter"),
    ],
)
def test_one_bad_place_refuses_the_whole_request(findings, place, status, cause):
    refused = findings.request("POST", json={"name": "x", "places": [at("b"), place]})
    assert cause in problem(refused, status)
    assert findings.all() == []


def test_a_finding_is_reached_only_through_its_own_collection_and_places(findings, server):
    ours, other = findings.make("ours", at("a")), findings.make("other", at("b"))
    stranger = other["places"][0]["id"]
    elsewhere = Findings(server.collection())
    elsewhere.collection.add(BLANK, "a")
    theirs = elsewhere.make("theirs", at("a"))
    problem(elsewhere.request("GET", f"/{ours['id']}"), 404)
    problem(findings.request("DELETE", f"/{ours['id']}/places/{stranger}"), 404)
    for route, body, status in [
        ("merge", {"findings": [other["id"], theirs["id"]]}, 404),
        ("merge", {"findings": [ours["id"]]}, 422),
        ("split", {"name": "x", "places": [stranger]}, 404),
        ("split", {"name": " ", "places": [ours["places"][0]["id"]]}, 422),
    ]:
        problem(findings.request("POST", f"/{ours['id']}/{route}", json=body), status)
    assert findings.all() == [ours, other]


def test_a_place_goes_with_its_image_and_findings_with_their_collection(findings, server):
    other = server.collection()
    other.add(BLANK, "far")
    made = findings.make("x", at("a"), at("b"), at("c"), at("far", collection=other.name))
    findings.collection.request("DELETE", "/images/a")
    findings.collection.run("/deletions", json={"ids": ["b"]})
    findings.collection.add(BLANK, "a")
    assert summary(findings.get(made)) == [("c", "proposed"), ("far", "proposed")]
    other.request("DELETE")
    assert summary(findings.get(made)) == [("c", "proposed")]

    findings.collection.request("DELETE")
    findings.collection.add(BLANK, "c")
    assert findings.all() == []


def test_a_place_on_a_replaced_file_is_scaled_and_flagged_until_it_is_confirmed(findings):
    findings.collection.add(book(1, 2), "book")
    made = findings.make("x", at("a", 8, 16, 32, 16), at("book", page=2))
    assert is_alike(findings.picture(made, made["places"][1]).content, mark(2))
    larger = encoded(np.full((128, 128), 255, np.uint8))
    for image_id in ("a", "book"):
        checked(findings.collection.request("PUT", f"/images/{image_id}", files={"file": larger}))
    scaled, lost = findings.get(made)["places"]
    assert (scaled["region"], scaled["file_changed"]) == ([16, 32, 64, 32], True)
    assert "no longer has a page 2" in problem(findings.picture(made, lost), 404)
    assert "could not be read" in findings.export("html").text

    route = f"/{made['id']}/places/{scaled['id']}"
    seen = checked(findings.request("PATCH", route, json={"state": "confirmed"}))
    assert (seen["region"], seen["file_changed"]) == ([16, 32, 64, 32], False)
    assert seen == findings.get(made)["places"][0]


def test_a_photo_leaves_only_its_crop(findings):
    made, region = findings.make("x"), [300, 80, 260, 260]
    for _ in range(2):
        sent = {"files": {"file": ("street.jpg", photo(1))}, "params": {"region": "300,80,260,260"}}
        [place] = checked(findings.request("POST", f"/{made['id']}/photos", **sent))["places"]
    assert (place["name"], place["image"], place["region"]) == ("street.jpg", None, region)
    assert is_alike(findings.picture(made, place).content, cropped(photo(1), region))
    assert len(findings.collection.images()) == 3
