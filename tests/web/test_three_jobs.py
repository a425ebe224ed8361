"""Brands in photos and an ornament in books, each from an empty collection on."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from app import synthetic
from tests.serving import encoded
from tests.web.browsing import (
    button,
    choose,
    downloaded_rows,
    drag,
    hand_over,
    load_folder,
    write_folder,
)

BRANDS = {"Acme": 3, "Zénith": 5, "Orbit": 2}


def with_mark(backdrop, seed, x, y, side):
    picture = Image.fromarray(backdrop)
    picture.paste(Image.fromarray(synthetic.mark(seed)).resize((side, side)), (x, y))
    return np.asarray(picture)


def test_brands_are_found_in_a_photo_and_in_a_folder_of_them(visit, collection, tmp_path):
    files = {".git/config": b"hidden", "notes.txt": b"no image"}
    for brand, seed in BRANDS.items():
        files[f"{brand}/black.png"] = encoded(synthetic.mark(seed))
        files[f"{brand}/white.png"] = encoded(255 - synthetic.mark(seed))
    files["years.csv"] = b"name;year\r\nAcme/black.png;1952\r\nlost.png;1900\r\n"
    page = visit("collections")
    load_folder(page, collection.name, write_folder(tmp_path / "marks", files), "brand")
    chips = {"All 8", "Added 6", "With a note 5", "Failed 1", "Catalogue 1"}
    assert set(page.locator(".chips button").all_inner_texts()) == chips
    expect(page.get_by_text("1 row of the catalogue went to no file: lost.png")).to_be_visible()
    stored = {image["name"]: image["metadata"] for image in collection.images()}
    assert stored["marks/Acme/black.png"] == {"brand": "Acme", "year": "1952"}
    assert stored["marks/Zénith/white.png"] == {"brand": "Zénith"}

    street = with_mark(synthetic.scene(0, 800, 400), BRANDS["Acme"], 40, 60, 260)
    street = encoded(with_mark(street, BRANDS["Zénith"], 480, 100, 260))
    page.get_by_role("link", name="Search it").click()
    expect(page.get_by_label("One match for each")).to_have_value("brand")
    hand_over(page, "drop", street)
    expect(page.locator(".match")).to_have_count(2)
    expect(page.locator(".match .plate:has(image):has(.outline):has(.curves)")).to_have_count(4)
    expect(page.locator(".match").first).to_contain_text("Chance would give a match this good")
    surface = page.locator(".surface").bounding_box()
    left, right = (
        page.locator(".labels > span", has_text=brand).bounding_box()["x"]
        for brand in ("Acme", "Zénith")
    )
    assert left < surface["x"] + surface["width"] / 2 < right

    blank = encoded(np.full((64, 64), 128, np.uint8))
    photos = {"a.png": street, "b.png": encoded(synthetic.scene(7)), "c.png": blank, "d.png": b"?"}
    page.get_by_role("navigation").get_by_text("Screen").click()
    choose(page, "Choose a folder", write_folder(tmp_path / "photos", photos))
    expect(page.get_by_label("One match for each")).to_have_value("brand")
    button(page, "Start screening").click()
    expect(button(page, "All 4")).to_be_visible()
    rows = downloaded_rows(page)
    assert sorted((row["query"], row["outcome"], row["metadata.brand"]) for row in rows) == [
        ("photos/a.png", "matched", "Acme"),
        ("photos/a.png", "matched", "Zénith"),
        ("photos/b.png", "no_match", ""),
        ("photos/c.png", "no_shapes_in_query", ""),
        ("photos/d.png", "failed", ""),
    ]
    [acme] = (row for row in rows if row["metadata.brand"] == "Acme")
    assert 30 < int(acme["query_x"]) < int(acme["query_x"]) + int(acme["query_width"]) < 310
    assert float(acme["log10_nfa"]) < -2
    button(page, "Matched 1").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    button(page, "Compare").first.click()
    expect(page.locator(".overlay img")).to_have_count(2)


def test_an_ornament_is_found_on_the_other_pages_that_carry_it(visit, collection, tmp_path):
    pages = [synthetic.text_page(seed) for seed in range(5)]
    for index, x, y in ((1, 140, 200), (2, 300, 600), (4, 60, 400)):
        pages[index] = with_mark(pages[index], 3, x, y, 280)
    folder = write_folder(tmp_path / "books", {"atlas.tif": encoded(*pages[3:])})
    first, *rest = map(Image.fromarray, pages[:3])
    first.save(folder / "herbal.pdf", save_all=True, append_images=rest, resolution=200)
    page = visit("collections")
    load_folder(page, collection.name, folder)

    page.get_by_role("link", name="Open the collection").click()
    page.locator(".tile", has_text="herbal.pdf").click()
    page.get_by_role("link", name="Page 2").click()
    expect(page.locator(".surface image")).to_be_visible()
    drag(page, (0.2, 0.2), (0.6, 0.48))
    expect(page.get_by_text("For the box on page 2")).to_be_visible()
    places = {(row["image"], row["page"]) for row in downloaded_rows(page)}
    assert places == {("books/herbal.pdf", "3"), ("books/atlas.tif", "2")}

    page.reload()  # the address holds the page and the box
    expect(page.get_by_text("For the box on page 2")).to_be_visible()
    page.locator(".match", has_text="atlas.tif").click()
    button(page, "Flicker").click()
    for showing in ("Query", "Stored", "Query"):
        page.locator(".showing", has_text=showing).wait_for()
