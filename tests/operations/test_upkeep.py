"""Upkeep and the memory budget, on a catalog in this process, so that each step can be chosen."""

import pytest

from app.catalog import collections, upkeep
from app.catalog.catalog import Catalog
from app.catalog.images import add_image
from app.catalog.jobs import start_rebuild
from app.limits import MB
from app.settings import Settings
from app.storage import images, jobs
from app.storage.collections import ask_for_repair, set_background
from app.storage.corpus import Corpora
from app.storage.snapshots import files_of
from tests.service.samples import mark
from workers.kinds import clear_up, run_job


@pytest.fixture
def catalog(tmp_path, new_deployment, monkeypatch):
    monkeypatch.setattr(upkeep, "_has_paused", lambda *_: True)
    monkeypatch.setattr(collections, "MIN_PAGES_TO_LEARN_FROM", 2)
    catalog = Catalog(Settings(data=tmp_path, **new_deployment()))
    catalog.database.migrate()
    yield catalog
    catalog.database.close()


def fill(catalog, name, seeds, **metadata):
    for seed in seeds:
        add_image(catalog, name, mark(seed), f"{seed}.png", metadata)


def finish(catalog, job):
    assert run_job(catalog, job.id, is_retry=False) is None
    clear_up(catalog, job.id)


def due(catalog):
    upkeep.keep_up(catalog)
    with catalog.database.read() as connection:
        return jobs.active(connection)


@pytest.fixture
def orphan(catalog):
    """A collection that learnt from one that has since been deleted."""
    fill(catalog, "source", [1, 2, 3])
    fill(catalog, "c", [4])
    finish(catalog, start_rebuild(catalog, "c", "source"))
    collections.delete_collection(catalog, "source")


def test_no_rebuild_is_started_that_has_nothing_to_learn_from(catalog, orphan):
    fill(catalog, "c", [5, 6])
    assert due(catalog) == []
    assert collections.background_state(catalog, "c").source == "source"


def test_a_lost_background_whose_source_is_gone_is_learnt_from_the_collection(catalog, orphan):
    with catalog.database.write() as connection:
        set_background(connection, catalog.collection("c"), 2, "source", b"damaged")
        ask_for_repair(connection, catalog.collection("c").key)
    [repair] = due(catalog)
    finish(catalog, repair)
    state = collections.background_state(catalog, "c")
    assert (state.version, state.source, due(catalog)) == (3, "c", [])


def test_a_rebuild_leaves_alone_the_snapshot_that_another_is_saving(catalog, monkeypatch):
    fill(catalog, "c", [1, 2])
    slow, quick = (start_rebuild(catalog, "c", None) for _ in range(2))
    catalog.files.put(f"indexes/c{catalog.collection('c').uid}_of_a_dead_worker", b"")
    save = catalog.snapshots.save

    def save_and_be_overtaken(*arguments):
        monkeypatch.setattr(catalog.snapshots, "save", save)
        snapshot = save(*arguments)
        finish(catalog, quick)
        return snapshot

    monkeypatch.setattr(catalog.snapshots, "save", save_and_be_overtaken)
    finish(catalog, slow)
    assert sorted(catalog.files.keys("indexes")) == files_of(catalog.collection("c").snapshot)


def test_cached_rows_count_against_the_memory_budget(catalog):
    corpora, names = Corpora(catalog.database, catalog.snapshots, MB), list("abcdef")
    for name in names:
        fill(catalog, name, [1], notes="x" * 60_000)
    for collection in map(catalog.collection, names):
        with catalog.database.read() as connection:
            pages = images.pages_written(connection, collection.key, 0, collection.revision)
        assert corpora.open(collection).page_rows(pages)
    assert 1 < len(corpora._loaded) < len(names)
    assert sum(loaded.nbytes for loaded in corpora._loaded.values()) <= MB
