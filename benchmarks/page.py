"""The web page's actions in Chromium, on a small and a large collection.

python -m benchmarks.page
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page

from app import synthetic
from benchmarks.harness import Collection, File, Server, print_table, serving, timed, zipped
from tests.serving import encoded
from tests.web.browsing import button, choose, chromium, downloaded, hand_over, write_folder

MARK_SIDE_PX = 160
SIZES = {"small": 10, "large": 1000}  # copies of the query; there are as many pairs of others
PAGES_PER_COPY = 0.3
# Playwright's own waiting looks only every half second.
UNTIL = """async (selector) => {
    const deadline = Date.now() + 30_000;
    while (!document.querySelector(selector)) {
        if (Date.now() > deadline) throw new Error(`The page never showed ${selector}`);
        await new Promise(requestAnimationFrame);
    }
}"""


class Prepared(NamedTuple):
    name: str
    folder: Path
    jobs: dict[str, str]


def mark(seed: int) -> bytes:
    return encoded(synthetic.mark(seed, MARK_SIDE_PX))


def prepare(server: Server, name: str, copies: int, folder: Path) -> Prepared:
    query, others = mark(3), {seed: mark(seed) for seed in range(100, 100 + copies)}
    files = {f"copies/{number}.png": query for number in range(copies)}
    files |= {f"{side}/{seed}.png": content for seed, content in others.items() for side in "ab"}
    pages = [synthetic.mark(4, MARK_SIDE_PX)] * round(PAGES_PER_COPY * copies)
    route = f"/v1/collections/{name}"
    with zipped([File("book.tif", encoded(*pages)), *map(File._make, files.items())]) as archive:
        jobs = {"import": Collection(server, name).import_zip(archive)["id"]}
    Collection(server, name).rebuild()
    jobs["duplicates"] = server.run_job(f"{route}/duplicates")["id"]
    photos = [("files", (f"{seed}.png", content)) for seed, content in others.items()]
    jobs["screening"] = server.run_job(f"{route}/searches", files=photos)["id"]
    return Prepared(name, write_folder(folder / name, files), jobs)


def measure(page: Page, server: Server, prepared: Prepared) -> dict[str, float]:
    """Milliseconds from an action until its result is in the page."""
    figures = {}

    def time(label: str, action: Callable[[], object], result: str = "body") -> None:
        seconds, _ = timed(lambda: (action(), page.evaluate(UNTIL, result)))
        figures[label] = 1000 * seconds

    def go(view: str) -> Callable[[], object]:
        return partial(page.goto, f"{server.url}/#/{view}")

    def save() -> None:
        downloaded(page, "Download CSV")

    time("Load the page", go(f"search?collection={prepared.name}"), ".introduction")
    drop = partial(hand_over, page, "drop", mark(3))
    time("Drop a query; its first match is drawn", drop, ".match .plate + .plate image")
    page.get_by_text("More options").click()
    widen = partial(page.get_by_label("Most matches").select_option, "1000")
    time("Ask for 1,000 matches", widen, ".results:not([aria-busy])")
    time("Download them", save)
    time("Compare a match", page.locator(".match").first.click, ".overlay img + img")

    time("Open the collection", go(f"collections/{prepared.name}"), ".tiles li:nth-child(9) img")
    time("Open a book", page.locator(".tile").first.click, ".pages li:nth-child(3) img")
    page.keyboard.press("Escape")
    find = partial(page.get_by_label("Find by name").fill, "no such name")
    time("Look through every name", find, "main:has(.tiles:empty) .count:not(:empty)")

    for kind, job in prepared.jobs.items():
        go("screen")()
        page.evaluate(UNTIL, ".narrow")
        time(f"Open the {kind}: first rows", go(f"jobs/{job}"), "td, .tile")
        time(
            f"Read the rest of the {kind}", lambda: None, ".heading button:last-child:not([hidden])"
        )
        time(f"Download the {kind}", save)

    go("collections")()
    button(page, "New collection").click()
    page.get_by_label("Name", exact=True).fill(f"{prepared.name}-again")
    pick = partial(choose, page, "Choose a folder", prepared.folder)
    time("Choose the folder", pick, ".dropzone small")
    time("Send it", button(page, "Add").click, "main progress")
    server.call("DELETE", f"/v1/collections/{prepared.name}-again")
    return figures


def main() -> None:
    with serving() as server, tempfile.TemporaryDirectory() as folder, chromium() as browser:
        sets = [prepare(server, name, copies, Path(folder)) for name, copies in SIZES.items()]
        print_table("ms", {each.name: measure(browser.new_page(), server, each) for each in sets})


if __name__ == "__main__":
    main()
