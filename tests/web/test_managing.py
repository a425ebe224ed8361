"""Collections, jobs and keys, and text that must stay text."""

import numpy as np
from playwright.sync_api import expect

from app import synthetic
from tests.serving import Server, encoded
from tests.web.browsing import (
    button,
    choose,
    downloaded,
    downloaded_rows,
    hand_over,
    load_folder,
    write_folder,
)

BLANK = encoded(np.zeros((16, 16), np.uint8))
MARKUP = '<img src=x onerror="document.title=1"><b>bold'


def test_the_page_and_its_modules_come_with_a_strict_policy(server):
    for path, kind in (("/", "text/html"), ("/static/main.js", "text/javascript")):
        headers = server.http.get(path).headers
        assert headers["content-type"].startswith(kind)
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]


def test_text_is_never_markup_or_a_formula(visit, collection):
    metadata = {MARKUP: MARKUP, "=key": "@SUM(A1)", "note": 'a;=1+1\n-2 "é"', "depth": -3}
    collection.add(encoded(synthetic.mark(3)), "a", MARKUP, **metadata)
    page = visit(f"search?collection={collection.name}")
    hand_over(page, "drop", encoded(synthetic.mark(3)), "=1+1")
    expect(page.locator(".match .name").first).to_have_text(MARKUP)
    [row] = downloaded_rows(page)
    assert row["query"] == "'=1+1"
    assert row["image"] == row[f"metadata.{MARKUP}"] == MARKUP
    assert row["metadata.=key"] == "'@SUM(A1)"
    assert row["metadata.note"] == "a;'=1+1\n'-2 \"é\""
    assert row["metadata.depth"] == "-3"
    page.locator(".match").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{MARKUP}: {MARKUP}")
    expect(page.locator("b")).to_have_count(0)


def test_a_long_collection_is_browsed_in_steps_and_narrowed(visit, collection, tmp_path):
    files = {f'scan "{number}".png': BLANK for number in range(300)}
    page = visit("collections")
    load_folder(page, collection.name, write_folder(tmp_path / "box", files))
    assert [row["name"] for row in downloaded_rows(page)] == [f"box/{name}" for name in files]

    page.get_by_role("link", name="Open the collection").click()
    expect(page.locator(".tile")).to_have_count(60)
    page.keyboard.press("End")
    expect(page.locator(".tile").nth(100)).to_be_attached()
    page.get_by_label("Find by name").fill('SCAN "299')
    expect(page.locator(".tile .name")).to_have_text(['scan "299".png'])

    page.get_by_label("Find by name").fill('"2')
    expect(page.locator(".count")).to_have_text("111 shown")
    page.get_by_role("checkbox").nth(0).click()
    page.get_by_role("checkbox").nth(2).click(modifiers=["Shift"])
    expect(button(page, "Delete 3 images")).to_be_visible()
    button(page, "Select all 111").click()
    button(page, "Delete 111 images").wait_for()
    page.get_by_label('Select box/scan "2".png').uncheck()
    button(page, "Delete 110 images").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator(".tile .name")).to_have_text(['scan "2".png'])
    expect(page.get_by_text("190 images")).to_be_visible()


def test_an_image_is_edited_downloaded_and_deleted(visit, collection):
    collection.add(BLANK, "a", "blank.png", gone=1, shelf={"row": 1, "bay": 2}, code=10**19 + 1)
    page = visit(f"collections/{collection.name}")
    page.locator(".tile").click()
    assert downloaded(page, "Download") == BLANK
    button(page, "Edit").click()
    page.get_by_label("Name", exact=True).fill("renamed.png")
    expect(page.get_by_label("Value of code")).to_have_value(str(10**19 + 1))
    page.get_by_label("Value of code").fill(str(10**19 + 2))
    page.get_by_label("Value of shelf.row").fill("5")
    button(page, "Remove the value").first.click()
    button(page, "Add a value").click()
    page.get_by_label("New value").fill("1998.10")
    button(page, "Save").click()
    expect(page.get_by_text("“1998.10” needs a key.")).to_be_visible()
    page.get_by_label("Key").last.fill("number")
    collection.request("PATCH", "/images/a", json={"metadata": {"theirs": 1}})
    button(page, "Save").click()
    page.locator(".tile", has_text="renamed.png").click()
    assert collection.images()[0]["metadata"] == {
        "shelf": {"row": 5, "bay": 2},
        "code": 10**19 + 2,
        "number": "1998.10",
        "theirs": 1,
    }

    button(page, "Edit").click()
    collection.request("PATCH", "/images/a", json={"name": "theirs.png"})
    page.get_by_label("Name", exact=True).fill("mine.png")
    button(page, "Save").click()
    expect(page.get_by_text("Meanwhile, the name was changed to 'theirs.png'")).to_be_visible()
    page.keyboard.press("Escape")

    button(page.get_by_role("dialog"), "Delete").click()
    button(page.get_by_role("dialog", name="Delete this image?"), "Delete").click()
    expect(page.get_by_text("0 images", exact=True)).to_be_visible()
    collection.add(BLANK, "late")
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("(1 image)")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator("h1")).to_have_text("Collections")
    assert collection.request("GET").status_code == 404


def test_a_refused_table_keeps_the_form(visit, marks, tmp_path):
    page = visit(f"collections/{marks.name}")
    expect(page.locator(".tile")).to_have_count(6)
    hand_over(page, "drop", BLANK)
    choose(
        page, "Choose a table", write_folder(tmp_path, {"t.csv": b"Scan,by\na,\xe9\n"}) / "t.csv"
    )
    button(page, "Add").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("among 'Scan', 'by'")
    expect(page.get_by_label("column of file names")).to_be_visible()
    expect(page.locator(".dropzone")).to_contain_text("1 file")


def test_a_job_is_followed_through_an_outage_and_cancelled(visit, collection):
    scan = encoded(synthetic.text_page(0), format="JPEG")
    files = [("files", (f"{number}.jpg", scan)) for number in range(600)]
    page = visit("jobs")
    job = collection.request("POST", "/imports", files=files).json()
    page.locator("tr", has_text=collection.name).get_by_role("link", name="Import").click()
    expect(page.locator("h1")).to_have_text("Import")
    page.route("**/v1/jobs/*", lambda route: route.abort())
    expect(page.get_by_text("The server cannot be reached. Trying again.")).to_be_visible()
    page.unroute("**/v1/jobs/*")
    button(page, "Cancel").click()
    expect(page.get_by_text("It was cancelled, so this is not all.")).to_be_visible()
    assert collection.server.http.get(f"/v1/jobs/{job['id']}").json()["state"] == "cancelled"
    rows = downloaded_rows(page)
    assert len(rows) == len(collection.images()) < len(files)
    assert all(row["partial"] == "true" for row in rows)


def test_one_collection_is_screened_against_another(visit, marks, collection):
    collection.add(encoded(synthetic.mark(5, 300)), "q", "incoming.png")
    page = visit(f"screen?collection={marks.name}")
    page.get_by_label("Search with").select_option(collection.name)
    button(page, "Start screening").click()
    expect(page.locator("tbody tr")).to_contain_text(["mark-5.png"])
    page.reload()
    button(page, "Compare").click()
    expect(page.locator(".overlay img")).to_have_count(2)


def test_a_key_is_asked_for_and_sent_with_every_request(visit, tmp_path):
    with Server(tmp_path, require_keys=True, worker=False) as server:
        writer, reader = (
            server.command("keys", "create", role, f"--role={role}").strip()
            for role in ("write", "read")
        )
        server.http.headers["Authorization"] = f"Bearer {writer}"
        server.collection("marks").add(encoded(synthetic.mark(3)), "a")
        page = visit("collections/marks", on=server)
        page.locator("[type=password]").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That key was refused.")).to_be_visible()
        page.keyboard.type(f" {reader}\n")
        expect(page.locator(".tile img")).to_be_visible()
        hand_over(page, "drop", BLANK)
        offered = page.locator("main").get_by_role("button").all_inner_texts()
        assert not {"Add images", "Background", "Delete", "Select all 1"} & set(offered)
        expect(page.get_by_role("checkbox").or_(page.get_by_role("dialog"))).to_have_count(0)
        theirs = server.http.post("/v1/collections/marks/duplicates").json()["id"]
        page.goto(f"{server.url}/#/screen")
        page.get_by_label("Search with").select_option("marks")
        button(page, "Start screening").dblclick()
        button(page, "Cancel").click()
        expect(page.get_by_text("It was cancelled")).to_be_visible()
        assert [job["state"] for job in server.items("/v1/jobs")] == ["cancelled", "queued"]
        page.goto(f"{server.url}/#/jobs/{theirs}")
        expect(page.locator("h1")).to_have_text("Duplicates")
        expect(button(page, "Cancel")).to_be_hidden()
        as_reader = {"Authorization": f"Bearer {reader}"}
        assert server.http.delete(f"/v1/jobs/{theirs}", headers=as_reader).status_code == 403
        page.goto(f"{server.url}/#/collections/marks")

        page.reload()
        page.get_by_role("link", name="Search it").click()
        expect(page.get_by_text("Drop or paste a picture")).to_be_visible()
        hand_over(page, "drop", encoded(synthetic.mark(3)))
        expect(page.locator(".match image")).to_have_count(2)
        server.command("keys", "revoke", "read")
        button(page, "Draw a box").click()
        expect(page.get_by_text("That key was refused.")).to_be_visible()
        expect(page.locator("image, main img")).to_have_count(0)
        page.keyboard.type(f"{writer}\n")
        expect(page.get_by_text("Choose the file again")).to_be_visible()
        button(page, "Forget key").click()
        expect(page.get_by_role("dialog", name="This server needs a key")).to_be_visible()


def test_a_folder_in_several_requests_is_joined_shown_and_undone_as_one(visit, collection):
    drop = """(view, files) => {
        // Two of them pass for a gigabyte each, which is more than one request takes.
        Object.defineProperty(File.prototype, "size", {
            get() { return ["a/2.png", "z/1.png"].includes(this.name) ? 2 ** 30 : 100; },
        });
        const data = new DataTransfer();
        for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
        view.dispatchEvent(new DragEvent("drop", { dataTransfer: data }));
    }"""
    files = dict.fromkeys(["a/1.png", "a/2.png", "z/1.png", "z/3.png"], BLANK)
    files["all.csv"] = b"File,lot\n1.png,doubtful\n2.png,1998.10\n3.png,1998.100\nlost.png,4"
    collection.add(BLANK, "earlier")
    page = visit(f"collections/{collection.name}")
    page.locator(".view").evaluate(drop, [[name, list(data)] for name, data in files.items()])
    button(page, "Add").click()
    assert [row["name"] for row in downloaded_rows(page)] == sorted(files)
    assert len(page.url.partition("/jobs/")[2].split("/")) == 2
    expect(
        page.get_by_text("2 rows of the catalogue went to no file: 1.png, lost.png")
    ).to_be_visible()
    described = {i["name"]: i["metadata"]["lot"] for i in collection.images() if i["metadata"]}
    assert described == {"a/2.png": "1998.10", "z/3.png": "1998.100"}

    button(page, "Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("The 4 images that it added")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(button(page, "Deleted 4")).to_be_visible()
    assert [image["id"] for image in collection.images()] == ["earlier"]


def test_a_new_collection_needs_a_free_name(visit, marks):
    page = visit("collections")
    hand_over(page, "drop", BLANK)
    expect(page.get_by_text("Letters without accents")).to_be_visible()
    page.get_by_label("Name", exact=True).fill(marks.name)
    button(page, "Add").click()
    expect(page.get_by_text(f"There is a collection {marks.name} already.")).to_be_visible()
    assert len(marks.images()) == 6


def test_a_catalogue_alone_is_applied_and_a_rebuild_is_started(visit, collection):
    for seed in (1, 2):
        collection.add(encoded(synthetic.mark(seed)), f"m{seed}.png")
    page = visit(f"collections/{collection.name}")
    hand_over(page, "drop", "Filename;by\nM1;Dürer".encode("cp1252"), "list.csv")
    button(page, "Add").click()
    expect(page.locator("tr", has_text="m1.png")).to_contain_text("by: Dürer")
    page.get_by_role("link", name="Open the collection").click()
    button(page, "Background").click()
    expect(page.get_by_role("dialog")).to_contain_text("built-in")
    button(page, "Rebuild").click()
    button(page, "Start again").wait_for()
    first = page.url
    button(page, "Start again").dblclick()
    page.wait_for_url(lambda url: url != first)
    page.get_by_role("navigation").get_by_text("Jobs").click()
    jobs = list(collection.server.items("/v1/jobs", collection=collection.name))
    assert [job["kind"] for job in jobs] == ["rebuild", "rebuild", "catalogue"]
    expect(page.locator("tr", has_text=collection.name).last).to_contain_text("catalogue list.csv")
