"""What a match shares, and what is only a shared part."""

import cv2
import numpy as np
import pytest

from app import synthetic
from app.matching import Options, builtin_background, compare, is_too_plain, search
from app.matching.memory_corpus import MemoryCorpus
from app.synthetic.marks import fill, primitive
from tests.matching.sightings import ask, mark, pages_of, resized, scene, stamped, stored_marks
from tests.shapes.drawn_lines import shapes_of


def relations(one, other):
    ranking = compare(shapes_of(one), shapes_of(other), builtin_background(), Options())
    assert not (ranking.matches and ranking.shared_parts)
    assert all(part.instances[0].relation == "part" for part in ranking.shared_parts)
    return [match.instances[0].relation for match in (*ranking.matches, *ranking.shared_parts)]


@pytest.mark.parametrize("picture", [mark(0), mark(1), scene(0, 400, 400)])
def test_a_copy_is_whole(picture):
    assert relations(picture, synthetic.wear(resized(picture[:, ::-1].copy(), 300), 0)) == ["whole"]
    assert relations(255 - picture, picture) == ["whole"]


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (mark(0), np.hstack([mark(0), mark(1)])),
        (mark(2), stamped(synthetic.text_page(9), mark(2), 40, 60, 200)[0]),
        (scene(1)[60:300, 100:360].copy(), scene(1)),
    ],
)
def test_one_picture_lies_in_the_other(small, large):
    assert relations(small, large) == ["query_in_image"]
    assert relations(large, small) == ["image_in_query"]


def test_a_mark_of_long_bars_is_whole_at_every_turn():
    bars = np.full((360, 360, 3), 255, np.uint8)
    for row, (left, right) in enumerate([(70, 290), (110, 250), (60, 210), (130, 300), (90, 270)]):
        bars[90 + 40 * row : 110 + 40 * row, left:right] = 0
    cv2.putText(bars, "R5", (225, 195), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (0, 0, 0), 5)
    for degrees in range(0, 180, 12):
        turn = cv2.getRotationMatrix2D((180, 180), degrees, 1)
        turned = cv2.warpAffine(bars, turn, (360, 360), borderValue=(255, 255, 255))
        assert relations(turned, bars) == ["whole"], degrees


@pytest.mark.parametrize("picture", [scene(0), scene(1), synthetic.text_page(1, 480, 640)])
def test_a_copy_with_a_stamp_in_its_middle_is_whole(picture):
    top, left = np.array(picture.shape[:2]) // 2 - 60
    assert relations(stamped(picture, mark(2), left, top, 120)[0], picture) == ["whole"]


def test_two_crops_of_one_photo_overlap():
    wide = scene(2, 640, 360)
    assert relations(wide[:, :420].copy(), wide[:, 200:].copy()) == ["overlap"]


@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_a_mark_beside_another_is_a_shared_part(stack):
    pairs = [(np.hstack([mark(n), mark(n + 1)]), stack([mark(n), mark(n + 3)])) for n in range(6)]
    found = [relations(*pair) for pair in pairs]
    # Two neighbours that stand on the same square badge agree in much of their contour too.
    assert all(found) and found.count(["part"]) >= 5


def test_a_woodcut_among_other_text_is_a_shared_part_with_its_own_outline():
    query, _ = stamped(synthetic.text_page(1), mark(2), 60, 500, 300)
    page, _ = stamped(synthetic.text_page(2), mark(2), 320, 100, 300)
    ranking = ask(query, [shapes_of(page), shapes_of(synthetic.text_page(3))])
    assert not ranking.matches
    [part] = ranking.shared_parts
    outline = part.instances[0].image_outline
    assert part.page == 0
    assert (outline >= [270, 50]).all() and (outline <= [670, 450]).all()


def test_the_words_of_running_text_are_neither():
    pages = [shapes_of(synthetic.text_page(number, 500, 500)) for number in range(4)]
    for number in range(4, 8):
        ranking = ask(synthetic.text_page(number, 500, 500), pages)
        assert not ranking.matches + ranking.shared_parts


def plain(corners):
    picture = np.full((300, 300, 3), 255, np.uint8)
    fill(picture, 150 + 120 * primitive(np.random.default_rng(2), corners), [0, 0, 0])
    return picture


@pytest.mark.parametrize("colour", [0, 255])
def test_a_frame_or_a_lone_circle_matches_nothing(colour):
    def framed(picture):
        return cv2.copyMakeBorder(picture, *[24] * 4, cv2.BORDER_CONSTANT, value=[colour] * 3)

    def with_a_disc(picture):
        return cv2.circle(picture, (200, 180), 90, [colour] * 3, -1, cv2.LINE_AA)

    pictures = [plain(4), plain(64), framed(scene(0)), with_a_disc(scene(1)), framed(255 - mark(0))]
    pages = [shapes_of(picture) for picture in pictures]
    for number in range(10, 16):
        ranking = ask(framed(with_a_disc(scene(number))), pages)
        assert not ranking.matches + ranking.shared_parts


@pytest.mark.parametrize("picture", [plain(64), np.full((40, 60), 255, np.uint8), mark(3)])
def test_the_same_file_comes_first_with_an_honest_nfa(picture):
    pages = [*stored_marks(), shapes_of(picture)]
    options = Options(same_pages=[len(pages) - 1])
    ranking = search(pages[-1], MemoryCorpus(pages), builtin_background(), options)
    [instance] = ranking.matches[0].instances
    assert (pages_of(ranking)[0], instance.relation) == (len(pages) - 1, "same_file")
    assert instance.homography == pytest.approx(np.eye(3))
    assert (instance.log10_nfa > -2) == is_too_plain(pages[-1]) == (picture is not mark(3))
