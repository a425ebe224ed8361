import numpy as np
import pytest

from app import synthetic
from app.catalog.models import Answer
from tests.service.samples import BLANK, book, mark, parts, places, side_by_side, turned
from tests.serving import checked, encoded, problem


@pytest.fixture(scope="module")
def marks(server):
    collection = server.collection()
    for seed in range(1, 7):
        collection.add(mark(seed), f"m{seed}")
    return collection


def mapped(match, point):
    x, y, w = np.array(match["homography"]) @ [*point, 1]
    return np.array([x, y]) / w


def test_a_match_says_which_image_where_and_how_sure(marks):
    answer = marks.search(turned(2))
    assert Answer.model_validate(answer).model_dump() == answer
    [match] = answer["matches"]
    assert (answer["outcome"], answer["truncated"]) == ("matched", False)
    assert (match["image"]["id"], match["page"], match["query_page"]) == ("m2", 1, 1)
    assert match["log10_nfa"] <= -2 and match["elements"] and len(match["image_outline"]) >= 3
    assert np.allclose(mapped(match, (100, 150)), (383 - 150, 100), atol=2)
    assert "m2" not in [entry["image"]["id"] for entry in answer["similar"]]
    assert answer["query"]["width"] == 384 and answer["query"]["curves"] is None
    assert answer["timings_ms"].keys() >= {"decode", "extract", "shortlist", "verify"}


def test_a_large_page_is_found_though_its_rivals_are_read_only_in_part(collection):
    pages = [synthetic.text_page(seed, 900, 1100) for seed in range(3)]
    pages[1][300:684, 200:584] = synthetic.mark(2)
    for number, page in enumerate(pages):
        collection.add(encoded(page), f"p{number}")
    [match] = collection.search(turned(2))["matches"]
    assert match["image"]["id"] == "p1"
    assert np.allclose(mapped(match, (100, 150)), (200 + 383 - 150, 300 + 100), atol=2)


def test_could_not_look_never_reads_as_clean(marks, collection):
    assert marks.search(mark(50))["outcome"] == "no_match"
    assert marks.search(BLANK)["outcome"] == "no_shapes_in_query"
    unverified = marks.search(mark(2), verify=False)
    assert (unverified["outcome"], unverified["matches"]) == ("not_verified", [])
    assert unverified["similar"][0]["image"]["id"] == "m2"
    problem(collection.request("POST", "/search", files={"file": mark(1)}), 404)
    collection.add(mark(1), "a")
    collection.request("DELETE", "/images/a")
    assert collection.search(mark(1))["outcome"] == "empty_collection"


def test_a_region_narrows_the_query_and_keeps_its_coordinates(marks):
    assert set(marks.found(side_by_side(1, 2))) == {"m1", "m2"}
    [match] = marks.search(side_by_side(1, 2), region="384,-10,999,999")["matches"]
    assert match["image"]["id"] == "m2"
    assert np.allclose(mapped(match, (384 + 100, 150)), (100, 150), atol=2)


def test_mirror_images_can_be_left_out(marks):
    mirrored = encoded(synthetic.mark(2)[:, ::-1])
    assert [match["mirrored"] for match in marks.search(mirrored)["matches"]] == [True]
    assert not any(match["mirrored"] for match in marks.search(mirrored, mirror=False)["matches"])


def test_the_curves_of_the_query_can_be_asked_for(marks):
    curves = marks.search(side_by_side(1, 2), curves=True, region="384,0,384,384")["query"][
        "curves"
    ]
    assert curves and min(x for curve in curves for x, _ in curve) >= 383


def test_parameters_may_be_form_fields(marks):
    response = marks.request("POST", "/search", files={"file": mark(2)}, data={"verify": "false"})
    assert checked(response)["outcome"] == "not_verified"


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": "nan"}, "epsilon"),
        ({"epsilon": "inf"}, "epsilon"),
        ({"epsilom": 1}, "epsilom"),
        ({"limit": 1001}, "limit"),
        ({"region": "400,0,10,10"}, "outside"),
        ({"region": "1,2,3"}, "x,y,width,height"),
        ({"region": "0,0,nan,5"}, "finite"),
        ({"page": 2}, "page 2"),
        ({"filter": "{"}, "JSON"),
        ({"filter": '{"a": {"like": 1}}'}, "like"),
        ({"filter": '{"a": {"in": 1}}'}, "list"),
        ({"filter": '{"a": {"gt": null}}'}, "number"),
        ({"image_id": "m1"}, "image_id"),
    ],
)
def test_bad_parameters_are_named(marks, params, cause):
    response = marks.request("POST", "/search", files={"file": mark(1)}, params=params)
    assert cause in problem(response, 422)


def test_pages_are_named_on_both_sides(collection):
    collection.add(book(1, 2, 3), "book")
    assert places(collection.search(book(3, 50, 1))) == {("book", 3, 1), ("book", 1, 3)}
    assert places(collection.search(book(3, 50, 1), page=3)) == {("book", 1, 3)}
    [twice] = collection.search(book(2, 2))["matches"]
    assert {twice["query_page"], twice["other_instances"][0]["query_page"]} == {1, 2}
    long = encoded(*[np.zeros((8, 8), np.uint8)] * 51)
    assert "`page`" in problem(collection.request("POST", "/search", files={"file": long}), 422)


def test_a_stored_query_leaves_out_only_the_place_that_was_asked_about(collection):
    collection.add(book(1, 2, 1), "book")
    collection.add(turned(1), "copy")
    assert places(collection.search(image_id="book", page=1)) == {("book", 3, 1), ("copy", 1, 1)}
    assert collection.found(image_id="book", page=2) == []
    collection.add(side_by_side(4, 4), "pair")
    [match] = collection.search(image_id="pair", region="0,0,384,384")["matches"]
    assert np.allclose(mapped(match, (100, 150)), (384 + 100, 150), atol=2)
    problem(collection.request("POST", "/search", params={"image_id": "none"}), 404)


def test_a_filter_comes_before_the_shortlist_is_cut(collection):
    collection.run("/imports", files=parts({f"{n}.png": mark(1) for n in range(150)}))
    collection.add(turned(1), "wanted", client="a")
    assert collection.found(mark(1), filter='{"client": "a"}') == ["wanted"]
    assert collection.search(mark(1), filter='{"client": "b"}')["outcome"] == "filtered_out"
    answer = collection.search(mark(1), limit=5)
    assert (len(answer["matches"]), answer["truncated"]) == (5, True)


def test_only_the_best_of_a_group_counts_towards_the_limit(collection):
    for number in range(4):
        collection.add(mark(1), f"a{number}", brand="a")
        collection.add(mark(2), f"b{number}", brand="b")
    answer = collection.search(side_by_side(1, 2), group_by="brand", limit=2)
    assert sorted(match["image"]["metadata"]["brand"] for match in answer["matches"]) == ["a", "b"]
    assert [match["same_group"] for match in answer["matches"]] == [[], []]  # all at one place
