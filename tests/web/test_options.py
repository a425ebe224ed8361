"""What a search was asked: in its address, beside its answer and in its CSV."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect

from app import synthetic
from tests.serving import encoded
from tests.web.browsing import button, downloaded_rows, hand_over

PAIR = encoded(np.hstack([synthetic.mark(3, 400), synthetic.mark(5, 400)]))


def add_condition(page, key, test, value):
    button(page, "Add a condition on metadata").click()
    page.get_by_label("Metadata key").last.fill(key)
    page.get_by_label("Test").last.select_option(label=test)
    page.get_by_label("Value").last.fill(value)
    page.get_by_label("Value").last.blur()


def test_the_address_brings_a_search_back_and_no_other_inherits_it(visit, marks):
    def expect_the_search():
        expect(page.locator(".match h3")).to_have_text(["1mark-5.png"])
        expect(page.locator(".given")).to_contain_text("year is not 3, year is not 4")
        expect(page.locator("summary")).to_contain_text("no mirror images")

    page = visit(f"search?collection={marks.name}")
    add_condition(page, "year", "is not", "3")
    add_condition(page, "year", "is not", "4")
    page.get_by_text("More options").click()
    page.get_by_label("Also find mirror images").uncheck()
    hand_over(page, "drop", PAIR)
    expect_the_search()
    [row] = downloaded_rows(page)
    assert '"nin":["3","4"]' in row["options"] and "mirror=false" in row["options"]
    address = page.url

    page.locator(".match").click()
    page.get_by_role("link", name="Search with the stored place").click()
    expect(page.locator("h1")).to_have_text("mark-5.png")
    expect(page.locator(".condition")).to_have_count(0)
    page.go_back()
    expect_the_search()
    for tab in ("Screen", "Search"):
        page.get_by_role("navigation").get_by_text(tab).click()
        expect(page.locator(".condition")).to_have_count(2 * (tab == "Search"))
    expect_the_search()
    assert page.url == address

    page.reload()
    expect(page.get_by_text("Choose the file again")).to_be_visible()
    page.route("**/search?*", lambda route: route.abort(), times=1)
    hand_over(page, "drop", PAIR)
    button(page, "Try again").click()
    expect_the_search()


def test_a_screening_says_what_it_was_given_and_starts_again(visit, marks):
    page = visit(f"screen?collection={marks.name}")
    add_condition(page, "year", "at least", "1800")
    for content in (PAIR, encoded(synthetic.mark(5))):
        hand_over(page, "drop", content, "IMG_1.png")
    expect(page.locator(".dropzone")).to_contain_text("2 files")
    button(page, "Start screening").click()
    expect(button(page, "Not searched 2")).to_be_visible()
    expect(page.locator(".given")).to_contain_text("only where year at least 1800")

    button(page, "Start again").click()
    page.get_by_label("Value").fill("4")
    button(page, "Start screening").click()
    expect(button(page, "Matched 2")).to_be_visible()
    rows = downloaded_rows(page)
    assert [(row["query"], row["image"], row["partial"]) for row in rows] == [
        ("IMG_1.png", "mark-5.png", "false"),
        ("IMG_1.png (2)", "mark-5.png", "false"),
    ]
    assert '{"year":{"gte":4}}' in rows[0]["options"]


@pytest.fixture(scope="module")
def brands(server):
    collection = server.collection()
    for seed, number in ((3, 1), (5, 1), (2, 2)):
        brand = f"The Amalgamated Company of Makers, no. {number}"
        collection.add(encoded(synthetic.mark(seed)), f"m{seed}", brand=brand)
    return collection


def test_on_a_phone_each_place_of_a_brand_is_outlined_and_the_answer_is_in_view(visit, brands):
    phone = {"viewport": {"width": 360, "height": 640}}
    page = visit(f"search?collection={brands.name}&group_by=brand", **phone)
    hand_over(page, "drop", encoded(np.hstack([synthetic.mark(seed) for seed in (3, 2, 5)])))
    expect(page.locator(".match")).to_have_count(2)
    expect(page.get_by_role("heading", name="2 matches")).to_be_in_viewport()
    expect(page.locator(".surface .outline")).to_have_count(3)
    boxes = [label.bounding_box() for label in page.locator(".labels > span").all()]
    assert len(boxes) == 3
    for a, b in itertools.combinations(boxes, 2):
        assert any(
            a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at]
            for at, size in (("x", "width"), ("y", "height"))
        )
    assert sorted(row["image"] for row in downloaded_rows(page)) == ["m2", "m3", "m5"]


def test_a_screening_that_was_not_sent_whole_is_partial(visit, marks):
    page = visit(f"screen?collection={marks.name}")
    page.evaluate('Object.defineProperty(File.prototype, "size", { get: () => 2 ** 30 }) && 0')
    for name in ("a.png", "b.png"):
        hand_over(page, "drop", PAIR, name)
    answers = iter(["continue_", "abort"])
    page.route("**/searches?*", lambda route: getattr(route, next(answers))())
    button(page, "Start screening").click()
    expect(page.get_by_text("1 file did not reach the server")).to_be_visible()
    assert {(row["query"], row["partial"]) for row in downloaded_rows(page)} == {("a.png", "true")}
