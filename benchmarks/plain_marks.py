"""A large collection of plain drawn marks that resemble each other, asked with disguises of some.

A near-twin of a query would be a right answer too, so those are left out. They are told by their
pixels, and not by the product: the same ink, but for a fiftieth, at some turn or in a mirror.
"""

import argparse

import cv2
import numpy as np

from app import synthetic
from app.training.sets import on_every_core, shapes_of
from benchmarks.harness import print_table
from benchmarks.image_sets import FIRST_SEED
from benchmarks.in_process import Searcher

SPARE = 1.25  # so many more are drawn, to stand in for those left out
ANGLES, RINGS = 48, 12
TWIN = 0.98  # the cosine between two inks


def plain(number: int) -> np.ndarray:
    return synthetic.mark(FIRST_SEED + number, plain=True)


def polar_ink(mark: np.ndarray) -> np.ndarray:
    """About its centroid, to its own scale, and of length 1."""
    ink = cv2.resize(255 - mark[..., 0], (96, 96), interpolation=cv2.INTER_AREA)
    moments = cv2.moments(ink)
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    radius = 2 * np.sqrt((moments["mu20"] + moments["mu02"]) / moments["m00"])
    flags = cv2.INTER_LINEAR + cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(ink, (RINGS, ANGLES), centre, radius, flags) * np.sqrt(np.arange(RINGS))
    return (polar / (np.linalg.norm(polar) + 1e-9)).astype(np.float32)


def twins(inks: np.ndarray, asked: int) -> np.ndarray:
    """Which of the marks after the first `asked` are near-twins of one of those."""
    others = inks[asked:].reshape(len(inks) - asked, -1)
    is_twin = np.zeros(len(others), bool)
    for ways in (inks[:asked], inks[:asked, ::-1]):
        for turn in range(ANGLES):
            turned = np.roll(ways, turn, axis=1).reshape(asked, -1)
            is_twin |= (others @ turned.T > TWIN).any(axis=1)
    return is_twin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--marks", type=int, default=30_000)
    parser.add_argument("--queries", type=int, default=200, help="stored, and as many absent")
    arguments = parser.parse_args()
    present, asked = arguments.queries, 2 * arguments.queries

    def draw(number: int) -> tuple:
        mark = plain(number)
        return shapes_of(mark), polar_ink(mark)

    pages, inks = zip(
        *on_every_core(draw, range(int(SPARE * arguments.marks) + asked)), strict=True
    )
    is_twin = twins(np.array(inks), asked)
    others = [page for page, left_out in zip(pages[asked:], is_twin, strict=True) if not left_out]
    searcher = Searcher([*pages[:present], *others][: arguments.marks]).rebuild()

    def first_match(number: int) -> int | None:
        query = shapes_of(synthetic.disguise(plain(number), number)[0], as_query=True)
        return next((match.page for match in searcher.search(query)), None)

    firsts = on_every_core(first_match, range(asked))
    figures = {
        "near-twins left out, %": 100 * is_twin.mean(),
        "marks stored": searcher.corpus.page_count,
        "found, %": 100 * np.mean([page == n for n, page in enumerate(firsts[:present])]),
        "false alarms, %": 100 * np.mean([page is not None for page in firsts[present:]]),
    }
    print_table("", {"plain marks": figures})


if __name__ == "__main__":
    main()
