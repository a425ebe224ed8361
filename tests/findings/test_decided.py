"""What a new search for reuses makes of the decisions in findings."""

from contextlib import closing

import numpy as np
import pytest

from app.catalog.findings.decided import respect_findings
from app.catalog.reuse_models import ReuseGroup
from app.settings import Settings
from app.storage import collections
from app.storage.database import open_database
from tests.findings.keeping import at
from tests.service.samples import BLANK


def found(names):
    """Each place lies one pixel further right of the first than the one before it."""
    places = [
        {"image": {"id": name, "name": name, "metadata": {}}, "page": 1, "region": [2, 1, 60, 60]}
        | {"log10_nfa": -9, "impression": "same_block"}
        | {"homography": [[1, 0, shift], [0, 1, 0], [0, 0, 1]]}
        for shift, name in enumerate(names)
    ]
    return ReuseGroup(places=places)


@pytest.fixture
def respected(findings, server):
    findings.collection.add(BLANK, "d", kind="odd")
    with closing(open_database(Settings(data=server.data, **server.settings))) as database:

        def respect(*groups, wanted=None):
            with database.read() as connection:
                key = collections.get(connection, findings.collection.name).key
                return respect_findings(connection, key, [*map(found, groups)], wanted)

        yield respect


def names(groups):
    return ["".join(place.image.id for place in group.places) for group in groups]


def decide(findings, confirmed="", rejected="", proposed=""):
    states = {"confirmed": confirmed, "rejected": rejected, "proposed": proposed}
    return findings.make("x", *(at(name, state=s) for s in states for name in states[s]))["id"]


def test_without_findings_nothing_changes(respected):
    assert respected("ab", "cd") == [found("ab"), found("cd")]


def test_a_rejected_place_is_left_out_and_the_rest_is_posed_on_the_new_first(findings, respected):
    finding = decide(findings, confirmed="b", rejected="a", proposed="c")
    [group] = respected("abcd")
    assert (names([group]), group.finding) == (["bcd"], finding)
    assert [place.state for place in group.places] == ["confirmed", "proposed", None]
    assert np.allclose([place.homography[0][2] for place in group.places], [0, 1, 2])
    assert {place.impression for place in group.places} == {None}


def test_what_was_merged_stays_together_even_if_it_is_not_found(findings, respected):
    decide(findings, confirmed="acd")
    assert names(respected("ab", "cd")) == ["abcd"]
    assert [place.homography for place in respected("ab", "cd")[0].places[2:]] == [None, None]
    assert names(respected()) == ["acd"]
    assert names(respected(wanted={"kind": {"ne": "odd"}})) == ["ac"]


def test_what_was_split_stays_apart(findings, respected):
    ids = [decide(findings, confirmed=pair) for pair in ("ac", "bd")]
    groups = respected("abcd")
    assert (names(groups), [group.finding for group in groups]) == (["ac", "bd"], ids)


def test_places_rejected_as_one_figure_may_be_another(findings, respected):
    decide(findings, confirmed="ab", rejected="cd")
    assert names(respected("ab", "cd")) == ["ab", "cd"]


def test_a_group_that_was_rejected_whole_does_not_return(findings, respected):
    decide(findings, rejected="ab")
    assert names(respected("ab", "cd")) == ["cd"]
