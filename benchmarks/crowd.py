"""What a set's queries find as drawn marks and scenes crowd its collection. It is not timed."""

import argparse
import multiprocessing
from pathlib import Path

import numpy as np

from app import synthetic
from app.parallel import CORES
from app.shapes import Shapes
from app.training.sets import on_every_core, read_known_set, shapes_of
from benchmarks.harness import print_table
from benchmarks.image_sets import FIRST_SEED, SCENE_EVERY
from benchmarks.in_process import Searcher


def drawn(number: int) -> bytes:
    seed = FIRST_SEED + number
    picture = (
        synthetic.mark(seed, 256)[..., 0]
        if number % SCENE_EVERY
        else synthetic.scene(seed, 256, 192)
    )
    return shapes_of(picture).to_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 100_000])
    arguments = parser.parse_args()
    _, pages, cases = read_known_set(arguments.set)
    columns = {}
    for size in sorted(arguments.sizes):
        with multiprocessing.get_context("spawn").Pool(CORES) as pool:
            pages += map(Shapes.from_bytes, pool.imap(drawn, range(len(pages), size), 200))
        searcher = Searcher(pages).rebuild()
        answers = list(
            zip(cases, on_every_core(searcher.search, [c.query for c in cases]), strict=True)
        )
        found = [bool(matches) and matches[0].page in c.right for c, matches in answers if c.right]
        alarms = [bool(matches) for case, matches in answers if not case.right]
        columns[f"{size:,}"] = {
            "found, %": 100 * np.mean(found),
            "false alarms, %": 100 * np.mean(alarms),
            "crowding, %": 100 * searcher.background.crowding,
        }
        print_table("Images", columns)


if __name__ == "__main__":
    main()
