"""Duplicates, from an empty collection on."""

from playwright.sync_api import expect

from app import synthetic
from tests.serving import encoded
from tests.web.browsing import (
    button,
    downloaded_rows,
    load_folder,
    write_folder,
)


def test_duplicates_are_grouped_and_go_to_a_spreadsheet(visit, collection, tmp_path):
    files = {
        "logo.png": encoded(synthetic.mark(3, 500)),
        "old/small.jpg": encoded(synthetic.mark(3, 250), format="JPEG"),
        "old/flipped.png": encoded(255 - synthetic.mark(3)[:, ::-1]),
        "other.png": encoded(synthetic.mark(5)),
    }
    page = visit("collections")
    load_folder(page, collection.name, write_folder(tmp_path / "assets", files))
    page.get_by_role("link", name="Open the collection").click()
    button(page, "Find duplicates").click()
    expect(page.get_by_text("1 group, with 2 duplicates")).to_be_visible()
    assert {(row["group"], row["name"], row["mirrored"]) for row in downloaded_rows(page)} == {
        ("1", "assets/logo.png", "false"),
        ("1", "assets/old/small.jpg", "false"),
        ("1", "assets/old/flipped.png", "true"),
    }
    page.locator(".tile", has_text="flipped.png").click()
    expect(page.get_by_role("dialog")).to_contain_text("mirrored · light and dark swapped")
