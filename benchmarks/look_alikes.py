"""Look-alikes: the bull's-eye score on classes of silhouettes, and Mignotte's own experiment."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from app.imaging import open_document
from app.matching import Options, builtin_background, search
from app.matching.look_alikes.ranking import PART_CANDIDATES, look_alikes
from app.matching.records import LookAlike
from app.matching.searching import first_neighbours
from app.matching.shortlist import shortlist
from app.shapes import MAX_SIDE_PX, Shapes
from app.synthetic.disguises import bend
from app.training.sets import IndexedCorpus, shapes_of
from benchmarks.harness import print_table
from benchmarks.mignotte import LiteralMignotte

DRAWINGS = 260  # as many as Snodgrass and Vanderwart's
DRAWING_SIDE_PX = 256
BEND_PX = 4.0
ERASED = 0.2
SHORTLIST = 4

Method = Callable[[Shapes, int], Sequence[int]]


def methods(collection: IndexedCorpus) -> dict[str, Method]:
    literal = cache(LiteralMignotte(collection.pages).ranking)

    def as_written(query: Shapes, limit: int) -> list[int]:
        return [page for page in literal(query) if page != collection.left_out][:limit]

    def as_served(query: Shapes, limit: int) -> list[int]:
        options = Options(verify=False, limit=limit)
        return [
            page for page, _ in search(query, collection, builtin_background(), options).similar
        ]

    def ours(with_parts: bool, rerank: bool) -> Method:
        def ranking(query: Shapes, limit: int) -> list[int]:
            parts = parts_of(query, collection, limit) if with_parts else []
            found = look_alikes(query, collection, parts, {}, limit, mirror=True, rerank=rerank)
            return [page for page, _ in found]

        return ranking

    return {
        "Mignotte as written": as_written,
        "whole figures": ours(with_parts=False, rerank=False),
        "and parts": ours(with_parts=True, rerank=False),
        "and re-ranking": ours(with_parts=True, rerank=True),
        "and poses: verify=false": as_served,
    }


def parts_of(query: Shapes, collection: IndexedCorpus, limit: int) -> list[LookAlike]:
    if not len(query):
        return []
    query = query.as_query()
    return list(
        islice(
            shortlist(query, collection, first_neighbours(query)).ranking(),
            max(limit, PART_CANDIDATES),
        )
    )


def bulls_eye(folder: Path, every: int) -> dict[str, dict[str, float]]:
    """The share of a query's class among twice as many answers as the class has members."""
    paths = sorted(folder.glob("*.png"))
    classes = np.array([path.name.rsplit("-", 1)[0] for path in paths])
    collection = IndexedCorpus([shapes_of(pixels_of(path, MAX_SIDE_PX)) for path in paths])
    asked = range(0, len(paths), every)
    queries = [shapes_of(pixels_of(paths[page], MAX_SIDE_PX), as_query=True) for page in asked]

    def score(method: Method, is_left_out: bool) -> float:
        shares = []
        for page, query in zip(asked, queries, strict=True):
            collection.left_out = page if is_left_out else None
            members = np.count_nonzero(classes == classes[page]) - is_left_out
            shares.append(np.sum(classes[method(query, 2 * members)] == classes[page]) / members)
        return 100 * float(np.mean(shares))

    rows = methods(collection)
    return {
        column: {row: score(method, is_left_out) for row, method in rows.items()}
        for column, is_left_out in (("bull's-eye", False), ("query not stored", True))
    }


def damaged_drawings(file: Path, seed: int) -> dict[str, dict[str, float]]:
    rng = np.random.default_rng(seed)
    svgs = list(json.loads(file.read_text()).values())
    drawings = [line_drawing(svgs[index]) for index in rng.permutation(len(svgs))[:DRAWINGS]]
    collection = IndexedCorpus([shapes_of(drawing) for drawing in drawings])
    queries = [shapes_of(damaged(drawing, rng), as_query=True) for drawing in drawings]
    return {
        "original in the first four, %": {
            row: 100
            * np.mean([page in method(queries[page], SHORTLIST) for page in range(DRAWINGS)])
            for row, method in methods(collection).items()
        }
    }


def line_drawing(svg: str) -> np.ndarray:
    filled = pixels_of(svg.encode(), DRAWING_SIDE_PX - 32)
    filled = np.pad(np.atleast_3d(filled)[..., 0], 16, constant_values=255)
    return 255 - cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def damaged(drawing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bent, and rubbed out in a disc that holds `ERASED` of the ink."""
    bent = bend(drawing, rng, BEND_PX)
    ink = np.argwhere(bent < 128)
    row, column = centre = rng.choice(ink)
    radius = np.quantile(np.linalg.norm(ink - centre, axis=1), ERASED)
    return cv2.circle(bent, (int(column), int(row)), round(radius), 255, cv2.FILLED)


def pixels_of(source: Path | bytes, max_side: int) -> np.ndarray:
    with open_document(source) as document:
        return document.render(1, max_side)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silhouettes", type=Path, help="a folder of CLASS-NUMBER.png, as MPEG-7")
    parser.add_argument("drawings", type=Path, help="a JSON object of 260 or more SVG texts")
    parser.add_argument("--every", type=int, default=1, help="ask one silhouette in this many")
    parser.add_argument("--seed", type=int, default=0, help="picks the drawings and their damage")
    arguments = parser.parse_args()
    columns = bulls_eye(arguments.silhouettes, arguments.every)
    print_table("Method", columns | damaged_drawings(arguments.drawings, arguments.seed))


if __name__ == "__main__":
    main()
