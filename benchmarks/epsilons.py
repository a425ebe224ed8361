"""What each epsilon costs and buys on a set with known answers, down to the far tail.

To reach that tail, the set's absent queries are asked again and again: turned, resized, mirrored
and worn anew each time. So is each stored image, once, as if it were not stored.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from app import synthetic
from app.training.sets import on_every_core, shapes_of
from benchmarks.harness import print_table
from benchmarks.image_sets import Case, read_set
from benchmarks.in_process import Searcher, decoded

EPSILONS = 0.1, 0.01, 0.001, 0.0001


def varied(picture: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    height, width = picture.shape[:2]
    pose = cv2.getRotationMatrix2D(
        (width / 2, height / 2), rng.uniform(0, 360), rng.uniform(0.7, 1.2)
    )
    turned = cv2.warpAffine(picture, pose, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return synthetic.wear(cv2.flip(turned, 1) if seed % 2 else turned, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--absent", type=int, default=20_000, help="how many absent queries")
    arguments = parser.parse_args()
    stored, cases = read_set(arguments.set)
    searcher = Searcher(
        on_every_core(lambda file: shapes_of(decoded(file.content)), stored)
    ).rebuild()

    def log10_nfa(case: Case) -> float:
        """Of the first match; infinite if there is none, or if it is wrong."""
        matches = searcher.search(shapes_of(decoded(case.query.content), True), EPSILONS[0])
        if not matches or (case.right and stored[matches[0].page].name not in case.right):
            return np.inf
        return matches[0].instances[0].log10_nfa

    absent = [decoded(case.query.content) for case in cases if not case.right]

    def varied_log10_nfa(number: int) -> float:
        query = shapes_of(varied(absent[number % len(absent)], number), as_query=True)
        return searcher.least_log10_nfa(query, EPSILONS[0])

    def log10_nfa_without_itself(page: int) -> float:
        query = shapes_of(varied(decoded(stored[page].content), page), as_query=True)
        return searcher.without(page).least_log10_nfa(query, EPSILONS[0])

    present = np.array(on_every_core(log10_nfa, [case for case in cases if case.right]))
    own = np.array(on_every_core(log10_nfa, [case for case in cases if not case.right]))
    many = np.array(on_every_core(varied_log10_nfa, range(arguments.absent)))
    unstored = np.array(on_every_core(log10_nfa_without_itself, range(len(stored))))
    columns = {
        str(epsilon): {
            "found, %": 100 * np.mean(present <= np.log10(epsilon)),
            f"false alarms on the set's {len(own)} absent queries, %": 100
            * np.mean(own <= np.log10(epsilon)),
            f"false alarms among {len(many):,} varied ones": np.sum(many <= np.log10(epsilon)),
            f"matches among the {len(stored):,} stored images": np.sum(
                unstored <= np.log10(epsilon)
            ),
        }
        for epsilon in EPSILONS
    }
    print_table("epsilon", columns)


if __name__ == "__main__":
    main()
