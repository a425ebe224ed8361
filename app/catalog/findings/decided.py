"""Setting newly found groups of places right by what people have decided in findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.catalog.findings.boxes import is_same_place
from app.catalog.findings.places import present, region_today
from app.catalog.reuse_models import ReuseGroup, ReusePlace
from app.storage import findings, images
from app.storage.attributes import Filter
from app.storage.findings import PlaceRow


class _Member(NamedTuple):
    place: ReusePlace
    origin: int | None = None  # the group that it was found in
    was_first: bool = False


def respect_findings(
    connection: Connection,
    collection_key: int,
    groups: Sequence[ReuseGroup],
    wanted: Filter | None = None,
) -> list[ReuseGroup]:
    """Groups keep their order. `wanted` is the filter under which they were found.

    - The places that are confirmed in one finding are one group, even those that were not found.
    - A place that is rejected in a finding is left out of that finding's group.
    - The other places go with the finding that holds most of their group, if there is one.
    """
    decided = _Decided(findings.places_within(connection, collection_key))
    gathered: dict[tuple[int | None, int], list[_Member]] = defaultdict(list)
    for origin, group in enumerate(groups):
        for finding, at, state in decided.sort_out(group.places):
            member = _Member(group.places[at].model_copy(update={"state": state}), origin, at == 0)
            gathered[finding, 0 if finding else origin].append(member)

    missed = decided.confirmed_but_not_found()
    if wanted and missed:
        passing = images.names_by_id(connection, collection_key, images.Selection(wanted))
        missed = [row for row in missed if row.image_id in passing]
    for row in missed:
        place = ReusePlace.model_validate(present(row).model_dump())
        gathered[row.finding_key, 0].append(_Member(place))
    return [
        ReuseGroup(places=[_beside(members[0], member) for member in members], finding=finding)
        for (finding, _), members in gathered.items()
        if len(members) > 1
    ]


def _beside(first: _Member, member: _Member) -> ReusePlace:
    """A pose and an impression speak of the group's first place, which may now be another."""
    is_akin = member.origin is not None and member.origin == first.origin
    if is_akin and first.was_first:
        return member.place
    homography = None
    if is_akin and member.place.homography and first.place.homography:
        homography = np.linalg.solve(first.place.homography, member.place.homography).tolist()
    return member.place.model_copy(update={"homography": homography, "impression": None})


class _Decided:
    def __init__(self, rows: Sequence[PlaceRow]) -> None:
        self._rows = rows
        self._by_page: dict[tuple[str, int], list[PlaceRow]] = defaultdict(list)
        for row in rows:
            self._by_page[row.image_id, row.page].append(row)
        self._not_all_rejected = {row.finding_key for row in rows if row.state != "rejected"}
        self._found: set[int] = set()

    def sort_out(self, group: Sequence[ReusePlace]) -> Iterator[tuple[int | None, int, str | None]]:
        """For each place to keep: the finding that it goes with, its index, and its state there."""
        twins = [self._twins_of(place) for place in group]
        home = self._home_of(twins)
        for at, recorded in enumerate(twins):
            confirmed = [key for key, row in recorded.items() if row.state == "confirmed"]
            for finding in confirmed or [home]:
                if finding not in recorded:
                    yield finding, at, None
                elif (
                    twin := recorded[finding]
                ).state != "rejected" and twin.key not in self._found:
                    self._found.add(twin.key)
                    yield finding, at, twin.state

    def confirmed_but_not_found(self) -> list[PlaceRow]:
        confirmed = (row for row in self._rows if row.state == "confirmed")
        return [row for row in confirmed if row.key not in self._found and row.image_page_size]

    def _twins_of(self, place: ReusePlace) -> dict[int | None, PlaceRow]:
        """By the key of their finding."""
        on_page = self._by_page.get((place.image.id, place.page), ())
        same = (row for row in on_page if is_same_place(region_today(row), place.region))
        return {row.finding_key: row for row in same}

    def _home_of(self, twins: Sequence[dict[int | None, PlaceRow]]) -> int | None:
        """Places rejected as one figure may well be another, unless a whole group was rejected."""
        votes = Counter(
            row.finding_key
            for recorded in twins
            for row in recorded.values()
            if row.state != "rejected" or row.finding_key not in self._not_all_rejected
        )
        return min(votes, key=lambda finding: (-votes[finding], finding), default=None)
