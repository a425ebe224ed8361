"""The duplicates job as a collection grows: its time, the copies found, and wrong groups.

Some of the set's images get one copy each, or one near-copy that must stay out of their group.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import chain, islice

import cv2
import numpy as np

from benchmarks.harness import Collection, File, print_table, serving, timed, zipped
from benchmarks.image_sets import (
    add_distractors_argument,
    add_set_arguments,
    chosen_set,
    distractors,
    encoded,
)
from benchmarks.in_process import decoded

CHANGED = 480

Guise = Callable[[np.ndarray], np.ndarray]


def resized(picture: np.ndarray, side: int) -> np.ndarray:
    zoom = side / max(picture.shape)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=method)


def with_dot(picture: np.ndarray) -> np.ndarray:
    dotted = picture.copy()
    dotted[40:44, 40:44] += 128  # wraps round, and so shows on any ground
    return dotted


COPIES: dict[str, Guise] = {
    "48 pixels": lambda picture: resized(picture, 48),
    "150 pixels": lambda picture: resized(picture, 150),
    "1,200 pixels": lambda picture: resized(picture, 1200),
    "padded": lambda picture: cv2.copyMakeBorder(picture, 50, 50, 0, 0, cv2.BORDER_CONSTANT),
}
NEAR_COPIES: dict[str, Guise] = {
    "a dot added": with_dot,
    "recoloured and mirrored": lambda picture: np.uint8(picture[:, ::-1] * [0.6, 0.3, 0.5] + 60),
    "inverted": lambda picture: 255 - picture,
    "cropped": lambda picture: picture[len(picture) // 5 :],
}
GUISES = COPIES | NEAR_COPIES


def changed(files: list[File]) -> Iterator[File]:
    """Each is a JPEG, named by its guise, a slash, its original's name and a suffix."""
    for number, (name, content) in enumerate(files[:CHANGED]):
        guise = list(GUISES)[number % len(GUISES)]
        yield encoded(f"{guise}/{name}.jpg", GUISES[guise](decoded(content)))


def measure(collection: Collection, made: list[str], variants: bool) -> dict[str, float]:
    server = collection.server
    seconds, job = timed(server.run_job, f"{collection.route}/duplicates?variants={variants}")
    results = server.call("GET", f"/v1/jobs/{job['id']}/results?limit=1000").json()
    groups = [{image["name"] for image in group["images"]} for group in results["items"]]
    original_of = {name: name.partition("/")[2].removesuffix(".jpg") for name in made}
    found = {name for group in groups for name in group if original_of.get(name) in group}
    figures = {"seconds": seconds}
    for guise in GUISES:
        own = [name in found for name in made if name.startswith(guise)]
        figures[f"{guise}: grouped, %"] = 100 * float(np.mean(own))
    mixed = [group for group in groups if len({original_of.get(n, n) for n in group}) > 1]
    for group in mixed:
        print("Joined:", *sorted(group))
    return figures | {"groups that join different originals": len(mixed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_set_arguments(parser)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 30_000])
    parser.add_argument("--variants", action="store_true", help="also run it with variants=true")
    add_distractors_argument(parser)
    arguments = parser.parse_args()
    stored, sizes = chosen_set(arguments).stored, sorted(arguments.sizes)
    made = list(changed(stored))
    names = [file.name for file in made]
    files = chain(made, stored, distractors(arguments.distractors, sizes[-1]))
    columns = {}
    with serving() as server:
        collection = Collection(server, "library")
        for before, size in zip([0, *sizes], sizes, strict=False):
            with zipped(islice(files, size - before)) as archive:
                collection.import_zip(archive)
            collection.rebuild()
            columns[f"{size:,}"] = measure(collection, names, variants=False)
            if arguments.variants:
                columns[f"{size:,}, variants"] = measure(collection, names, variants=True)
    print_table("Images", columns)


if __name__ == "__main__":
    main()
