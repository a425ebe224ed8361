"""The rankings of a query's pages, merged into one answer.

It is plain data in the shape of `models.Answer`: building the models would slow every search.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from app.catalog import models
from app.catalog.parameters import VerdictParameters
from app.catalog.reading import Part, Reading
from app.imaging import Document
from app.matching import Instance, Options, Ranking, share_epsilon
from app.matching.groups import first_of_groups
from app.storage.images import PageRow

COORDINATE_DECIMALS = 1
STAGES = ("decode", "extract", "shortlist", "verify")

Json = dict[str, Any]

# A thousandth of a pixel on any page. The last digits differ from one process to the next.
HOMOGRAPHY_STEPS = 10.0 ** np.array([[7, 7, 4], [7, 7, 4], [11, 11, 7]])


def matching_options(parameters: VerdictParameters, **more: Any) -> Options:
    return Options(
        epsilon=parameters.epsilon,
        limit=parameters.limit,
        mirror=parameters.mirror,
        verify=parameters.verify,
        verdict=parameters.verdict,
        **more,
    )


@dataclass(slots=True)
class Findings:
    """Keyed by stored page. Each instance and dissimilarity comes with its page of the query."""

    parameters: VerdictParameters
    group_of: Callable[[int], Hashable] | None = None
    instances: dict[int, list[tuple[int, Instance]]] = field(default_factory=dict)
    parts: dict[int, list[tuple[int, Instance]]] = field(default_factory=dict)
    look_alikes: dict[int, tuple[float, int]] = field(default_factory=dict)
    query: Json = field(default_factory=dict)
    truncated: bool = False
    timings_ms: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))

    def add_query(self, document: Document, part: Part, reading: Reading) -> None:
        if not self.query:
            width, height = document.page_sizes[part.page - 1]
            curves = [*map(_points, reading.shapes.polylines())] if self.parameters.curves else None
            self.query = {"width": width, "height": height, "pages": len(document.page_sizes)}
            self.query |= {"shape_count": 0, "curves": curves}
        self.query["shape_count"] += len(reading.shapes)
        self.add_timings(reading.timings_ms)

    def add_rankings(self, rankings: Sequence[tuple[int, Ranking]], searches: int) -> None:
        """Each with its page of the query. `searches` of them had shapes, and share `epsilon`."""
        shared = share_epsilon(
            [ranking for _, ranking in rankings], searches, self.parameters.epsilon
        )
        for (query_page, _), ranking in zip(rankings, shared, strict=True):
            for places, matches in (
                (self.instances, ranking.matches),
                (self.parts, ranking.shared_parts),
            ):
                for match in matches:
                    found = places.setdefault(int(match.page), [])
                    found += [(query_page, instance) for instance in match.instances]
                    found.sort(key=_doubt)
            for page, dissimilarity in ranking.similar:
                entry = (dissimilarity, query_page)
                self.look_alikes[int(page)] = min(entry, self.look_alikes.get(page, entry))
            self.truncated |= bool(ranking.truncated)
            self.add_timings(ranking.timings_ms)

    def add_timings(self, timings_ms: Mapping[str, float]) -> None:
        for stage, spent in timings_ms.items():
            self.timings_ms[stage] = self.timings_ms.get(stage, 0) + spent

    def matched_pages(self) -> list[int]:
        """Surest first."""
        return sorted(self.instances, key=lambda page: _doubt(self.instances[page][0]))

    def answer(
        self,
        page_rows: Callable[[Sequence[int]], Mapping[int, PageRow]],
        background_version: int,
        is_empty: bool = False,
        unread_pages: int = 0,
    ) -> Json:
        limit, groups = self.parameters.limit, set[Hashable]()
        matched = self._best_of_each_group(self.matched_pages(), groups)
        sharing = sorted(self.parts, key=lambda page: _doubt(self.parts[page][0]))
        sharing = self._best_of_each_group([p for p in sharing if p not in self.instances], groups)
        alike = sorted(self.look_alikes, key=lambda page: self.look_alikes[page][0])
        alike = self._best_of_each_group(
            [p for p in alike if p not in self.instances and p not in self.parts], groups
        )
        elsewhere = self._elsewhere_in_groups(matched[:limit])
        rows = page_rows(
            [*matched[:limit], *sharing[:limit], *alike[:limit], *chain(*elsewhere.values())]
        )

        def present(pages: list[int]) -> list[Json]:
            return [_match(rows[page], self.instances[page]) for page in pages if page in rows]

        matches = [
            match | {"same_group": present(elsewhere.get(page, []))}
            for page in matched[:limit]
            for match in present([page])
        ]

        outcome: models.Outcome = "matched" if matches else "no_match"
        if is_empty and not matches:
            outcome = "empty_collection"
        elif self.query["shape_count"] == 0 and not (alike or matches):
            outcome = "no_shapes_in_query"
        elif not self.parameters.verify:
            outcome = "not_verified"
        elif unread_pages and not matches:
            outcome = "incomplete"
        similar = [_similar(rows[p], *self.look_alikes[p]) for p in alike[:limit] if p in rows]
        return {
            "outcome": outcome,
            "note": None,
            "matches": matches,
            "shared_parts": [
                _match(rows[page], self.parts[page]) | {"same_group": []}
                for page in sharing[:limit]
                if page in rows
            ],
            "similar": similar,
            "query": self.query,
            "truncated": self.truncated or len(matched) > limit or unread_pages > 0,
            "unread_pages": unread_pages,
            "background_version": background_version,
            "timings_ms": {stage: round(spent, 2) for stage, spent in self.timings_ms.items()},
        }

    def _best_of_each_group(self, pages: list[int], taken: set[Hashable]) -> list[int]:
        return list(first_of_groups(pages, self.group_of, taken))

    def _elsewhere_in_groups(self, best: list[int]) -> dict[int, list[int]]:
        """For the best page of each group, the others that show a further place of the query."""
        if self.group_of is None:
            return {}
        shown = {self.group_of(page): [page] for page in best}
        for page in self.matched_pages():
            pages = shown.get(self.group_of(page), [])
            taken = [place for other in pages for place in self.instances[other]]
            if pages and any(_lies_apart(place, taken) for place in self.instances[page]):
                pages.append(page)
        return {first: others for first, *others in shown.values()}


def _doubt(place: tuple[int, Instance]) -> tuple[bool, float]:
    """The query's own file comes first, whatever its NFA."""
    return place[1].relation != "same_file", place[1].log10_nfa


def _lies_apart(place: tuple[int, Instance], others: list[tuple[int, Instance]]) -> bool:
    """Its box and another's share less than half of the smaller one."""
    query_page, outline = place[0], place[1].query_outline
    for other in (other.query_outline for at, other in others if at == query_page):
        shared = np.minimum(outline.max(0), other.max(0)) - np.maximum(outline.min(0), other.min(0))
        smaller = min(np.ptp(outline, axis=0).prod(), np.ptp(other, axis=0).prod())
        if 2 * shared.clip(0).prod() >= smaller:
            return False
    return True


def _points(xy: np.ndarray) -> models.Points:
    return xy.astype(np.float64).round(COORDINATE_DECIMALS).tolist()


def _reference(row: PageRow) -> Json:
    return {"id": row.id, "name": row.name, "metadata": row.metadata}


def _similar(row: PageRow, dissimilarity: float, query_page: int) -> Json:
    return {
        "image": _reference(row),
        "page": row.number,
        "query_page": query_page,
        "dissimilarity": round(float(dissimilarity), 5),
    }


def _match(row: PageRow, instances: list[tuple[int, Instance]]) -> Json:
    best, *others = (_instance(row.number, *entry) for entry in instances)
    return {"image": _reference(row), **best, "other_instances": others}


def _instance(page: int, query_page: int, instance: Instance) -> Json:
    return {
        "page": page,
        "query_page": query_page,
        # Rounded up, it could seem to exceed epsilon.
        "log10_nfa": math.floor(1000 * instance.log10_nfa) / 1000,
        "relation": instance.relation,
        "homography": (np.rint(instance.homography * HOMOGRAPHY_STEPS) / HOMOGRAPHY_STEPS).tolist(),
        "query_outline": _points(instance.query_outline),
        "image_outline": _points(instance.image_outline),
        "query_coverage": round(float(instance.query_coverage), 5),
        "image_coverage": round(float(instance.image_coverage), 5),
        "mirrored": bool(instance.mirrored),
        "inverted": bool(instance.inverted),
        "elements": [
            {
                "log10_nfa": round(float(element.log10_nfa), 2),
                "query_curve": _points(element.query_curve),
                "image_curve": _points(element.image_curve),
            }
            for element in instance.elements
        ],
    }
