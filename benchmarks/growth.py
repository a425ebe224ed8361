"""One collection, grown with distractors: speed, accuracy, memory and restart at each size.

Most images arrive as imports, and the last few of each step as single uploads. Drawing and
zipping are not timed.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from app import synthetic
from app.parallel import CORES, map_ahead
from benchmarks import searching
from benchmarks.harness import Collection, File, print_table, serving, timed, zipped
from benchmarks.image_sets import (
    FIRST_SEED,
    Case,
    add_distractors_argument,
    add_set_arguments,
    chosen_set,
    distractors,
    encoded,
)

IMAGES_PER_ZIP = 25_000
SCAN_SIZE = np.array([1448, 2048])
SINGLE_UPLOADS = 200
WORKER_LETS_GO_S = 3  # during a job, it holds a second copy of the index


def grow(collection: Collection, files: Iterator[File], count: int) -> dict[str, float]:
    singles = min(SINGLE_UPLOADS, count // 2)
    importing = 0.0
    for first in range(0, count - singles, IMAGES_PER_ZIP):
        with zipped(islice(files, min(IMAGES_PER_ZIP, count - singles - first))) as archive:
            importing += timed(collection.import_zip, archive)[0]
    uploading, images = timed(collection.upload_all, list(islice(files, singles)))
    rebuilding, _ = timed(collection.rebuild)
    return {
        "images a second, rebuilds included": count / (importing + uploading + rebuilding),
        "single uploads a second": singles / uploading,
        "rebuild, s": rebuilding,
        "elements in one of the latest images": sum(i["shape_count"] for i in images) / singles,
    }


def scans(count: int) -> Iterator[File]:
    def scan(seed: int) -> File:
        page = cv2.resize(synthetic.text_page(seed, *SCAN_SIZE // 2), SCAN_SIZE.tolist())
        return encoded(f"scan{seed}.jpg", page[..., 0])

    with ThreadPoolExecutor(CORES) as pool:
        yield from map_ahead(pool, scan, range(FIRST_SEED, FIRST_SEED + count))


def measure(
    files: Iterable[File], cases: list[Case], sizes: list[int], under_load: bool
) -> Iterator[dict[str, float]]:
    stream = iter(files)
    queries = searching.load_queries(cases)
    with serving() as server:
        server.exercise(queries[0])
        empty_bytes = server.resident_bytes()
        collection = Collection(server, "growing")
        for before, size in zip([0, *sizes], sizes, strict=False):
            figures = grow(collection, stream, size - before)
            background = f"/v1/admin/collections/{collection.name}/background"
            figures["crowding"] = server.call("GET", background).json()["report"]["crowding"]
            figures |= searching.one_at_a_time(collection, cases)
            if under_load:
                figures |= searching.two_clients(collection, queries)
                figures |= searching.during_a_rebuild(collection, queries)
            time.sleep(WORKER_LETS_GO_S)
            figures["resident KB an image"] = (server.resident_bytes() - empty_bytes) / size / 1000
            server.stop()
            figures["restart to ready, s"] = timed(server.start)[0]
            figures["first search after it, s"] = timed(collection.search, queries[0])[0]
            for query in queries:
                collection.search(query)
            server.exercise(queries[0])
            grown = server.resident_bytes() - empty_bytes
            figures["resident KB an image, after it"] = grown / size / 1000
            yield figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_set_arguments(parser)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 30_000, 100_000])
    add_distractors_argument(parser)
    parser.add_argument(
        "--under-load", action="store_true", help="also two clients, and searches in a rebuild"
    )
    parser.add_argument("--icons", type=Path, help="fill up from the unpacked `@iconify/json`")
    parser.add_argument("--scans", action="store_true", help="fill up with printed pages")
    arguments = parser.parse_args()
    stored, cases = chosen_set(arguments)
    sizes = sorted(set(arguments.sizes))
    if sizes[0] < len(stored):
        parser.error(f"the first size must hold the set's {len(stored)} images")
    wanted = sizes[-1] - len(stored)
    filling = (
        scans(wanted)
        if arguments.scans
        else distractors(arguments.distractors, wanted, arguments.icons)
    )
    files = chain(stored, filling)
    columns = {}
    for size, figures in zip(
        sizes, measure(files, cases, sizes, arguments.under_load), strict=True
    ):
        columns[f"{size:,}"] = figures
        print_table("Images", columns)  # at every step, since a run is long


if __name__ == "__main__":
    main()
