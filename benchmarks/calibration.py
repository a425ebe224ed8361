"""False alarms, promised and observed, by kind of picture and size of collection.

SOURCES holds marks.json and drawings.json (objects of SVG documents) and photos/. A third of each
kind is never stored, and only asks. Small collections are drawn many times over.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from app import synthetic
from app.shapes import Shapes
from app.training.sets import on_every_core, shapes_of
from benchmarks.harness import print_table
from benchmarks.image_sets import FIRST_SEED
from benchmarks.in_process import Searcher, artwork, photo, read_svgs

EPSILONS = 0.3, 0.1, 0.03, 0.01, 0.003, 0.001
TEXT_PAGES = 180
DRAWS = 10  # of a collection that is much smaller than its pool
Picture = Callable[[], np.ndarray]


def pictures_by_kind(sources: Path) -> dict[str, list[Picture]]:
    kinds: dict[str, list[Picture]] = {
        kind: [lambda svg=svg: artwork(svg) for svg in read_svgs(sources / f"{kind}.json")]
        for kind in ("marks", "drawings")
    }
    kinds["photos"] = [
        lambda file=file: photo(file) for file in sorted((sources / "photos").iterdir())
    ]
    kinds["text"] = [
        lambda seed=seed: synthetic.text_page(seed, 560, 700) for seed in range(TEXT_PAGES)
    ]
    return kinds


def sighting(kind: str, picture: np.ndarray, seed: int) -> np.ndarray:
    """As it is or disguised, if artwork; else a worn crop."""
    rng = np.random.default_rng(seed)
    if kind in ("marks", "drawings"):
        return synthetic.disguise(picture, seed)[0] if seed % 3 else picture
    size = (np.array(picture.shape[:2]) * rng.uniform(0.4, 1)).astype(int)
    top, left = rng.integers(0, picture.shape[:2] - size + 1)
    return synthetic.wear(picture[top : top + size[0], left : left + size[1]], seed)


def split(
    kind: str, pictures: list[Picture], queries: int, rng: np.random.Generator
) -> tuple[list[Shapes], list[Shapes]]:
    """The stored pool, and queries from the pictures that are not in it."""
    order = rng.permutation(len(pictures))
    absent, stored = order[: len(order) // 3], order[len(order) // 3 :]
    first_seed = int(rng.integers(2**30))

    def query(number: int) -> Shapes:
        picture = pictures[absent[number % len(absent)]]()
        return shapes_of(sighting(kind, picture, first_seed + number), as_query=True)

    return on_every_core(lambda index: shapes_of(pictures[index]()), stored), on_every_core(
        query, range(queries)
    )


def null_nfas(
    pool: list[Shapes], queries: list[Shapes], size: int, rng: np.random.Generator
) -> np.ndarray:
    """Each query's least log10 NFA: one row before a rebuild, one after."""
    draws = min(DRAWS, max(1, len(pool) // (4 * size)))
    found = []
    for draw in range(draws):
        searcher = Searcher([pool[index] for index in rng.permutation(len(pool))[:size]])

        def least(query: Shapes, searcher: Searcher = searcher) -> float:
            return searcher.least_log10_nfa(query, EPSILONS[0])

        before = on_every_core(least, queries[draw::draws])
        searcher.rebuild()
        found.append([before, on_every_core(least, queries[draw::draws])])
    return np.concatenate(found, axis=1)


def plot(nfas: dict[str, np.ndarray], file: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6, 4.5), layout="constrained")
    axes.loglog(EPSILONS, -np.expm1(-np.array(EPSILONS)), "k--", label="promised")
    for label, values in nfas.items():
        observed = [np.mean(values <= np.log10(epsilon)) or np.nan for epsilon in EPSILONS]
        axes.loglog(EPSILONS, observed, "o-", label=label)
    axes.set(xlabel="epsilon", ylabel="share of absent queries with a match")
    axes.legend(title="images in the collection")
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--queries", type=int, default=500, help="of each of the four kinds")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 2, 20, 2000, 20000])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="draw the mixed collections, after a rebuild")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    kinds = {
        kind: split(kind, pictures, arguments.queries, rng)
        for kind, pictures in pictures_by_kind(arguments.sources).items()
    }
    stored, queries = (
        [shapes for halves in kinds.values() for shapes in halves[side]] for side in (0, 1)
    )
    drawn_queries = on_every_core(
        lambda seed: shapes_of(sighting("marks", synthetic.mark(seed), seed), as_query=True),
        range(FIRST_SEED - arguments.queries, FIRST_SEED),
    )
    columns: dict[str, dict[str, float]] = {}
    mixed = {}
    for size in arguments.sizes:
        # Drawn marks make up what the sources lack.
        seeds = range(FIRST_SEED, FIRST_SEED + size - len(stored))
        drawn = on_every_core(lambda seed: shapes_of(synthetic.mark(seed)), seeds)
        pools = {"mix": (stored + drawn, queries)}
        pools |= {"drawn": (drawn, drawn_queries)} if drawn else kinds
        for kind, (pool, asking) in pools.items():
            nfas = null_nfas(pool, asking, size, rng)
            mixed.setdefault(f"{size:,}", nfas[1])
            for when, values in zip(("before", "after"), nfas, strict=True):
                for epsilon in (0.01, 0.1):
                    column = columns.setdefault(f"{epsilon}, {when}", {})
                    column[f"{kind}, {min(size, len(pool)):,}"] = 100 * np.mean(
                        values <= np.log10(epsilon)
                    )
    print_table("false alarms, %", dict(sorted(columns.items(), key=lambda item: item[0][:4])))
    if arguments.plot:
        plot(mixed, arguments.plot)


if __name__ == "__main__":
    main()
