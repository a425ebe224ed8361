"""Chromium, and what a user does in it."""

import base64
import csv
import io
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
TIMEOUT_MS = 30_000
HAND_OVER = """(target, [type, name, content]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    target.dispatchEvent(type === "drop"
        ? new DragEvent(type, { dataTransfer: data, bubbles: true })
        : new ClipboardEvent(type, { clipboardData: data, bubbles: true }));
}"""

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def hand_over(page, how, content, name="query.png"):
    """`how` is "drop" or "paste"."""
    page.locator(".view").evaluate(HAND_OVER, [how, name, base64.b64encode(content).decode()])


def choose(page, label, paths):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    chooser.value.set_files(paths)


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def load_folder(page, collection_name, folder, folder_key=""):
    """From the list of collections, to the end of the import."""
    button(page, "New collection").click()
    page.get_by_label("Name", exact=True).fill(collection_name)
    choose(page, "Choose a folder", folder)
    page.get_by_label("Keep each file’s folder name as").fill(folder_key)
    button(page, "Add").click()
    button(page, "Download CSV").wait_for()


def drag(page, start, end):
    """Between two places on the query, given as shares of its width and height."""
    surface = page.locator(".surface").bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(surface["x"] + x * surface["width"], surface["y"] + y * surface["height"])
        then()


def downloaded(page, label):
    with page.expect_download() as download:
        button(page, label).click()
    return download.value.path().read_bytes()


def downloaded_rows(page):
    text = downloaded(page, "Download CSV").decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def grey_pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("L"), float)
