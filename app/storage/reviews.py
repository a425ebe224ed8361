"""What a screening keeps for its review. `position` is that of a result in its job."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from app.storage.database import insert_if_missing
from app.storage.schema import decisions, kept_pages


class KeptPage(NamedTuple):
    page: int
    sha256: str  # of the file that was sent
    page_size: Sequence[int]
    picture: bytes  # the whole page, perhaps with fewer pixels than it had


class Decision(NamedTuple):
    state: str = "proposed"
    note: str = ""


def keep_pages(connection: Connection, job: int, position: int, pages: Sequence[KeptPage]) -> None:
    if pages:
        statement = insert(kept_pages).values(job_key=job, position=position)
        connection.execute(statement, [page._asdict() for page in pages])


def _of_photo(job: int, position: int) -> ColumnElement[bool]:
    return (kept_pages.c.job_key == job) & (kept_pages.c.position == position)


def kept_page(connection: Connection, job: int, position: int, page: int) -> KeptPage | None:
    statement = select(*kept_pages.c[KeptPage._fields]).where(_of_photo(job, position))
    row = connection.execute(statement.where(kept_pages.c.page == page)).first()
    return KeptPage(*row) if row else None


def kept_sizes(connection: Connection, job: int, position: int) -> dict[int, Sequence[int]]:
    statement = select(kept_pages.c.page, kept_pages.c.page_size).where(_of_photo(job, position))
    return dict(connection.execute(statement).all())


def forget_pages(connection: Connection, job: int) -> None:
    connection.execute(delete(kept_pages).where(kept_pages.c.job_key == job))


def decisions_between(
    connection: Connection, job: int, first: int, last: int
) -> dict[tuple[int, int], Decision]:
    """By position and hit."""
    statement = select(*decisions.c["position", "hit", "state", "note"]).where(
        decisions.c.job_key == job, decisions.c.position.between(first, last)
    )
    return {(row[0], row[1]): Decision(*row[2:]) for row in connection.execute(statement)}


def decide(connection: Connection, job: int, position: int, hit: int, **changes: str) -> None:
    which = {"job_key": job, "position": position, "hit": hit}
    connection.execute(insert_if_missing(connection, decisions), which | Decision()._asdict())
    if changes:
        connection.execute(update(decisions).filter_by(**which), changes)
