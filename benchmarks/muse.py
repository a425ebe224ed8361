"""Repeats the experiments of Musé et al. (INRIA RR-5086, 2004) with the product's code."""

import argparse
import math
from pathlib import Path

import numpy as np

from app import synthetic
from app.imaging import open_document
from app.matching.nfa.codes import as_columns, feature_distances, meaningful_radius
from app.shapes import MAX_SIDE_PX
from app.shapes.codes import LONG
from benchmarks import muse_letters, muse_pairs
from benchmarks.harness import print_table
from benchmarks.muse_codes import SOURCES

SIZES = (100_000, 50_000, 10_000)
EPSILONS = (0.01, 0.1, 1, 10, 100, 1000, 10_000)
CHI_SQUARE_QUERIES = 100
CHI_SQUARE_EPSILON = 100  # sets the distance at which a feature counts as close
CHI_SQUARE_AT_ONE_PERCENT = 6.635  # with one degree of freedom
MIN_EXPECTED = 5  # in every cell, or the statistic does not follow its law
PHOTOS = 21  # as in section 6


def distances_to(code: np.ndarray, database: np.ndarray) -> np.ndarray:
    distances = np.empty((LONG.pieces + 1, database.shape[1]), np.int16)
    feature_distances(code, database, distances)
    return distances


def radius_at(distances: np.ndarray, epsilon: float) -> int:
    return meaningful_radius(distances, 0, math.log10(epsilon / distances.shape[1]), 0)


def detections(queries: np.ndarray, database: np.ndarray) -> dict[str, float]:
    """For each ε, how many codes of the database match a query, on average (section 4.2.2)."""
    epsilons = [epsilon for epsilon in EPSILONS if epsilon < database.shape[1]]
    counts = np.zeros(len(epsilons))
    for code in queries:
        distances = distances_to(code, database)
        joint = distances.max(axis=0)
        counts += [np.count_nonzero(joint <= radius_at(distances, e)) for e in epsilons]
    return {f"{e:,}": count / len(queries) for e, count in zip(epsilons, counts, strict=True)}


def independence(queries: np.ndarray, database: np.ndarray) -> dict[str, float]:
    """The χ² test of section 4.2.1, on the events "feature i is close", two at a time."""
    size = database.shape[1]
    first, second = np.triu_indices(LONG.pieces + 1, 1)
    correlations = np.full((len(queries), len(first)), np.nan)
    for row, code in zip(correlations, queries, strict=True):
        distances = distances_to(code, database)
        is_close = (distances <= radius_at(distances, CHI_SQUARE_EPSILON)).astype(np.float32)
        both = (is_close @ is_close.T).astype(float) / size
        p, q = both[first, first], both[second, second]
        is_testable = size * np.minimum(p, 1 - p) * np.minimum(q, 1 - q) >= MIN_EXPECTED
        spread = np.sqrt(p * (1 - p) * q * (1 - q))
        np.divide(both[first, second] - p * q, spread, out=row, where=is_testable)
    figures = {}
    has_ends = second == LONG.pieces
    for name, chosen in ("two pieces", ~has_ends), ("a piece and the ends", has_ends):
        phi = correlations[:, chosen]
        phi = phi[~np.isnan(phi)]
        chi_square = size * phi**2  # of a 2x2 table
        figures[f"{name}: median χ²"] = np.median(chi_square)
        figures[f"{name}: % rejected"] = 100 * np.mean(chi_square > CHI_SQUARE_AT_ONE_PERCENT)
        figures[f"{name}: median correlation, %"] = 100 * np.median(abs(phi))
    return figures


def read_photos(folder: Path) -> list[np.ndarray]:
    photos = []
    for path in sorted(filter(Path.is_file, folder.glob("[!.]*")))[:PHOTOS]:
        with open_document(path) as document:
            photos.append(document.render(1, MAX_SIDE_PX))
    return photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, help="a folder (default: drawn scenes)")
    parser.add_argument("--queries", type=int, default=1000, help="for each database")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.photos:
        photos = read_photos(arguments.photos)
        if len(photos) < 2:
            parser.error(f"{arguments.photos} must hold two photos or more")
    else:
        photos = [synthetic.scene(PHOTOS * arguments.seed + index) for index in range(PHOTOS)]

    rng = np.random.default_rng(arguments.seed)
    tests = {}
    for table, (name, draw) in enumerate(SOURCES.items(), 1):
        # Drawn apart, so that no query shares a line with the database.
        queries, codes = draw(arguments.queries, rng), draw(max(SIZES), rng)
        counts = {
            f"{size:,} codes": detections(queries, as_columns(codes[:size])) for size in SIZES
        }
        print(f"Table {table}, {name}: detections a query\n")
        print_table("ε", counts)
        tests[name] = independence(queries[:CHI_SQUARE_QUERIES], as_columns(codes))
    print(f"Independence among {max(SIZES):,} codes, tested at the 1% level\n")
    print_table("features", tests)
    print("Section 5: two images, chance being learnt from the second\n")
    print_table("a pair of images, on average", muse_pairs.measure(photos, arguments.seed))
    print("Section 6: the letter m in a page of text\n")
    print_table("learnt from", muse_letters.measure(photos, arguments.seed))


if __name__ == "__main__":
    main()
