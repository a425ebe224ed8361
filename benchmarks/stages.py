"""The processor time of each stage of ingest and search. Run it on one core: `taskset -c 0`."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from app import matching
from app.catalog.warming import warm_up
from app.imaging import open_document
from app.shapes import MAX_SIDE_PX, Shapes, Window, extract
from app.training.sets import IndexedCorpus
from benchmarks.harness import File, print_table
from benchmarks.image_sets import add_set_arguments, chosen_set


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[name] += time.process_time() - start

    def mean_ms(self, count: int) -> dict[str, float]:
        return {name: 1000 * seconds / count for name, seconds in self.seconds.items()}


def shapes_of(file: File, watch: Stopwatch, as_query: bool = False) -> Shapes:
    with watch.stage("decode"), open_document(file.content) as document:
        pixels = document.render(1, MAX_SIDE_PX)
        window = Window(0, 0, *document.page_sizes[0])
    with watch.stage("extract"):
        return extract(pixels, window, as_query)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_set_arguments(parser)
    stored, cases = chosen_set(parser.parse_args())
    warm_up()
    ingest, search = Stopwatch(), Stopwatch()

    pages = [shapes_of(file, ingest) for file in stored]
    with ingest.stage("pack"):
        for page in pages:
            page.to_bytes()
    with ingest.stage("index"):
        corpus = IndexedCorpus(pages)
    with ingest.stage("learn the background"):
        background = matching.learn_background(corpus, range(len(pages)), lambda share: None)

    for case in cases:
        query = shapes_of(case.query, search, as_query=True)
        ranking = matching.search(query, corpus, background, matching.Options())
        for stage, milliseconds in ranking.timings_ms.items():
            search.seconds[stage] += milliseconds / 1000

    print_table(
        "Stage, mean ms",
        {"a stored image": ingest.mean_ms(len(pages)), "a query": search.mean_ms(len(cases))},
    )


if __name__ == "__main__":
    main()
