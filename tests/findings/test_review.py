import hashlib

import numpy as np
import pytest

from app import synthetic
from tests.findings.keeping import (
    MARK_SIDE_PX,
    Findings,
    Screening,
    cropped,
    grey,
    is_alike,
    photo,
    summary,
)
from tests.service.samples import mark, turned
from tests.serving import checked, encoded, problem

ZOOM = 3  # so that the photo is kept with fewer pixels than it had
PHOTOS = {
    "day/1.jpg": photo(3, zoom=ZOOM),
    "day/2.jpg": encoded(synthetic.scene(7)),
    "day/3.jpg": photo(5),
    "day/4.jpg": b"?",
}
PASTED = [ZOOM * value for value in (300, 80, MARK_SIDE_PX, MARK_SIDE_PX)]


def inked(seed):
    """The box of a pasted mark without its padding, and with a margin of 4%."""
    pixels = grey(mark(seed), PASTED[2:])
    rows, columns = np.nonzero(abs(pixels - pixels[0, 0]) > 30)
    size = np.array([np.ptp(columns), np.ptp(rows)])
    margin = 0.04 * size.max()
    return [*(np.add(PASTED[:2], [columns.min(), rows.min()]) - margin), *(size + 2 * margin)]


@pytest.fixture
def brands(collection):
    collection.add(mark(3), "acme", brand="Acme")
    collection.add(mark(5), "zenith", brand="Zénith")
    return collection


def test_hits_are_decided_and_their_photos_are_kept_until_they_are_forgotten(brands, server):
    screening = Screening(brands, PHOTOS)
    screening.decide("0.0", note="on a van")
    assert screening.decide("0.0", state="confirmed")["note"] == "on a van"
    screening.decide("2.0", state="rejected")
    queries = screening.queries()
    hits = [(h["id"], h["match"]["image"]["id"], h["state"]) for q in queries for h in q["hits"]]
    assert hits == [("0.0", "acme", "confirmed"), ("2.0", "zenith", "rejected")]
    assert [bool(query["photo"]) for query in queries] == [True, False, True, False]
    assert queries[3]["status"] == "failed" and queries[3]["note"]
    for absent in ("1.0", "0.1", "9.0"):
        problem(screening.request("PATCH", f"/hits/{absent}", json={"state": "rejected"}), 404)

    route = queries[0]["photo"]
    assert checked(server.http.get(route)) == {"page_sizes": {"1": [2400, 1200]}}
    wanted = {"region": ",".join(map(str, PASTED)), "width": 100}
    crop = server.http.get(f"{route}/pages/1", params=wanted).content
    assert max(grey(crop).shape) == 100 and is_alike(crop, mark(3))

    assert screening.request("DELETE", "/photos").status_code == 204
    assert "Screen the file again" in problem(server.http.get(f"{route}/pages/1"), 404)
    assert screening.queries() == queries


def test_near_misses_leave_the_answer_as_it_is_and_can_be_reviewed(brands, server):
    photos = {"3.jpg": PHOTOS["day/3.jpg"]}
    [match] = brands.search(photos["3.jpg"])["matches"]

    def results(**params):
        screening = Screening(brands, photos, **params)
        [result] = server.items(f"{screening.route}/results")
        return screening, result

    _, passed = results(near_misses=True)
    assert passed["answer"]["matches"] == [match]

    screening, missed = results(near_misses=True, epsilon=10 ** (match["log10_nfa"] - 1))
    assert (missed["status"], missed["answer"]["matches"]) == ("no_match", [])
    [hit] = screening.queries()[0]["hits"]
    assert (hit["kind"], hit["match"]["image"]["id"]) == ("near_miss", "zenith")
    assert screening.keep() == []
    screening.decide(hit["id"], state="confirmed")
    assert summary(*screening.keep()) == [("zenith", "confirmed"), ("3.jpg", "confirmed")]


def test_findings_of_a_screening_are_brought_up_to_date_and_outlive_its_photos(brands):
    brands.add(turned(3), "acme-turned", brand="Acme")
    screening, findings = Screening(brands, PHOTOS), Findings(brands)
    assert screening.keep(states=["confirmed"]) == []
    assert [finding["name"] for finding in screening.keep(group_by="brand")] == ["Acme", "Zénith"]
    screening.decide("0.0", state="confirmed", note="on a van")
    screening.decide("0.1", state="rejected")
    screening.decide("2.0", state="rejected")
    screening.keep(group_by="brand")
    screening.request("DELETE", "/photos")

    acme, zenith = findings.all()
    assert summary(zenith) == [("zenith", "proposed"), ("day/3.jpg", "rejected")]
    [seen] = [place for place in acme["places"] if place["image"] is None]
    assert (seen["state"], seen["note"]) == ("confirmed", "on a van")
    assert seen["sha256"] == hashlib.sha256(PHOTOS["day/1.jpg"]).hexdigest()
    assert seen["region"] == pytest.approx(inked(3), abs=10) and seen["log10_nfa"] < -2
    crop = findings.picture(acme, seen).content
    assert is_alike(crop, cropped(PHOTOS["day/1.jpg"], seen["region"]))


def test_two_marks_of_one_name_get_a_finding_each(collection):
    for seed in (3, 5):
        collection.add(mark(seed), f"m{seed}", "logo.png")
    screening = Screening(collection, PHOTOS)
    assert screening.keep() == screening.keep() == Findings(collection).all()
    assert [len(finding["places"]) for finding in Findings(collection).all()] == [2, 2]


def test_a_confirmed_sighting_becomes_an_example_of_its_mark(brands):
    screening = Screening(brands, PHOTOS)
    assert "Only a confirmed" in problem(screening.request("POST", "/hits/0.0/example"), 409)
    screening.decide("0.0", state="confirmed")
    added, again = (screening.request("POST", "/hits/0.0/example") for _ in range(2))
    assert (added.status_code, again.status_code) == (201, 200)
    example = added.json()
    assert example["metadata"] == {"brand": "Acme", "example_of": "acme"}
    stored = brands.request("GET", f"/images/{example['id']}/file").content
    assert is_alike(stored, cropped(PHOTOS["day/1.jpg"], inked(3)))
    assert set(brands.found(turned(3))) == {"acme", example["id"]}

    [finding] = Screening(brands, {"new.jpg": photo(3, x=40)}).keep()
    assert summary(finding) == [("acme", "proposed"), ("new.jpg", "proposed")]


def test_the_sightings_of_a_stored_photo_go_with_it(brands, server):
    photos = server.collection()
    photos.add(photo(3), "street")
    screening = Screening(brands, source=photos.name)
    screening.decide("0.0", state="confirmed")
    assert screening.request("POST", "/hits/0.0/example").status_code == 201
    [finding] = screening.keep()
    assert [place["collection"] for place in finding["places"]] == [brands.name, photos.name]
    photos.request("DELETE", "/images/street")
    assert summary(*screening.keep()) == [("acme", "confirmed")]


def test_only_a_screening_is_reviewed(brands, server):
    job = server.finish(brands.request("POST", "/deletions", json={"ids": ["acme"]}))
    assert "Only a screening" in problem(server.http.get(f"/v1/jobs/{job['id']}/review"), 422)
