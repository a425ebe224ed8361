import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from app import synthetic
from tests.service.samples import side_by_side
from tests.serving import encoded
from tests.web.browsing import button, downloaded_rows, drag, grey_pixels, hand_over, write_folder


@pytest.fixture
def page(visit, marks):
    page = visit(f"search?collection={marks.name}")
    expect(page.get_by_text("Drop or paste a picture")).to_be_visible()
    return page


def two_marks():
    return encoded(np.hstack([synthetic.mark(3, 400), synthetic.mark(5, 400)]))


def expect_box(page, x, y, width, height):
    numbers = re.findall(r"\d+", page.locator("#box-help").inner_text())
    assert list(map(int, numbers)) == pytest.approx([x, y, width, height], abs=3)


def test_matches_stand_apart_from_look_alikes(page):
    hand_over(page, "paste", encoded(synthetic.mark(3)))
    expect(page.get_by_role("region", name="Matches").locator("h3")).to_have_text(["1mark-3.png"])
    look_alikes = page.get_by_role("region", name="Look-alikes")
    expect(look_alikes.locator(".tile img").first).to_be_visible()
    expect(look_alikes).not_to_contain_text(re.compile("mark-3|NFA"))


def test_the_overlay_lays_a_slanted_inverted_mirror_image_on_the_original(page):
    slant = np.array([[-0.8, 0.25, 400], [0.2, 0.85, 20], [0.0002, 0.0001, 1]])
    query = cv2.warpPerspective(255 - synthetic.mark(5), slant, (520, 440))
    hand_over(page, "drop", encoded(query))
    page.locator(".match").click()
    expect(page.locator(".overlay img")).to_have_count(2)
    views = []
    for share in ("0", "100"):
        page.get_by_role("slider").fill(share)
        views.append(grey_pixels(page.locator(".overlay")).ravel())
    assert 0.9 < np.corrcoef(views)[0, 1] < 1


def test_an_empty_answer_says_why(page):
    hand_over(page, "drop", encoded(synthetic.scene(7)))
    expect(page.get_by_role("heading", name="No match")).to_be_visible()
    curves = page.locator(".seen .curves path").first
    expect(curves).to_have_attribute("d", re.compile("(M[^M]+){20}"))

    hand_over(page, "drop", encoded(np.zeros((99, 99), np.uint8)))
    expect(page.get_by_role("heading", name="No shapes were seen")).to_be_visible()

    hand_over(page, "drop", b"not a picture", "letter.doc")
    expect(page.get_by_role("heading", name="letter.doc cannot be used")).to_be_visible()
    expect(page.locator(".surface")).to_be_hidden()


def test_a_folder_dropped_on_the_search_goes_to_screening(page, tmp_path):
    files = {f"day/{number}.png": b"" for number in range(130)}  # a browser lists 100 at a time
    folder = write_folder(tmp_path / "photos", files | {".hidden/a.png": b""})
    dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
    expect(page.locator(".dropzone")).to_contain_text("130 files")
    expect(page.locator(".dropzone")).to_contain_text("photos/day/0.png … photos/day/129.png")


def test_a_condition_narrows_the_search_and_the_answer_says_so(page):
    hand_over(page, "drop", two_marks())
    expect(page.locator(".match")).to_have_count(2)
    button(page, "Add a condition on metadata").click()
    page.get_by_label("Metadata key").fill("year")
    page.get_by_label("Value").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator(".match h3")).to_have_text(["1mark-5.png"])
    expect(page.locator(".results")).to_contain_text("pass your conditions")
    page.get_by_label("Value").fill("1999")
    page.keyboard.press("Enter")
    expect(page.locator(".callout")).to_contain_text("Nothing was searched")
    expect(page.locator(".callout")).to_contain_text("only where year is 1999")


def test_the_mouse_draws_moves_and_resizes_the_box(page):
    hand_over(page, "drop", two_marks())
    expect(page.locator(".match")).to_have_count(2)
    drag(page, (0.5, 0.99), (0.01, 0.01))
    expect(page.locator(".match h3")).to_have_text(["1mark-3.png"])
    expect_box(page, 8, 4, 392, 392)
    drag(page, (0.25, 0.5), (0.95, 0.5))
    expect(page.locator(".match h3")).to_have_text(["1mark-5.png"])
    expect_box(page, 408, 4, 392, 392)
    drag(page, (0.51, 0.01), (0.75, 0.5))
    expect(page.locator("#box-help")).not_to_contain_text("Box at 40")
    expect_box(page, 600, 200, 200, 196)


def test_the_keyboard_alone_places_a_box_and_compares(page):
    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail("Tab does not reach it")

    hand_over(page, "paste", two_marks())
    expect(page.locator(".match")).to_have_count(2)
    tab_to(button(page, "Draw a box"))
    page.keyboard.press("Enter")
    for key, times in (("Right", 20), ("Up", 30), ("Shift+Right", 10), ("Shift+Down", 60)):
        for _ in range(times):
            page.keyboard.press(re.sub(r"(\w+)$", r"Arrow\1", key))
    expect(page.locator("#box-help")).to_contain_text("Box at 400, 0, 400 × 400 px")
    expect(page.locator(".results:not([aria-busy]) .match h3")).to_have_text(["1mark-5.png"])

    compare = button(page, "Compare with match 1")
    tab_to(compare)
    page.keyboard.press("Enter")
    page.keyboard.press("f")
    expect(button(page, "Flicker")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(compare).to_be_focused()


def test_a_file_of_several_pages_is_searched_by_page_or_whole(page):
    hand_over(page, "drop", encoded(synthetic.mark(3), synthetic.mark(5)), "two.tif")
    expect(page.locator(".match h3")).to_have_text(["1mark-3.png"])
    button(page, "Next page").click()
    expect(page.locator(".match h3")).to_have_text(["1mark-5.png"])
    page.get_by_label("All pages").check()
    expect(page.locator(".match")).to_have_count(2)


def test_a_phone_in_the_dark_needs_no_sideways_scrolling(visit, marks):
    def fits(selector):
        return page.locator(selector).evaluate("(box) => box.scrollWidth <= box.clientWidth")

    phone = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "color_scheme": "dark"}
    page = visit(f"search?collection={marks.name}", **phone)
    hand_over(page, "drop", two_marks(), "a-very-long-name-" * 9)
    page.locator(".match").first.tap()
    expect(page.locator(".overlay img")).to_have_count(2)
    assert fits("html") and fits("dialog")
    for view, title in (("screen", "Screen"), ("jobs", "Jobs"), ("collections", "Collections")):
        page.evaluate("(view) => location.hash = `#/${view}`", view)
        expect(page.locator("h1")).to_contain_text(title)
        assert fits("html")
    assert fits(".table")
    assert np.median(grey_pixels(page.locator("main"))) < 60


def test_the_nfa_in_words(page):
    cases = {
        -0.05: ("NFA 0.9", "in most searches."),
        -2.5: ("NFA 0.003", "about once in 300 searches."),
        -5.01: ("NFA 1×10−5", "about once in 100,000 searches."),
        -7.3: ("NFA 5×10−8", "about once in 20 million searches."),
        -1200.2: ("NFA 6×10−1,201", "less than once in a trillion searches."),
        -400.5: ("NFA 3×10−401", "less than once in a trillion searches."),
    }
    script = """async (values) => {
        const { nfa, chanceInWords } = await import("./static/words.js");
        return values.map((value) => [nfa(value).textContent, chanceInWords(value)]);
    }"""
    start = "Chance would give a match this good "
    assert page.evaluate(script, list(cases)) == [[nfa, start + end] for nfa, end in cases.values()]


def test_the_very_file_and_a_shared_part_are_told_from_other_matches(visit, collection):
    collection.add(side_by_side(3, 4), "pair")
    page = visit(f"search?collection={collection.name}")
    hand_over(page, "drop", side_by_side(3, 4))
    expect(page.locator(".match .badge")).to_have_text("The same file")
    expect(page.locator(".match")).not_to_contain_text("Chance")
    hand_over(page, "drop", encoded(synthetic.mark(3)))
    expect(page.locator(".match")).to_contain_text("The query is a part of it.")

    hand_over(page, "drop", side_by_side(3, 5))
    expect(page.get_by_role("heading", name="No match")).to_be_visible()
    expect(page.locator(".surface .outline.shared")).to_have_count(1)
    rows = [(row["outcome"], row["image"], row["relation"]) for row in downloaded_rows(page)]
    assert rows == [("no_match", "", ""), ("shared_part", "pair", "part")]
    page.get_by_role("region", name="Shared parts").locator(".match").click()
    expect(page.get_by_role("dialog")).to_contain_text("Only a part is in common")

    page.goto(page.url.replace("#/search", "#/screen"))
    button(page, "Start screening").wait_for()
    hand_over(page, "drop", side_by_side(3, 5))
    button(page, "Start screening").click()
    button(page, "With shared parts 1").click()
    expect(page.locator("tbody .badge")).to_have_text(["Shared part"])
