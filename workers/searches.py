"""Searching with many files, or with every image of a collection."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from app.catalog.answers import Json
from app.catalog.batches import open_members
from app.catalog.images import get_image, open_original, sha256_of
from app.catalog.members import Member
from app.catalog.models import Problem, SearchResult
from app.catalog.parameters import BatchSearchParameters
from app.catalog.reading import Progress
from app.catalog.regions import searches_of
from app.catalog.review import keeping
from app.catalog.searching import page_keys, search_document
from app.imaging import open_document
from app.storage import reviews
from workers.run import SYSTEM_FILE, Run


class Screened(NamedTuple):
    result: SearchResult
    kept_pages: Sequence[reviews.KeptPage] = ()


def search_batch(run: Run) -> None:
    parameters = BatchSearchParameters.model_validate(run.task["search"])
    if parameters.source is not None:
        return _search_with_images(run, parameters.source, parameters)
    with open_members(run.catalog.files, run.task["batch"]) as members:
        _search_with_files(run, members, parameters)


def _search_with_files(
    run: Run, members: Sequence[Member], parameters: BatchSearchParameters
) -> None:
    def search(
        query: int, asked: BatchSearchParameters, position: int, progress: Progress
    ) -> Screened:
        member = members[query]
        if member.is_system_file:
            return Screened(SearchResult(name=member.name, status="skipped", error=SYSTEM_FILE))
        searched = run.current_collection()
        with member.extracted() as source, open_document(source) as document:
            answer = search_document(
                run.catalog, searched, document, sha256_of(source), asked, {}, progress
            )
            result = _answered(member.name, None, answer, parameters)
            if kept := keeping.pages_to_keep(source, document, result):
                result.photo = keeping.photo_route(run.job.id, position)
        return Screened(result, kept)

    _process(run, [(None, member.name) for member in members], parameters, search)


def _search_with_images(run: Run, source: str, parameters: BatchSearchParameters) -> None:
    queries = run.task["queries"]

    def search(query: int, asked: BatchSearchParameters, _: int, progress: Progress) -> Screened:
        image_id, name = queries[query]
        catalog, searched = run.catalog, run.current_collection()
        image = get_image(catalog, source, image_id)
        own_pages = page_keys(catalog, image) if source == searched.name else {}
        with open_original(catalog, image) as document:
            answer = search_document(
                catalog, searched, document, image.sha256, asked, own_pages, progress
            )
        return Screened(_answered(name, image_id, answer, parameters))

    _process(run, queries, parameters, search)


def _answered(
    name: str, image_id: str | None, answer: Json, parameters: BatchSearchParameters
) -> SearchResult:
    result = {"near_misses": keeping.take_near_misses(answer, parameters), "answer": answer}
    return SearchResult.model_validate(
        {"name": name, "image_id": image_id, "status": answer["outcome"], **result}
    )


def _process(
    run: Run,
    queries: Sequence[tuple[str | None, str]],
    parameters: BatchSearchParameters,
    search: Callable[[int, BatchSearchParameters, int, Progress], Screened],
) -> None:
    searches, unused = searches_of(queries, parameters.regions)
    asked = keeping.with_room_for_near_misses(parameters)

    def work(position: int, progress: Progress) -> Screened:
        query, listed = searches[position]
        narrowed = asked.model_copy(update=listed.parameters) if listed else asked
        return search(query, narrowed, position, progress)

    def fail(position: int, cause: Problem) -> Screened:
        image_id, name = queries[searches[position][0]]
        return Screened(SearchResult(name=name, image_id=image_id, status="failed", error=cause))

    def commit(group: list[Screened]) -> None:
        first = run.position
        for (result, _), (_, listed) in zip(
            group, searches[first : first + len(group)], strict=True
        ):
            if listed:
                result.page, result.region = listed.page, list(listed.region)
        with run.catalog.database.write() as connection:
            run.record(connection, [screened.result for screened in group])
            for position, screened in enumerate(group, first):
                reviews.keep_pages(connection, run.job.key, position, screened.kept_pages)

    run.summary = {"total": len(searches), "matched": 0, "no_match": 0, "failed": 0} | run.summary
    if parameters.regions is not None:
        run.summary["unused_regions"] = unused
    run.process(len(searches), work, fail, commit)
