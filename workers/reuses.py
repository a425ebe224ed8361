"""The search for figures that recur. `app.matching.grouping` decides; this reads and reports."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app import matching
from app.catalog.findings.decided import respect_findings
from app.catalog.models import ImageReference
from app.catalog.parameters import parse_filter
from app.catalog.reuse_models import ReuseGroup, ReusePlace, ReusesParameters
from app.matching.grouping.library import PageOf
from app.matching.grouping.reuses import Place, find_reuses
from app.shapes import Shapes
from workers.library import StoredLibrary, images_of
from workers.run import Run

PAGES_A_SEARCH = 12  # a larger group is put together from several searches


def find_recurring_figures(run: Run) -> None:
    if run.job.result is not None:  # recorded just before a crash
        return
    parameters = ReusesParameters.model_validate(run.task["reuses"])
    wanted = parse_filter(parameters.filter)
    library = StoredLibrary(run, images_of(run, wanted))
    keys = library.page_keys(range(len(library.rows)))
    pages = {key: page for page, key in keys.items()}
    collection = run.current_collection()
    corpus = run.catalog.corpora.open(collection)
    if len(pages) < corpus.page_count:
        corpus = replace(corpus, allowed=np.array(sorted(pages), np.int64))
    _, background = run.catalog.corpora.background(collection)

    def search(
        shapes: Shapes, page: PageOf, count: int
    ) -> Iterator[tuple[PageOf, matching.Instance]]:
        asked = keys[page], shapes.window
        options = matching.Options(parameters.epsilon / count, PAGES_A_SEARCH, asked_place=asked)
        ranking = matching.search(shapes, corpus, background, options)
        for match in (*ranking.matches, *ranking.shared_parts):
            if match.page in pages:
                yield from ((pages[match.page], instance) for instance in match.instances)

    found = find_reuses(library, list(keys), search) if corpus.element_count else []
    groups = [ReuseGroup(places=[_present(library, place) for place in group]) for group in found]
    with run.catalog.database.write() as connection:
        groups = respect_findings(connection, run.collection(connection).key, groups, wanted)
        run.summary = {
            "groups": len(groups),
            "places": sum(len(group.places) for group in groups),
            "pages": len(pages),
            "unread": len(library.unread),
            "unread_pages": corpus.unread_pages,
        }
        run.record(connection, groups)


def _present(library: StoredLibrary, place: Place) -> ReusePlace:
    row = library.rows[place.page.file]
    left, top, right, bottom = np.rint(place.box + 0.5).astype(int).tolist()
    homography = place.to_first / np.abs(place.to_first[2, 2])
    return ReusePlace(
        image=ImageReference(id=row.id, name=row.name, metadata=row.metadata),
        page=place.page.number,
        region=[left, top, max(right - left, 1), max(bottom - top, 1)],
        log10_nfa=np.floor(1000 * place.log10_nfa) / 1000,
        homography=homography.round(10).tolist(),
        impression=place.impression,
    )
