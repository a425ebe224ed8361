"""Marks in the finishes that firms give them, small ones, and labels round a bottle."""

import cv2
import numpy as np
import pytest

from app import synthetic
from app.matching.pose.contours import contours_of
from app.matching.pose.cylinder import rolled
from app.matching.pose.hypotheses import Hypothesis
from app.matching.pose.second_look import Correspondences
from app.synthetic.finishes import FINISHES
from tests.matching.sightings import (
    ask,
    carried,
    mark,
    pages_of,
    resized,
    scene,
    stamped,
    stored_marks,
)
from tests.shapes.drawn_lines import shapes_of

TRIED = range(6)


@pytest.mark.parametrize("finish", range(len(FINISHES)), ids=[one.__name__ for one in FINISHES])
def test_a_finish_finds_the_one_colour_mark_and_the_reverse(finish):
    wall = np.full((320, 320, 3), (90, 120, 150), np.uint8)
    pictures = [synthetic.photograph(mark(n), wall, 240, n, finish)[0] for n in TRIED]
    pages = [shapes_of(picture) for picture in pictures]
    assert sum(pages_of(ask(pictures[n], stored_marks()))[:1] == [n] for n in TRIED) >= 5
    assert sum(pages_of(ask(mark(n), pages))[:1] == [n] for n in TRIED) >= 5


def test_a_crisp_mark_of_forty_pixels_is_found_in_a_scene():
    scenes = [stamped(scene(n), mark(n), 200, 150, 46)[0] for n in TRIED]  # with its margin
    assert sum(pages_of(ask(scenes[n], stored_marks())) == [n] for n in TRIED) >= 5


def label(*numbers):
    return np.vstack([np.hstack([resized(mark(n), 150) for n in row]) for row in numbers])


def test_a_label_round_a_bottle_comes_before_its_brewerys_others():
    labels = [label([0, 1, 2, 3, 4], [5, 6, own, 8, 9]) for own in (7, 10, 11)]
    pages = [shapes_of(one) for one in labels]
    for page, flat in enumerate(labels):
        bottle = synthetic.wear(synthetic.on_a_bottle(flat, 4.2), page)
        ranking = ask(bottle, pages)
        assert pages_of(ranking)[0] == page
        middle = carried(
            [np.array(bottle.shape[1::-1]) / 2], ranking.matches[0].instances[0].homography
        )
        assert np.linalg.norm(middle - [375, 150]) < 15


def test_rolling_puts_frames_where_the_bottle_shows_them_and_hides_its_back():
    page = contours_of(shapes_of(label([0, 1, 2, 3, 4])))
    radius = page.size[0] / 5.0

    def seen_at(xy):
        angles = (xy[:, 0] - 375) / radius
        return np.column_stack([radius * np.sin(angles), xy[:, 1] + 20 * np.cos(angles)]), angles

    seen, angles = seen_at(page.frames[:, :2])
    is_front = np.abs(angles) < 1
    pairs = Correspondences(seen[is_front], page.frames[is_front, :2], 4.0)
    flat = np.vstack(
        [cv2.estimateAffine2D(pairs.kept, pairs.seen.astype(np.float32))[0], [0, 0, 1]]
    )
    bottle, hypothesis = rolled(page, Hypothesis(None, flat, (0, 0), 1, 1, 1, 0), pairs)
    assert (
        np.abs(carried(bottle.frames[is_front, :2], hypothesis.pose) - seen[is_front]).max() < 0.1
    )
    assert (bottle.frames[np.abs(angles) > 1.5, 0] < 0).all()
