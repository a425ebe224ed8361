"""The search for recurring figures on drawn books of two sizes: its time, and the pairs it groups.

A book has a new block for every four pages, and half of its pages carry one or two of them.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from app.synthetic.prints import printed_page, woodcut
from benchmarks.harness import Collection, File, print_table, serving, timed, zipped
from benchmarks.image_sets import encoded

PAGES_PER_BLOCK = 4
SHOWN_PAGES = [1, 2], [3, 1], [2, 3]
COLOURS = (215, 30, 90), (0, 120, 235), (0, 150, 80)

Truth = dict[str, list[tuple[int, list[int]]]]  # by page: each block and its box


def book(pages: int, truth: Truth) -> Iterator[File]:
    rng, block = np.random.default_rng(pages), cache(woodcut)
    for number in range(pages):
        seeds = rng.choice(pages // PAGES_PER_BLOCK, rng.choice([0, 0, 1, 2]), replace=False)
        page, boxes = printed_page(number, [block(int(seed)) for seed in seeds])
        truth[f"{number}.jpg"] = list(zip(seeds.tolist(), boxes, strict=True))
        yield encoded(f"{number}.jpg", page)


def groups_of(collection: Collection, files: Iterator[File]) -> tuple[float, list[list[dict]]]:
    server = collection.server
    with zipped(files) as archive:
        collection.import_zip(archive)
    collection.rebuild()
    seconds, job = timed(server.run_job, f"{collection.route}/reuses")
    results = server.call("GET", f"/v1/jobs/{job['id']}/results?limit=1000").json()
    return seconds, [group["places"] for group in results["items"]]


def block_at(place: dict, truth: Truth) -> tuple[int, str]:
    """Block -1 is none."""
    name, (x, y, width, height) = place["image"]["name"], place["region"]
    for seed, (left, top, across, down) in truth[name]:
        if left < x + width / 2 < left + across and top < y + height / 2 < top + down:
            return seed, name
    return -1, name


def measure(collection: Collection, pages: int) -> dict[str, float]:
    truth: Truth = {}
    seconds, groups = groups_of(collection, book(pages, truth))
    places = sorted((seed, name) for name, blocks in truth.items() for seed, _ in blocks)
    wanted = {(a, b) for a, b in combinations(places, 2) if a[0] == b[0]}
    named = [sorted(block_at(place, truth) for place in group) for group in groups]
    joined = {pair for group in named for pair in combinations(group, 2)}
    return {
        "seconds": seconds,
        "pairs grouped, %": 100 * len(wanted & joined) / len(wanted),
        "wrong joins": len(joined - wanted),
    }


def draw(collection: Collection, path: Path) -> None:
    """Three pages, with the places of each group that was found in one colour."""
    pages = [printed_page(n, [*map(woodcut, seeds)])[0] for n, seeds in enumerate(SHOWN_PAGES)]
    _, groups = groups_of(collection, (encoded(f"{n}.jpg", page) for n, page in enumerate(pages)))
    for colour, group in zip(COLOURS, groups, strict=True):
        for place in group:
            box = np.add(place["region"], (-6, -6, 12, 12))
            cv2.rectangle(pages[int(Path(place["image"]["name"]).stem)], box, colour, 7)
    framed = [np.pad(page[:700], ((0,), (12,), (0,)), constant_values=255) for page in pages]
    row = cv2.resize(np.hstack(framed), None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    path.write_bytes(encoded(path.name, row).content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[95, 950])
    parser.add_argument("--picture", type=Path, help="draw docs/images/reuses.jpg here instead")
    arguments = parser.parse_args()
    with serving() as server:
        if arguments.picture:
            return draw(Collection(server, "shown"), arguments.picture)
        columns = {f"{n:,}": measure(Collection(server, f"book-{n}"), n) for n in arguments.sizes}
    print_table("Pages", columns)


if __name__ == "__main__":
    main()
