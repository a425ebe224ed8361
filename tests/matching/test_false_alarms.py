"""What shares a part is no match, and queries with no match seldom get one."""

import cv2
import numpy as np
import pytest

from app import synthetic
from app.matching import Background, Options, builtin_background, learn_background, search
from app.matching.decoys import decoy
from app.matching.learning import DECOYS
from app.matching.memory_corpus import MemoryCorpus
from app.shapes import Window, extract
from tests.matching.sightings import (
    MARKS,
    ask,
    mark,
    pages_of,
    resized,
    scene,
    stamped,
    stored_marks,
)
from tests.shapes.drawn_lines import shapes_of

SHARING = 6


def learnt_from(pages):
    return learn_background(MemoryCorpus(pages), range(len(pages)), lambda share: None)


def watermarked(number):
    return stamped(scene(number), mark(2), 340, 220, 130)[0]


def headed(number):
    page = synthetic.text_page(number, 500, 640)
    page[:120] = 255
    return cv2.putText(page, "DAILY POST", (40, 90), cv2.FONT_HERSHEY_TRIPLEX, 2, (0, 0, 0), 3)


def framed(number):
    page = np.full((460, 460, 3), 255, np.uint8)
    cv2.rectangle(page, (14, 14), (445, 445), (0, 0, 0), 6)
    return stamped(page, mark(number), 70, 70, 320)[0]


def ringed(number):
    page = stamped(np.full((460, 460, 3), 255, np.uint8), mark(number), 85, 85, 290)[0]
    return cv2.circle(page, (230, 230), 212, (0, 0, 0), 12, cv2.LINE_AA)


@pytest.mark.parametrize("draw", [watermarked, headed, framed, ringed])
def test_shared_part_is_not_a_match(draw):
    pages = [shapes_of(draw(number)) for number in range(SHARING)]
    assert pages_of(ask(synthetic.wear(draw(0), 0), pages)) == [0]
    strangers = [ask(draw(number), pages) for number in range(SHARING, 2 * SHARING)]
    assert not any(ranking.matches for ranking in strangers)
    sharing = sum(bool(ranking.shared_parts) for ranking in strangers)
    assert sharing >= SHARING - 1 if draw in (watermarked, headed) else sharing == 0


def ornamented(number):
    page, tile = scene(number, 480, 400), resized(mark(3), 40)
    page[:40] = page[-40:] = np.tile(tile, (1, 12, 1))
    page[:, :40] = page[:, -40:] = np.tile(tile, (10, 1, 1))
    return page


def sealed(number):
    page = stamped(np.full((460, 460, 3), 255, np.uint8), mark(number + 20), 105, 105, 250)[0]
    angles = np.linspace(0, 2 * np.pi, 720)
    for radius, depth in ((208, 10), (184, 0)):
        rim = (radius + depth * np.cos(14 * angles)) * [np.cos(angles), np.sin(angles)]
        cv2.polylines(page, [np.int32(230 + rim.T)], True, (0, 0, 0), 9, cv2.LINE_AA)
    return page


@pytest.mark.parametrize("draw", [ornamented, sealed])
def test_a_rich_border_round_another_picture_is_not_a_match(draw):
    pages = [shapes_of(synthetic.wear(draw(number), number)) for number in range(SHARING)]
    assert pages_of(ask(draw(0), pages)) == [0]
    strangers = [ask(draw(number), pages) for number in range(SHARING, 2 * SHARING)]
    assert not any(ranking.matches for ranking in strangers)


def test_stray_arcs_do_not_make_a_match_of_a_watermark_on_soft_photos():
    def soft(number):
        picture = cv2.addWeighted(scene(number), 0.45, scene(number), 0, 40)
        return synthetic.wear(stamped(picture, mark(2), 350, 230, 120)[0], number)

    pages = [shapes_of(soft(number)) for number in range(20)]
    answers = [ask(soft(number), pages) for number in range(20, 30)]
    assert not any(ranking.matches for ranking in answers)
    assert all(ranking.shared_parts for ranking in answers)


def test_watermark_alone_is_found_wherever_it_is():
    pages = [shapes_of(watermarked(number)) for number in range(SHARING)]
    assert len(ask(mark(2), pages).matches) >= SHARING - 1


@pytest.fixture(scope="module")
def collection_pages():
    scenes = [shapes_of(scene(number)) for number in range(6)]
    text = [shapes_of(synthetic.text_page(number, 400, 300)) for number in range(3)]
    return [*stored_marks(), *scenes, *text]


@pytest.fixture(scope="module")
def learnt(collection_pages):
    return learnt_from(collection_pages)


@pytest.fixture(scope="module")
def absent():
    pictures = [synthetic.disguise(mark(number), number)[0] for number in range(100, 140)]
    pictures += [scene(number) for number in range(100, 105)]
    pictures += [synthetic.text_page(number, 400, 300) for number in range(100, 105)]
    return [extract(one, Window(0, 0, *one.shape[1::-1]), as_query=True) for one in pictures]


@pytest.mark.parametrize("kind", ["one page", "built-in", "learnt"])
def test_false_alarms_are_about_as_rare_as_promised(collection_pages, learnt, absent, kind):
    corpus = MemoryCorpus(collection_pages[:1] if kind == "one page" else collection_pages)
    background = learnt if kind == "learnt" else builtin_background()
    rankings = [search(query, corpus, background, Options(epsilon=0.1)) for query in absent]
    nfas = np.array([10 ** r.matches[0].instances[0].log10_nfa for r in rankings if r.matches])
    # Of 50 searches, chance passes these counts less than once in a hundred draws.
    assert len(nfas) <= 11
    assert np.sum(nfas < 0.01) <= 3
    assert np.sum(nfas < 0.0001) == 0


def test_nfa_grows_with_the_pages_and_does_not_hang_on_epsilon():
    def log10_nfa(pages, **options):
        return ask(mark(0), pages, **options).matches[0].instances[0].log10_nfa

    page, blank = stored_marks()[0], shapes_of(np.zeros((8, 8), np.uint8))
    alone = log10_nfa([page])
    assert log10_nfa([page, *[blank] * 99]) == pytest.approx(alone + np.log10(100 * 3001 / 3100))
    assert log10_nfa([page], epsilon=10 ** (alone + 0.1)) == log10_nfa([page], epsilon=10) == alone
    assert not ask(mark(0), [page], epsilon=10 ** (alone - 0.1)).matches


def test_recall_holds_at_a_strict_epsilon(collection_pages, learnt):
    queries = [synthetic.disguise(mark(number), number, 0.6)[0] for number in range(MARKS)]
    rankings = [ask(query, collection_pages, learnt, epsilon=1e-4) for query in queries]
    assert sum(pages_of(ranking) == [n] for n, ranking in enumerate(rankings)) >= 0.8 * MARKS


def test_copies_score_alike():
    pages = [*[shapes_of(scene(0)) for _ in range(10)], *stored_marks()]
    matches = ask(synthetic.wear(scene(0)[40:320, 60:400].copy(), 0), pages).matches
    assert [match.page for match in matches] == list(range(10))
    assert len({match.instances[0].log10_nfa for match in matches}) == 1


def test_calibration_fails_when_the_decoys_do_match():
    pages = [decoy(number) for number in range(DECOYS[0])]
    rows = learnt_from(pages).report()["calibration"]["false_alarms"]
    assert rows[-1]["observed"] > 20 * rows[-1]["promised"]


def test_learnt_background_finds_as_before_and_reports_its_calibration(collection_pages, learnt):
    restored = Background.from_bytes(learnt.to_bytes())
    for number in range(4):
        ranking = ask(synthetic.wear(mark(number), 0), collection_pages, restored)
        assert pages_of(ranking) == [number]
    calibration = restored.report()["calibration"]
    assert calibration["searches"] == DECOYS[0]
    observed = {row["epsilon"]: row["observed"] for row in calibration["false_alarms"]}
    assert observed[0.01] <= 1 / DECOYS[0]
    assert observed[0.1] <= 4 / DECOYS[0]


def test_copies_are_not_learnt_as_chance():
    guises = [shapes_of(synthetic.disguise(mark(0), seed)[0]) for seed in range(12)]
    pages = [*guises, *stored_marks()[1:6]]
    background = learnt_from(pages)
    assert len(background.sample.owners) < 0.6 * sum(map(len, pages))
    assert len(ask(mark(0), pages, background, limit=50).matches) >= 11


def test_background_is_learnt_from_a_single_page():
    pages = stored_marks()[:1]
    assert pages_of(ask(mark(0), pages, learnt_from(pages))) == [0]
