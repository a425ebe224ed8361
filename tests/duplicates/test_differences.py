import cv2
import numpy as np
import pytest
from PIL import ImageOps

from app.imaging.pictures import View, frame_to_page
from app.matching.differences.regions import differences
from tests.duplicates.guises import form, jpeg, mark, opened, photo, pixels, written, zoomed


def view(picture):
    picture = pixels(picture)
    return View(picture, (0, 0, picture.shape[1], picture.shape[0]))


def between(a, b, homography=None):
    a, b = view(a), view(b)
    return differences(
        a, b, frame_to_page(b.window, a.window[2:]) if homography is None else homography
    )


def changed_box(a, b):
    return cv2.boundingRect(np.uint8(cv2.absdiff(pixels(a), pixels(b)).max(axis=2) > 64))


def assert_marks(regions, box, within_px=12):
    [(x, y, width, height)] = regions
    left, top, across, down = box
    assert (x, y, x + width, y + height) == pytest.approx(
        (left, top, left + across, top + down), abs=within_px
    )


def impression(block, seed, ink_px):
    """Printed with more or less ink, on tinted paper that has stretched unevenly."""
    rng = np.random.default_rng(seed)
    grid = np.dstack(np.meshgrid(*map(np.arange, block.shape[::-1]))).astype(np.float32)
    stretch = cv2.resize(rng.normal(0, 1.5, (3, 3, 2)), block.shape[::-1], None, 0, 0, 2)
    bent = cv2.remap(block, grid + np.float32(stretch), None, 1, None, cv2.BORDER_REPLICATE)
    inked = cv2.GaussianBlur(bent, (0, 0), 1.5) < 128 + 55 * ink_px
    grey = cv2.GaussianBlur(np.where(inked, 40.0, 200 + 10 * seed), (0, 0), 0.8)
    return np.uint8((grey + rng.normal(0, 5, grey.shape)).clip(0, 255))


@pytest.mark.parametrize("picture", [photo, mark, form])
def test_compression_size_and_tone_are_no_differences(picture):
    original = picture()
    copies = [
        opened(jpeg(original, 25)),
        opened(jpeg(zoomed(original, 0.5), 70)),
        original.point(lambda level: 255 * (level / 255) ** 0.7),
        ImageOps.invert(original),
        ImageOps.colorize(original.convert("L"), "navy", "khaki"),
    ]
    assert [between(copy, original) for copy in copies] == [[]] * len(copies)


def test_a_changed_digit_is_marked_and_nothing_else():
    one, other = form(350), form(850)
    assert_marks(between(opened(jpeg(one, 70)), opened(jpeg(other, 70))), changed_box(one, other))


def test_a_missing_sign_is_marked_under_a_turn_and_a_rough_pose():
    signed = written(mark(), "TM", (335, 10), 20)
    pose = np.eye(3)
    pose[:2] = cv2.getRotationMatrix2D((192, 192), 30, 1.2) + np.array([[0, 0, 150], [0, 0, 150]])
    turned = cv2.warpPerspective(pixels(mark()), pose, (700, 700), borderValue=(255,) * 3)
    pose[:2, 2] += 1.5
    assert_marks(between(signed, turned, pose), changed_box(signed, mark()))


def test_a_crack_is_marked_and_the_inking_is_not():
    block = pixels(zoomed(mark(), 2).convert("L"))
    depth = cv2.distanceTransform(np.uint8(block < 128), cv2.DIST_L2, 3)
    x, y = cv2.minMaxLoc(depth)[3]
    cracked = cv2.line(block.copy(), (x - 20, y - 12), (x + 20, y + 12), 255, 5)
    assert between(impression(block, 1, 1), impression(block, 2, -1)) == []
    found = between(impression(block, 1, 1), impression(cracked, 2, -1))
    assert_marks(found, (x - 22, y - 14, 44, 28))


def test_a_crack_through_hatching_is_marked():
    y, x = np.mgrid[:400, :400]
    block = np.where((x + y // 4) % 10 < 6, 0, 255).astype(np.uint8)
    block[:40] = block[:, :40] = block[190:220] = 255
    cracked = cv2.line(block.copy(), (100, 280), (300, 330), 255, 7)
    found = between(impression(block, 1, 0.4), impression(cracked, 2, -0.4))
    assert_marks(found, (97, 277, 206, 56))


def test_pictures_that_do_not_overlap_have_nothing_to_differ_in():
    assert between(mark(), mark(3), np.array([[1, 0, 5000], [0, 1, 0], [0, 0, 1.0]])) == []
