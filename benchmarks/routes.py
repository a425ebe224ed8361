"""Every route on a small and a large input, to show what grows faster than its work.

Small is a 48-pixel icon, a PDF of one page and a collection of 20. Large is a scan, a book and a
collection of the sizes given.
"""

import argparse
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from app import synthetic
from benchmarks.harness import Collection, File, Server, print_table, serving, timed, zipped
from benchmarks.image_sets import FIRST_SEED, add_distractors_argument, distractors, encoded

REPEATS = 3  # of a request that changes nothing; the median counts
PAGE_OF_LISTING = 100
FINDING_PLACES = 500
BATCH_SHARE = 20  # a batch search asks for one stored image in this many

Timings = Iterator[tuple[str, float]]


class Inputs(NamedTuple):
    picture: File
    book: File
    stored: list[File]


def scan(megapixels: float) -> File:
    height = round((megapixels * 1e6 / 0.7) ** 0.5)
    page = synthetic.text_page(FIRST_SEED, 1400, 2000)
    return encoded("scan.jpg", cv2.resize(page, (round(0.7 * height), height)))


def book(page_count: int) -> File:
    pages = [
        Image.fromarray(synthetic.text_page(FIRST_SEED + n)[..., 0]) for n in range(page_count)
    ]
    file = io.BytesIO()
    pages[0].save(file, "PDF", save_all=True, append_images=pages[1:], resolution=100)
    return File("book.pdf", file.getvalue())


def median_seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    return float(np.median([timed(function, *arguments, **options)[0] for _ in range(REPEATS)]))


def one_by_one(request: Callable[[File], object], files: list[File]) -> None:
    for file in files:
        request(file)


def filling(collection: Collection, inputs: Inputs) -> Timings:
    with zipped(inputs.stored) as archive:
        yield "import the collection", timed(collection.import_zip, archive)[0]
        yield "import it again", timed(collection.import_zip, archive)[0]
    yield "first search", timed(collection.search, inputs.stored[1])[0]
    yield "rebuild", timed(collection.rebuild)[0]
    other, some = Collection(collection.server, "other"), inputs.stored[::BATCH_SHARE]
    yield f"upload one in {BATCH_SHARE}, one at a time", timed(one_by_one, other.upload, some)[0]
    other.server.call("DELETE", other.route)


def one_picture(collection: Collection, picture: File) -> Timings:
    call, route = collection.server.call, f"{collection.route}/images/picture"
    seconds, image = timed(collection.upload, picture, id="picture")
    yield "upload the picture", seconds
    yield "upload it again", timed(collection.upload, picture, id="picture")[0]
    yield "search by it", median_seconds(collection.search, picture)
    corner = f"0,0,{image['width'] / 2},{image['height'] / 2}"
    yield "search by a quarter of it", median_seconds(collection.search, picture, region=corner)
    by_id = {"image_id": "picture"}
    yield (
        "search by its id",
        median_seconds(call, "POST", f"{collection.route}/search", params=by_id),
    )
    for name in ("compare", "compare/picture"):
        yield name, timed(call, "POST", f"/v1/{name}", files={"a": picture, "b": picture})[0]
    same = {"files": {"a": picture, "b": picture}, "params": {"homography": "1,0,0,0,1,0,0,0,1"}}
    yield "compare/differences", timed(call, "POST", "/v1/compare/differences", **same)[0]
    yield "figures", timed(call, "POST", "/v1/figures", files={"file": picture})[0]
    for part in ("", "/file", "/thumbnail", "/pages/1"):
        yield f"GET image{part}", timed(call, "GET", route + part)[0]
    yield "PATCH image", timed(call, "PATCH", route, json={"metadata": {"shelf": "b"}})[0]
    longer = File(picture.name, picture.content + b"\0")
    yield "PUT image", timed(call, "PUT", route, files={"file": longer})[0]
    yield "DELETE image", timed(call, "DELETE", route)[0]


def searches(collection: Collection, query: File) -> Timings:
    collection.upload(query, id="wanted", metadata=json.dumps({"shelf": "a"}))
    choices: dict[str, dict[str, Any]] = {
        "defaults": {},
        "limit=1000": {"limit": 1000},
        "verify=false": {"verify": False},
        "verify=false, limit=1000": {"verify": False, "limit": 1000},
        "verdict=element": {"verdict": "element"},
        "group_by": {"group_by": "shelf"},
        "a filter that keeps one image": {"filter": json.dumps({"shelf": "a"})},
        "a filter that drops one image": {"filter": json.dumps({"shelf": {"ne": "a"}})},
    }
    for name, options in choices.items():
        yield f"search for a mark: {name}", median_seconds(collection.search, query, **options)


def listings(collection: Collection) -> Timings:
    call, images = collection.server.call, f"{collection.route}/images"
    paging: dict[str, Any] = {"limit": PAGE_OF_LISTING}
    yield "listing, first page", median_seconds(call, "GET", images, params=paging)
    while cursor := call("GET", images, params=paging).json()["next_cursor"]:
        paging["cursor"] = cursor
    yield "listing, last page", median_seconds(call, "GET", images, params=paging)
    narrow = {"filter": json.dumps({"shelf": "a"})}
    yield "listing, filtered", median_seconds(call, "GET", images, params=narrow)
    background = f"/v1/admin/collections/{collection.name}/background"
    yield "GET background", median_seconds(call, "GET", background)
    for route in ("/v1/collections", "/v1/jobs", "/metrics", "/healthz"):
        yield f"GET {route}", median_seconds(call, "GET", route)


def findings(collection: Collection, count: int) -> Timings:
    call, route = collection.server.call, f"{collection.route}/findings"
    images = call("GET", f"{collection.route}/images", params={"limit": count}).json()["items"]
    new = {"name": "timed", "places": [{"image_id": image["id"]} for image in images]}
    seconds, created = timed(call, "POST", route, json=new)
    yield f"make a finding of up to {count:,} places", seconds
    own = f"{route}/{created.json()['id']}"
    yield "GET it", median_seconds(call, "GET", own)
    place = f"{own}/places/{created.json()['places'][0]['id']}"
    yield "confirm a place", timed(call, "PATCH", place, json={"state": "confirmed"})[0]
    yield "GET its picture", timed(call, "GET", f"{place}/picture")[0]
    for form in ("csv", "annotations", "html"):
        yield f"export as {form}", timed(call, "GET", f"{route}/export?format={form}")[0]


def jobs(collection: Collection, inputs: Inputs) -> Timings:
    server, route = collection.server, collection.route
    some = inputs.stored[::BATCH_SHARE]
    with zipped(some) as archive:
        batch = {"files": File.read(archive)}
    seconds, job = timed(server.run_job, f"{route}/searches", files=batch)
    yield f"batch search for one image in {BATCH_SHARE}", seconds
    yield "the same, one request at a time", timed(one_by_one, collection.search, some)[0]
    yield "GET its results", timed(server.call, "GET", f"/v1/jobs/{job['id']}/results")[0]
    yield "GET its review", timed(server.call, "GET", f"/v1/jobs/{job['id']}/review")[0]
    yield "duplicates", timed(server.run_job, f"{route}/duplicates")[0]
    yield (
        "import the book",
        timed(server.run_job, f"{route}/imports", files={"files": inputs.book})[0],
    )
    yield "search by a page of the book", timed(collection.search, inputs.book, page=1)[0]
    all_but_one = {"filter": {"shelf": {"ne": "a"}}}
    yield (
        "delete all but one image",
        timed(server.run_job, f"{route}/deletions", json=all_but_one)[0],
    )
    yield "DELETE collection", timed(server.call, "DELETE", route)[0]


def measure(server: Server, name: str, inputs: Inputs) -> dict[str, float]:
    collection = Collection(server, name)
    groups = (
        filling(collection, inputs),
        one_picture(collection, inputs.picture),
        searches(collection, inputs.stored[1]),
        listings(collection),
        findings(collection, FINDING_PLACES),
        jobs(collection, inputs),
    )
    return {row: 1000 * seconds for group in groups for row, seconds in group}


def first_start_seconds() -> float:
    """With nothing compiled, as after installing."""
    with tempfile.TemporaryDirectory() as cache:
        starting = serving(os.environ | {"NUMBA_CACHE_DIR": cache})
        with ExitStack() as stack:
            return timed(stack.enter_context, starting)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--megapixels", type=float, default=50)
    parser.add_argument("--pages", type=int, default=300)
    add_distractors_argument(parser)
    parser.add_argument("--first-start", action="store_true", help="also compile from nothing")
    arguments = parser.parse_args()
    stored = list(distractors(arguments.distractors, arguments.images))
    icon = cv2.resize(synthetic.mark(FIRST_SEED), (48, 48), interpolation=cv2.INTER_AREA)
    sizes = {
        "small": Inputs(encoded("icon.png", icon), book(1), stored[:20]),
        "large": Inputs(scan(arguments.megapixels), book(arguments.pages), stored),
    }
    with serving() as server:
        print_table("ms", {name: measure(server, name, inputs) for name, inputs in sizes.items()})
    if arguments.first_start:
        print(f"First start after installing: {first_start_seconds():.0f} s")


if __name__ == "__main__":
    main()
