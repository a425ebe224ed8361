"""Brand marks by their size in a photo and by their finish, and as the pages of a long file.

SOURCES is as for `benchmarks.calibration`.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from app import matching, synthetic
from app.synthetic.finishes import FINISHES
from app.training.sets import on_every_core, shapes_of
from benchmarks.harness import print_table
from benchmarks.in_process import Searcher, artwork, photo, read_svgs

STORED, ASKED = 350, 60
SIDES_PX = 24, 32, 40, 56, 80
FILE_PAGES, FILE_MARKS = 300, 40


def crisp(mark: np.ndarray, backdrop: np.ndarray, side: int, seed: int) -> np.ndarray:
    """Printed `side` pixels wide on a white card, which lies a little turned in the photo."""
    rng = np.random.default_rng(seed)
    card = cv2.resize(mark, None, fx=side / 336, fy=side / 336, interpolation=cv2.INTER_AREA)
    pose = cv2.getRotationMatrix2D((0, 0), rng.uniform(-20, 20), 1)
    pose[:, 2] = rng.uniform(0.2, 0.6, 2) * backdrop.shape[1::-1]
    laid = cv2.warpAffine(
        card, pose, backdrop.shape[1::-1], backdrop.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    return cv2.imdecode(cv2.imencode(".jpg", laid, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], -1)


def long_file(searcher: Searcher, marks: list[np.ndarray]) -> dict[str, float]:
    queries = [shapes_of(synthetic.disguise(marks[n], n)[0], True) for n in range(FILE_MARKS)]
    rankings = [
        matching.search(query, searcher.corpus, searcher.background, matching.Options())
        for query in queries
    ]

    def found(searches: int) -> int:
        shared = enumerate(matching.share_epsilon(rankings, searches, 0.01))
        return sum(bool(one.matches) and one.matches[0].page == n for n, one in shared)

    return {
        "alone": found(1),
        "among blank pages": found(FILE_MARKS),
        "among pages that match nothing": found(FILE_PAGES),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    svgs = read_svgs(arguments.sources / "marks.json")
    marks = on_every_core(lambda index: artwork(svgs[index]), rng.permutation(len(svgs))[:STORED])
    files = rng.permutation(sorted((arguments.sources / "photos").iterdir()))
    photos = [cv2.resize(photo(file), (480, 360)) for file in files[:ASKED]]
    searcher = Searcher(on_every_core(shapes_of, marks)).rebuild()

    def found(see: Callable[[int], np.ndarray]) -> float:
        answers = on_every_core(lambda n: searcher.search(shapes_of(see(n), True)), range(ASKED))
        return 100 * np.mean([bool(one) and one[0].page == n for n, one in enumerate(answers)])

    rows = {
        f"crisp, {side} pixels": found(lambda n, side=side: crisp(marks[n], photos[n], side, n))
        for side in SIDES_PX
    }
    for index, finish in enumerate(FINISHES):
        rows[finish.__name__] = found(
            lambda n, index=index: synthetic.photograph(marks[n], photos[n], 200, n, index)[0]
        )
    rows["round a bottle"] = found(lambda n: synthetic.wear(synthetic.on_a_bottle(marks[n], 3), n))
    print_table("", {"found, %": rows})
    print_table(
        f"Of {FILE_MARKS} marks in {FILE_PAGES} pages", {"found": long_file(searcher, marks)}
    )


if __name__ == "__main__":
    main()
