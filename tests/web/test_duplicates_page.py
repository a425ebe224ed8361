"""Duplicates, from an empty collection on."""

from playwright.sync_api import expect

from tests.duplicates.guises import jpeg, mark, saved, written, zoomed
from tests.web.browsing import (
    button,
    downloaded_rows,
    load_folder,
    write_folder,
)


def test_duplicates_are_looked_through_and_deleted(visit, collection, tmp_path):
    files = {
        "logo.png": saved(mark(3)),
        "old/small.jpg": jpeg(zoomed(mark(3), 0.6)),
        "old/poor.jpg": jpeg(mark(3), 40),
        "old/signed.png": saved(written(mark(3), "TM", (335, 10), 20)),
        "other.png": saved(mark(5)),
    }
    page = visit("collections")
    folder = write_folder(tmp_path / "assets", files)
    load_folder(page, collection.name, folder)
    page.get_by_role("link", name="Open the collection").click()
    button(page, "Find duplicates").click()
    expect(page.get_by_role("heading", name="1 group, with 2 duplicates")).to_be_visible()
    button(page, "Find variants too").click()
    expect(page.get_by_text("2 duplicates and 1 variant")).to_be_visible()
    for name, outcome in ("signed.png", "1 difference"), ("small.jpg", "No differences"):
        page.locator(".tile", has_text=name).click()
        expect(page.get_by_role("dialog")).to_contain_text(outcome)
        page.keyboard.press("Escape")

    poor = page.locator(".tiles > li", has_text="poor.jpg")
    poor.get_by_role("button", name="Keep instead").click()
    assert {row["name"]: (row["keep"], row["relation"]) for row in downloaded_rows(page)} == {
        "assets/logo.png": ("false", ""),
        "assets/old/small.jpg": ("false", "same_picture"),
        "assets/old/poor.jpg": ("true", "same_picture"),
        "assets/old/signed.png": ("true", "variant"),
    }
    button(page, "Delete the 2 images not kept").click()
    page.get_by_role("dialog", name="Delete 2 images?").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("2 images deleted.")).to_be_visible()
    assert {image["name"].rpartition("/")[2] for image in collection.images()} == {
        "poor.jpg",
        "signed.png",
        "other.png",
    }
    assert (folder / "logo.png").exists()
