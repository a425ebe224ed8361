import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from app import synthetic
from app.imaging.pictures import View
from app.matching.differences.impressions import impression, likeness
from app.matching.differences.overlay import corners
from app.matching.grouping.figures import find_figures
from app.matching.grouping.reuses import MIN_LIKENESS
from app.synthetic.marks import font
from app.synthetic.prints import PAGE_SIZE, printed_page, woodcut


def boxes(page, kind="picture"):
    found = [
        figure.box * np.tile(PAGE_SIZE, 2) for figure in find_figures(page) if figure.kind == kind
    ]
    return sorted([left, top, right - left, bottom - top] for left, top, right, bottom in found)


def with_lines(page, *lines):
    picture = Image.fromarray(page)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 900, 330), tuple(page[5, 5]))
    for text, y, size in lines:
        draw.text((450, y), text, (40, 40, 40), font(size), "mm")
    return np.asarray(picture)


def test_blocks_side_by_side_are_two_figures_even_on_one_ground_line():
    page, truth = printed_page(1, [woodcut(1), woodcut(2)])
    assert np.array(boxes(page)) == pytest.approx(np.array(truth), abs=30)
    ground = min(y + height for _, y, _, height in truth) - 15
    assert len(boxes(cv2.line(page, (250, ground), (650, ground), (40, 40, 40), 4))) == 2


def test_text_headings_holes_and_the_scanner_are_no_figures():
    page = with_lines(printed_page(2)[0], ("NEW RELATION", 270, 84)).copy()
    cv2.circle(page, (120, 100), 35, (0, 0, 0), -1)
    page[:, -30:] = page[:25] = 20
    assert find_figures(page) == []


def test_lines_that_stand_apart_at_the_head_are_a_letterhead():
    page = with_lines(
        printed_page(3)[0], ("Harbour & Quay, Shipping Agents", 70, 34), ("12 Dock Road", 110, 22)
    )
    [(_, y, width, height)] = boxes(page, "letterhead")
    assert 45 < y < 65 and 115 < y + height < 130 and width > 450


def test_a_photo_is_one_figure():
    assert [figure.kind for figure in find_figures(synthetic.scene(1))] == ["page"]


def test_the_hatching_tells_one_block_from_a_copy_cut_anew():
    def view(block, pressure):
        ink = cv2.GaussianBlur(block, (0, 0), 0.9) > pressure
        return View(np.where(ink, 50, 220).astype(np.uint8), (0, 0, *block.shape))

    first = view(woodcut(1), 0.4)
    others = [view(block, 0.6) for block in (woodcut(1), woodcut(1, cutter=1), woodcut(2))]
    pose = np.eye(3), corners(first.window)
    assert [impression(first, other, *pose) for other in others[:2]] == ["same_block", "recut"]
    assert [likeness(first, other, *pose) > MIN_LIKENESS for other in others] == [True, True, False]
