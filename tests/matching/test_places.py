"""Parts of pages, several instances, many copies, and pictures with nothing to find."""

from functools import cache

import cv2
import numpy as np
import pytest

from app import synthetic
from app.matching import Options, builtin_background, search
from app.matching.memory_corpus import MemoryCorpus
from app.shapes import Shapes, Window
from tests.matching.sightings import (
    MARKS,
    ask,
    error_px,
    mark,
    pages_of,
    placement,
    resized,
    scene,
    stamped,
    stored_marks,
)
from tests.shapes.drawn_lines import shapes_of

PLACES = [(40, 60, 200), (420, 330, 240), (90, 700, 170)]  # left, top, side


@cache
def text(number):
    return synthetic.text_page(number)


@cache
def stored_text():
    return tuple(shapes_of(text(number)) for number in range(4))


@cache
def ornamented():
    """A page that carries mark 2 in each of `PLACES`."""
    page, poses = text(9), []
    for place in PLACES:
        page, pose = stamped(page, mark(2), *place)
        poses.append(pose)
    return page, shapes_of(page), poses


def places_of(instances, poses):
    return sorted(
        place
        for instance in instances
        for place, pose in enumerate(poses)
        if error_px(instance, pose) < 4
    )


@pytest.mark.parametrize("page", range(3))
def test_crop_of_text_finds_its_page_and_no_other_in_that_typeface(page):
    ranking = ask(synthetic.wear(text(page)[300:560, 200:520].copy(), page), stored_text())
    assert pages_of(ranking) == [page]
    instance = ranking.matches[0].instances[0]
    assert error_px(instance, placement(1, 200, 300)) < 2
    assert instance.query_coverage > 0.5 > instance.image_coverage


def test_answer_is_in_page_pixels_when_the_query_shows_a_window_at_another_resolution():
    shown = resized(text(1)[300:600, 200:500], 450)
    ranking = ask(shown, stored_text(), window=Window(200, 300, 300, 300))
    assert error_px(ranking.matches[0].instances[0], np.eye(3)) < 2


def test_every_instance_in_a_page_is_reported_once():
    _, page, poses = ornamented()
    ranking = ask(mark(2), [page, *stored_text()])
    assert pages_of(ranking) == [0]
    instances = ranking.matches[0].instances
    assert len(instances) == len(PLACES)
    assert places_of(instances, poses) == [0, 1, 2]
    assert [one.log10_nfa for one in instances] == sorted(one.log10_nfa for one in instances)


def test_every_stored_mark_in_a_query_is_reported():
    sheet = np.full((560, 560, 3), 255, np.uint8)
    for number in range(4):
        sheet, _ = stamped(
            sheet, mark(number), 20 + 270 * (number % 2), 20 + 270 * (number // 2), 250
        )
    assert sorted(pages_of(ask(sheet, stored_marks()))) == [0, 1, 2, 3]


def test_place_asked_about_is_left_out_but_not_the_rest_of_its_page():
    picture, page, poses = ornamented()
    left, top, side = PLACES[0]
    window = Window(left, top, side, side)
    crop = picture[top : top + side, left : left + side].copy()
    ranking = ask(crop, [page, *stored_text()], window=window, asked_place=(0, window))
    assert pages_of(ranking) == [0]
    from_first = [pose @ np.linalg.inv(poses[0]) for pose in poses]
    assert places_of(ranking.matches[0].instances, from_first) == [1, 2]


def test_stored_page_as_query_finds_its_copy_and_not_itself():
    pages = [*stored_marks(), stored_marks()[3]]
    options = Options(asked_place=(3, pages[3].window))
    ranking = search(pages[3], MemoryCorpus(pages), builtin_background(), options)
    assert pages_of(ranking) == [MARKS]
    assert 3 not in [entry.page for entry in ranking.similar]


@pytest.fixture(scope="module")
def with_copies():
    guises = [shapes_of(synthetic.disguise(mark(0), seed)[0]) for seed in range(70)]
    return [*stored_marks(), *guises]


def test_many_copies_all_come_back(with_copies):
    ranking = ask(mark(0), with_copies, limit=200)
    copies = {0, *range(MARKS, len(with_copies))}
    assert len(copies & set(pages_of(ranking))) >= 0.9 * len(copies)
    assert set(pages_of(ranking)) <= copies
    assert not ranking.truncated


def test_limit_cuts_the_copies_and_says_so(with_copies):
    ranking = ask(mark(0), with_copies, limit=5)
    assert len(ranking.matches) == 5
    assert ranking.truncated


def test_copies_of_one_mark_do_not_hide_the_others(with_copies):
    for number in range(1, 5):
        assert pages_of(ask(synthetic.wear(mark(number), 0), with_copies)) == [number]


def test_the_limit_counts_groups(with_copies):
    ranking = ask(mark(0), with_copies, group_of=lambda page: page % 3, limit=2)
    assert len({page % 3 for page in pages_of(ranking)}) == 2


@pytest.mark.parametrize("is_stored", [False, True])
def test_all_six_crests_of_a_sheet_come_back(is_stored):
    sheet = np.tile(resized(mark(2), 220), (2, 3, 1))
    query, page = (mark(2), sheet) if is_stored else (sheet, mark(2))
    [match] = ask(query, [shapes_of(page), *stored_marks()[3:]]).matches
    outlines = [one.image_outline if is_stored else one.query_outline for one in match.instances]
    cells = sorted(tuple(outline.mean(axis=0) // 220) for outline in outlines)
    assert cells == [(x, y) for x in range(3) for y in range(2)]


def test_a_small_dull_photo_gets_no_margin_though_it_has_few_colours():
    rng = np.random.default_rng(0)
    crop = rng.normal((60, 100, 85), 1.5, (40, 40, 3)).astype(np.uint8)
    crop[10:20, 25:] = 230
    assert shapes_of(crop).margin == 0
    crop[crop[..., 0] < 200] = 60, 100, 85
    assert shapes_of(crop).margin > 0


def test_artwork_that_reaches_its_edge_is_the_same_as_with_a_margin():
    for number in range(4):
        left, top, width, height = cv2.boundingRect(255 - mark(number)[..., 0])
        tight = mark(number)[top + 1 : top + height - 1, left + 1 : left + width - 1].copy()
        [instance] = ask(mark(number), [shapes_of(tight)]).matches[0].instances
        # Mark 1 fills a square, which is then no different from a white figure on a black ground.
        assert instance.relation == ("image_in_query" if number == 1 else "whole")
        assert error_px(instance, placement(1, -left - 1, -top - 1)) < 1
    squares = np.zeros((200, 200), np.uint8)
    squares[94:106] = squares[:, 94:106] = 255
    assert len(shapes_of(squares).polylines()) == 4
    assert shapes_of(scene(0)).margin == 0


def checkerboard(side, square):
    y, x = np.indices((side, side)) // square
    return (255 * ((x + y) % 2)).astype(np.uint8)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


DEGENERATE = {
    "1x1": noise(1, 1),
    "2x2": noise(2, 2, 3),
    "1x3000": noise(1, 3000),
    "3000x1": noise(3000, 1, 3),
    "5x3000": noise(5, 3000, 3),
    "blank": np.full((300, 200, 3), 255, np.uint8),
    "one edge": np.repeat(np.uint8([[0, 255]]), 150, axis=1).repeat(300, axis=0),
    "noise": noise(400, 400, 3),
    "fine checkerboard": checkerboard(400, 1),
    "checkerboard": checkerboard(400, 12),
    "hatching": np.tile(np.uint8([0, 0, 0, 255, 255, 255]), (400, 70)),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_picture_matches_no_mark_and_spoils_no_search(name):
    shapes = Shapes.from_bytes(shapes_of(DEGENERATE[name]).to_bytes())
    assert np.isfinite(shapes.frames).all()
    assert pages_of(ask(mark(1), [shapes, *stored_marks()[:2]])) == [2]
    if len(shapes):  # the catalog answers a query without elements itself
        assert pages_of(ask(DEGENERATE[name], [shapes, *stored_marks()])) in ([], [0])
