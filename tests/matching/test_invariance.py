"""What must not matter to a match. Each change is tried on several marks, and one may be missed."""

import cv2
import numpy as np
import pytest

from app import synthetic
from tests.matching.sightings import (
    MARKS,
    SIDE,
    ask,
    carried,
    error_px,
    mark,
    pages_of,
    placement,
    resized,
    scene,
    stored_marks,
)
from tests.shapes.drawn_lines import shapes_of

TRIED = range(6)
IN_PLACE_PX = 0.015 * SIDE
SAME = np.eye(3)
MIRROR = np.array([[-1.0, 0, SIDE - 1], [0, 1, 0], [0, 0, 1]])
CORNERS = np.float32([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]])


def warped(picture, pose, side=560):
    return cv2.warpPerspective(picture, pose, (side, side), borderValue=(255, 255, 255)), pose


def turned(picture, degrees):
    pose = np.vstack([cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1), [0, 0, 1]])
    return warped(picture, placement(1, 88, 88) @ pose)


def recoloured(picture, ink, ground):
    share = picture / 255
    return np.rint(share * ground + (1 - share) * ink).astype(np.uint8), SAME


def in_perspective(picture):
    seen = np.float32([[70, 40], [440, 110], [420, 390], [50, 470]])
    return warped(picture, cv2.getPerspectiveTransform(CORNERS, seen))


def partly_hidden(picture):
    return cv2.rectangle(picture.copy(), (0, 0), (150, 170), (128, 128, 128), -1), SAME


CHANGES = {
    "quarter turn": lambda picture: turned(picture, 90),
    "any turn": lambda picture: turned(picture, 217),
    "a third of the size": lambda picture: (resized(picture, 128), placement(128 / SIDE)),
    "three times the size": lambda picture: (resized(picture, 3 * SIDE), placement(3)),
    "48-pixel icon": lambda picture: (resized(picture, 48), placement(48 / SIDE)),
    "blue on yellow": lambda picture: recoloured(picture, (20, 40, 160), (250, 220, 60)),
    "red on green of one brightness": lambda picture: recoloured(picture, (255, 0, 0), (0, 130, 0)),
    "faded to a dozen greys": lambda picture: recoloured(picture, 200, 211),
    "one channel": lambda picture: (picture[..., 0].copy(), SAME),
    "inverted": lambda picture: (255 - picture, SAME),
    "mirrored": lambda picture: (picture[:, ::-1].copy(), MIRROR),
    "perspective": in_perspective,
    "partly hidden": partly_hidden,
    "worn": lambda picture: (synthetic.wear(picture, 1), SAME),
}


def is_symmetric(number):
    """Such a mark has several right poses, and may be its own mirror image."""
    picture = mark(number)
    poses = [MIRROR] + [
        np.vstack([cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), 360 / order, 1), [0, 0, 1]])
        for order in (2, 3, 5)
    ]
    ink = np.sum(255 - picture)
    return any(cv2.absdiff(warped(picture, p, SIDE)[0], picture).sum() < 0.4 * ink for p in poses)


@pytest.fixture(scope="module")
def lopsided():
    numbers = [number for number in range(MARKS) if not is_symmetric(number)][: len(TRIED)]
    assert len(numbers) == len(TRIED)
    return numbers


def found(ranking, page):
    return ranking.matches[0].instances[0] if pages_of(ranking)[:1] == [page] else None


def count_in_place(numbers, see):
    """`see` gives a picture of a stored mark, and the pose from the mark to that picture."""
    count = 0
    for number in numbers:
        picture, pose = see(number)
        instance = found(ask(picture, stored_marks()), number)
        count += bool(instance and error_px(instance, np.linalg.inv(pose)) < IN_PLACE_PX)
    return count


@pytest.mark.parametrize("change", CHANGES)
def test_changed_query_finds_its_mark_in_place(lopsided, change):
    count = count_in_place(lopsided, lambda number: CHANGES[change](mark(number)))
    assert count >= len(lopsided) - 1


@pytest.mark.parametrize(
    "change", ["48-pixel icon", "red on green of one brightness", "faded to a dozen greys"]
)
def test_changed_stored_mark_is_found(change):
    pages = [shapes_of(CHANGES[change](mark(number))[0]) for number in TRIED]
    assert sum(bool(found(ask(mark(n), pages), n)) for n in TRIED) >= len(TRIED) - 1


@pytest.mark.parametrize(("slant_degrees", "misses"), [(0, 1), (50, 2)])
def test_turn_size_colour_and_wear_together(lopsided, slant_degrees, misses):
    slant = np.radians(slant_degrees)
    count = count_in_place(lopsided, lambda n: synthetic.disguise(mark(n), n, slant))
    assert count >= len(lopsided) - misses


def test_scene_finds_the_mark_painted_in_it(lopsided):
    count = count_in_place(lopsided, lambda n: synthetic.paste(mark(n), scene(n), n))
    assert count >= len(lopsided) - 2


def test_mark_finds_the_scene_it_is_painted_in(lopsided):
    scenes, poses = zip(*(synthetic.paste(mark(n), scene(n), n) for n in lopsided), strict=True)
    pages = [shapes_of(picture) for picture in scenes]
    instances = [found(ask(mark(number), pages), page) for page, number in enumerate(lopsided)]
    errors = [error_px(one, pose) for one, pose in zip(instances, poses, strict=True) if one]
    assert np.sum(np.array(errors) < 3) >= len(lopsided) - 2


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("mirrored", [False, True])
def test_match_says_whether_it_is_mirrored_or_inverted(lopsided, mirrored, inverted):
    flags = []
    for number in lopsided[:4]:
        picture = turned(mark(number)[:, :: -1 if mirrored else 1].copy(), 30)[0]
        instance = found(ask(255 - picture if inverted else picture, stored_marks()), number)
        flags += [(instance.mirrored, instance.inverted)] if instance else []
    assert set(flags) == {(mirrored, inverted)}


def test_mirror_images_can_be_refused(lopsided):
    instances = []
    for number in lopsided:
        assert pages_of(ask(mark(number), stored_marks(), mirror=False))[0] == number
        ranking = ask(mark(number)[:, ::-1].copy(), stored_marks(), mirror=False)
        instances += [match.instances[0] for match in ranking.matches]
    assert len(instances) <= 1  # an outline that is nearly symmetric still fits unmirrored
    assert not any(instance.mirrored for instance in instances)


def test_exact_copy_has_a_finite_nfa_and_its_curves_coincide():
    instance = found(ask(mark(0), stored_marks()), 0)
    assert -np.inf < instance.log10_nfa < -12
    assert instance.relation == "whole"
    np.testing.assert_allclose(
        carried(instance.query_outline, instance.homography), instance.image_outline, atol=0.01
    )
    element = instance.elements[0]
    assert np.abs(element.query_curve.mean(axis=0) - element.image_curve.mean(axis=0)).max() < 2
