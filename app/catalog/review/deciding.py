"""The hits of a screening, and what people decide about them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from app.catalog.catalog import Catalog
from app.catalog.findings.models import Verdict
from app.catalog.models import Listing, SearchResult
from app.catalog.review.keeping import hits_of
from app.catalog.review.models import Hit, ReviewedQuery
from app.errors import InvalidRequest, NotFound
from app.storage import jobs, reviews
from app.storage.jobs import JobRow
from app.storage.reviews import Decision

QUERIES_AT_A_TIME = 200


def get_screening(catalog: Catalog, job_id: str) -> JobRow:
    with catalog.database.read() as connection:
        return jobs.get(connection, job_id)


def list_queries(
    catalog: Catalog, job: JobRow, limit: int, cursor: str | None
) -> Listing[ReviewedQuery]:
    first = int(cursor or 0)
    with catalog.database.read() as connection:
        queries = _read(connection, job, first, limit + 1)
    following = str(first + limit) if len(queries) > limit else None
    return Listing[ReviewedQuery](items=queries[:limit], next_cursor=following)


def all_hits(catalog: Catalog, job: JobRow) -> Iterator[tuple[ReviewedQuery, Hit]]:
    for first in range(0, max(job.result_count, 1), QUERIES_AT_A_TIME):
        for query in list_queries(catalog, job, QUERIES_AT_A_TIME, str(first)).items:
            yield from ((query, hit) for hit in query.hits)


def get_hit(connection: Connection, job: JobRow, hit_id: str) -> tuple[ReviewedQuery, Hit]:
    position, number = parse_hit_id(hit_id)
    queries = _read(connection, job, position, 1)
    if not queries or number >= len(queries[0].hits):
        raise NotFound(f"The screening has no hit {hit_id}.")
    return queries[0], queries[0].hits[number]


def decide(catalog: Catalog, job: JobRow, hit_id: str, verdict: Verdict) -> Hit:
    changes = verdict.model_dump(exclude_none=True)
    with catalog.database.write() as connection:
        _, hit = get_hit(connection, job, hit_id)
        reviews.decide(connection, job.key, *parse_hit_id(hit_id), **changes)
    return hit.model_copy(update=changes)


def parse_hit_id(hit_id: str) -> tuple[int, int]:
    position, number = map(int, hit_id.split("."))
    return position, number


def _read(connection: Connection, job: JobRow, first: int, count: int) -> list[ReviewedQuery]:
    if job.kind != "searches":
        raise InvalidRequest(f"Only a screening can be reviewed, and this job is {job.kind!r}.")
    decisions = reviews.decisions_between(connection, job.key, first, first + count)

    def reviewed(position: int, result: SearchResult) -> ReviewedQuery:
        hits = []
        for number, (kind, match) in enumerate(hits_of(result)):
            decision = decisions.get((position, number), Decision())._asdict()
            hits.append(Hit(id=f"{position}.{number}", kind=kind, match=match, **decision))
        note = result.answer.note if result.answer else None
        return ReviewedQuery(
            **result.model_dump(include={"name", "image_id", "photo", "status"}),
            note=result.error.detail if result.error else note,
            truncated=result.answer is not None and result.answer.truncated,
            hits=hits,
        )

    texts = enumerate(jobs.results(connection, job.key, count, first), first)
    return [reviewed(at, SearchResult.model_validate_json(text)) for at, text in texts]
