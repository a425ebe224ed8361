import io

import numpy as np
from PIL import Image

from app.imaging.pictures import DIFFERENCE_COLOUR
from tests.duplicates.guises import form, jpeg, zoomed
from tests.service.samples import book, mark, places, side_by_side, turned
from tests.serving import checked, problem


def test_compare_takes_files_or_stored_images(server, collection):
    collection.add(mark(2), "m2")

    def compare(files=None, **params):
        return server.http.post("/v1/compare", files=files, params=params)

    answer = checked(compare({"a": turned(2), "b": ("b.tif", book(1, 2))}))
    assert places(answer) == {("b", 2, 1)} and answer["matches"][0]["image"]["name"] == "b.tif"
    assert checked(compare({"a": turned(2), "b": book(1, 2)}, b_page=1))["outcome"] == "no_match"
    stored = compare({"a": side_by_side(1, 2)}, b_id="m2", collection=collection.name)
    assert places(checked(stored)) == {("m2", 1, 1)}
    elsewhere = {"a_region": "0,0,384,384", "b_id": "m2", "b_collection": collection.name}
    assert checked(compare({"a": side_by_side(1, 2)}, **elsewhere))["outcome"] == "no_match"
    by_element = checked(compare({"a": turned(2), "b": mark(2)}, verdict="element"))
    assert len(by_element["matches"][0]["elements"]) > 1
    [itself] = checked(compare({"a": mark(2), "b": mark(2)}, verdict="element"))["matches"]
    assert itself["relation"] == "same_file" and len(itself["elements"]) > 20
    assert "collection" in problem(compare(a_id="m1", b_id="m2"), 422)
    assert "`b`" in problem(compare({"a": mark(1)}), 422)


def test_the_picture_of_a_match_has_an_overlay(server):
    def width(a):
        response = server.http.post("/v1/compare/picture", files={"a": a, "b": mark(2)})
        assert response.headers["content-type"] == "image/png"
        return Image.open(io.BytesIO(response.content)).width

    assert width(turned(2)) > 1.2 * width(mark(50))


def test_compare_says_where_two_pictures_differ(server):
    def post(route, **params):
        return server.http.post(f"/v1/compare{route}", files=files, params=params)

    def red_pixels(**params):
        picture = np.array(Image.open(io.BytesIO(post("/picture", **params).content)))
        return (picture == DIFFERENCE_COLOUR).all(axis=2).sum()

    files = {"a": jpeg(form(350)), "b": jpeg(zoomed(form(850), 0.8))}
    [match] = checked(post(""))["matches"]
    [(x, y, width, height)] = match["differences"]
    assert x < 140 < x + width < x + 40 and y < 33 < y + height < y + 40
    assert checked(post("", differences=False))["matches"][0]["differences"] is None
    assert red_pixels() == 0 < red_pixels(differences=True)

    homography = ",".join(map(str, np.ravel(match["homography"])))
    assert len(checked(post("/differences", homography=homography))["differences"]) == 1
    for wild in {"homography": "1e-6,0,0,0,1e6,0,1,1,1"}, {"matched": "-1e12,0,2e12,1e12"}:
        checked(post("/differences", **{"homography": homography} | wild))
    for bad in "1,0,0", "1,1,1,1,1,1,1,1,1", "nan,0,0,0,1,0,0,0,1", "one":
        assert "homography" in problem(post("/differences", homography=bad), 422)
