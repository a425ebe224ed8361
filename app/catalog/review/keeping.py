"""What a screening sets aside for its review while it runs: near misses, and the photos."""

from collections.abc import Iterator
from math import log10
from typing import Any

from app.catalog.images import sha256_of
from app.catalog.models import Match, OtherMatch, SearchResult
from app.catalog.parameters import BatchSearchParameters
from app.catalog.reading import Source
from app.catalog.review.models import HitKind
from app.imaging import Document, encode_picture
from app.storage.reviews import KeptPage

NEAR_MISS_FACTOR = 100  # times `epsilon`. At the default, chance gives one to a search
NEAR_MISSES_OF_A_QUERY = 3
KEPT_SIDE_PX = 2048

Json = dict[str, Any]


def with_room_for_near_misses(parameters: BatchSearchParameters) -> BatchSearchParameters:
    """One looser search finds both kinds, and their NFAs tell them apart."""
    if not parameters.near_misses:
        return parameters
    return parameters.model_copy(update={"epsilon": parameters.epsilon * NEAR_MISS_FACTOR})


def take_near_misses(answer: Json, parameters: BatchSearchParameters) -> list[Json]:
    """Leaves the answer of such a search with what `epsilon` itself lets pass."""
    if not parameters.near_misses:
        return []

    def passes(place: Json) -> bool:
        is_very_file = place["relation"] == "same_file"
        return is_very_file or place["log10_nfa"] <= log10(parameters.epsilon)

    def passing(matches: list[Json]) -> list[Json]:
        return [
            match
            | {"other_instances": [*filter(passes, match["other_instances"])]}
            | {"same_group": passing(match.get("same_group", []))}
            for match in filter(passes, matches)
        ]

    missed = [match for match in answer["matches"] if not passes(match)]
    for kind in ("matches", "shared_parts"):
        answer[kind] = passing(answer[kind])
    if missed:  # the list had room to spare
        answer["truncated"] = answer["unread_pages"] > 0
        if not answer["matches"]:
            answer["outcome"] = "incomplete" if answer["unread_pages"] else "no_match"
    # Its further places are likelier still to be chance, and would be confirmed along with it.
    return [match | {"other_instances": []} for match in missed[:NEAR_MISSES_OF_A_QUERY]]


def hits_of(result: SearchResult) -> Iterator[tuple[HitKind, OtherMatch]]:
    if result.answer is not None:
        lists: dict[HitKind, list[Match]] = {
            "match": result.answer.matches,
            "shared_part": result.answer.shared_parts,
        }
        for kind, matches in lists.items():
            yield from ((kind, match) for best in matches for match in (best, *best.same_group))
    yield from (("near_miss", match) for match in result.near_misses)


def pages_to_keep(source: Source, document: Document, result: SearchResult) -> list[KeptPage]:
    """Those that a hit lies on. Nothing is kept of a photo with none."""
    places = (place for _, match in hits_of(result) for place in (match, *match.other_instances))
    numbers = sorted({place.query_page for place in places})
    sha256 = sha256_of(source) if numbers else ""

    def kept(page: int) -> KeptPage:
        picture = encode_picture(document.render(page, KEPT_SIDE_PX), "jpeg")
        return KeptPage(page, sha256, document.page_sizes[page - 1], picture)

    return [*map(kept, numbers)]


def photo_route(job_id: str, position: int) -> str:
    return f"/v1/jobs/{job_id}/photos/{position}"
