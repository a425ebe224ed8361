from playwright.sync_api import expect

from tests.findings.keeping import HOSTILE, Findings, Screening, at, photo, summary
from tests.service.samples import BLANK, mark, turned
from tests.serving import wait_for
from tests.web.browsing import button, downloaded, downloaded_rows, hand_over


def test_a_screening_of_a_zip_is_reviewed_by_keyboard_after_a_reload(visit, collection):
    collection.add(mark(3), "acme", brand="Acme")
    collection.add(mark(5), "zenith", brand="Zénith")
    photos = {"1.jpg": photo(3), "2.png": BLANK, "3.jpg": photo(5), "4.jpg": photo(3, x=40)}
    screening = Screening(collection, photos, group_by="brand")
    page = visit(f"jobs/{screening.id}")
    button(page, "Compare").first.click()
    expect(page.locator("dialog .sheet img")).to_have_count(2)
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Review").click()
    expect(page.locator(".hit .plate:has(image):has(.outline)")).to_have_count(3)
    page.keyboard.type("tnot yet dry\nyn")
    expect(page.get_by_role("heading", name="3 of 3 Acme")).to_be_visible()
    assert [
        (row["query"], row["decision"], row["decision_note"]) for row in downloaded_rows(page)
    ] == [
        ("1.jpg", "confirmed", "not yet dry"),
        ("2.png", "", ""),
        ("3.jpg", "rejected", ""),
        ("4.jpg", "proposed", ""),
    ]

    page.reload()
    expect(page.get_by_role("heading", name="3 of 3 Acme")).to_be_visible()
    page.keyboard.type("e")
    expect(page.locator("#notice")).to_contain_text("acme in 4.jpg is now in")
    button(page, "Keep as findings").click()
    button(page, "Keep").click()
    expect(page.locator(".findings header")).to_have_text(
        ["Acme3 confirmed", "Zénith1 proposed · 1 rejected"]
    )
    page.get_by_role("link", name="Acme").click()
    button(page.locator(".place").nth(1), "Compare").click()
    expect(page.locator("dialog .sheet img")).to_have_count(2)


def test_a_decision_that_was_not_saved_is_taken_back(visit, collection):
    collection.add(mark(3), "acme")
    screening = Screening(collection, {"1.jpg": photo(3), "2.jpg": photo(3, x=40)})
    page = visit(f"review/{screening.id}")
    page.route("**/hits/*", lambda route: route.abort())
    button(page, "Confirm").click()
    expect(page.locator("#notice")).to_contain_text("That was not saved")
    expect(page.get_by_role("heading", name="1 of 2 acme Proposed")).to_be_visible()


def test_a_search_is_kept_decided_split_merged_and_exported(visit, collection, browser, tmp_path):
    collection.add(mark(1), "one", HOSTILE)
    collection.add(turned(1), "two")
    findings = Findings(collection)
    page = visit(f"search?collection={collection.name}")
    expect(page.get_by_label("Collection")).to_have_value(collection.name)
    hand_over(page, "drop", photo(1), "street.jpg")
    button(page, "Keep as a finding").click()
    page.get_by_label("Name", exact=True).fill("Ship")
    button(page, "Keep").click()
    page.get_by_role("link", name="Open the finding").click()
    expect(page.locator(".place img")).to_have_count(3)

    page.locator(".place").first.focus()
    page.keyboard.type("yn")
    page.get_by_label("Note on street.jpg").fill("on a van")
    page.locator(".place").nth(1).get_by_role("checkbox").check()
    button(page, "Split off").click()
    page.get_by_label("Name", exact=True).fill("Other")
    button(page, "Move").click()
    expect(page.locator(".place")).to_have_count(2)
    ship, other = findings.all()
    assert [state for _, state in summary(ship) + summary(other)] == ["confirmed"] * 2 + [
        "rejected"
    ]
    assert (ship["places"][1]["name"], ship["places"][1]["note"]) == ("street.jpg", "on a van")

    page.get_by_role("navigation").get_by_text("Findings").click()
    for name in ("Ship", "Other"):
        page.get_by_label(f"Select {name}").check()
    button(page, "Merge").click()
    button(page.locator("dialog"), "Merge").click()
    expect(page.locator(".findings header")).to_have_text(["Ship2 confirmed · 1 rejected"])

    button(page, "Export all").click()
    page.get_by_label("The rejected places").check()
    (tmp_path / "report.html").write_bytes(downloaded(page, "Export"))
    with browser.new_context(offline=True) as offline:
        report = offline.new_page()
        report.goto((tmp_path / "report.html").as_uri())
        widths = report.locator("img").evaluate_all("all => all.map(img => img.naturalWidth)")
        assert len(widths) == 5 and all(widths)
        assert HOSTILE in report.locator("bdi").all_text_contents()


def test_a_group_of_reuses_adds_its_new_places_to_its_finding(visit, collection):
    for name in "ab":
        collection.add(BLANK, name)
    findings = Findings(collection)
    finding = findings.make("Ship", at("a", state="confirmed"))
    places = [
        {"image": {"id": name, "name": name}, "page": 1, "region": [0, 0, 64, 64], "state": state}
        for name, state in [("a", "confirmed"), ("b", None)]
    ]
    page = visit("jobs")
    page.locator(".view").evaluate(
        """async (view, [collection, group]) => {
            view.append((await import("/static/keeping.js")).keepAsFinding(collection, group));
        }""",
        [collection.name, {"places": places, "finding": finding["id"]}],
    )
    button(page, "Add the new places").click()
    button(page, "Keep").click()
    wait_for(lambda: len(findings.get(finding)["places"]) == 2)
    assert summary(findings.get(finding)) == [("a", "confirmed"), ("b", "proposed")]
