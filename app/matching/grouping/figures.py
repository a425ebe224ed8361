"""Where the figures are on a printed page: the blots of ink that are no type.

A page that is not ink on paper, such as a photo, is one figure as a whole.
"""

from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np

from app.matching.differences.planes import disc, grey, resized, scaled, size_of, square

SIDE_PX = 1100  # of the picture that figures are looked for in
PAPER_SIDE_PX, PAPER_REACH = 96, 1 / 7  # a solid black may span this share of the page
INK_SHARE = 0.2  # darker than the paper by this. What shows through the leaf is fainter
BLANK_SHARE, MIN_PAPER_LEVEL = 0.1, 100
SOME_BLANK, MOSTLY_BLANK = 0.2, 0.6  # shares of the page
SOME_TYPE, MUCH_TYPE = 25, 150  # glyphs
MIN_GLYPH_PX, USUAL_GLYPH_PX = 4, 9
# In the heights of the page's usual glyph.
FIGURE_SIDES = 2.5, 3.0
BAND_SIDES = np.array([9.0, 1.4])  # a row of ornaments, or a name in joined script
BLOCK_HEIGHT = 9  # lower blots that touch, or nearly do, are strokes of one name or ornament
INITIAL_SIDE, AMID_TYPE = 3.6, 6  # a smaller blot, with so many glyphs round it, is of the text
HEAD_GAP, HEAD_HEIGHT, HEAD_WIDTH = 2.5, 11, 16
HEAD_GLYPHS = 20  # fewer are a heading
HEAD_WITHIN = 0.17  # of the page's height
ILLUSTRATION_SHARE = 0.03  # of the page. Above one stands a title, not a letterhead
MIN_FILL = 0.12  # of its box. Rules and frames fill less
MAX_TYPE_SHARE = 0.4  # of its ink
NECK_INK, NECK_DEPTH, BODY_WIDTH = 0.12, 0.25, 0.25  # shares of a blot's height
MIN_DETAIL = 1.7
MAX_FIGURES = 40

Kind = Literal["picture", "letterhead", "page"]


class Figure(NamedTuple):
    kind: Kind
    outline: np.ndarray  # (n, 2), convex, as shares of the page's sides

    @property
    def box(self) -> np.ndarray:
        """Left, top, right, bottom."""
        return np.concatenate([self.outline.min(axis=0), self.outline.max(axis=0)])


class _Blots(NamedTuple):
    labels: np.ndarray  # 0 is the paper, and blot i is i + 1
    boxes: np.ndarray  # left, top, right, bottom
    areas: np.ndarray

    @property
    def sides(self) -> np.ndarray:
        return self.boxes[:, 2:] - self.boxes[:, :2]


def find_figures(pixels: np.ndarray) -> list[Figure]:
    plane = grey(scaled(pixels, SIDE_PX / max(pixels.shape[:2])))
    paper = _paper(plane)
    darkness = 1 - plane / np.maximum(paper, 1).astype(np.float32)
    blank = np.mean((np.abs(darkness) < BLANK_SHARE) & (paper > MIN_PAPER_LEVEL))
    whole = [Figure("page", np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]))]
    if blank < SOME_BLANK:
        return whole
    ink = (darkness > INK_SHARE).astype(np.uint8)
    glyphs = _blots(ink)
    glyph_px = _glyph_height(glyphs)
    is_type = _is_type(glyphs, glyph_px)
    if is_type.sum() < SOME_TYPE:
        return whole
    # A faint or dithered impression falls into crumbs, which lie closer than lines of type do.
    blots = _blots(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, disc(2)))
    is_free = ~_is_margin(blots, size_of(plane))
    seeds = np.flatnonzero(is_free & _is_picture(blots, glyphs, is_type, glyph_px))
    parts = [
        part
        for some in _gathered(blots, seeds, is_free, glyph_px)[:MAX_FIGURES]
        for part in _split(blots, some, glyph_px)
    ]
    found = [
        _figure("picture", points, size_of(plane)) for points in parts if _has_detail(points, ink)
    ]
    may_be_photo = blank < MOSTLY_BLANK and is_type.sum() < MUCH_TYPE
    return (
        found + _letterheads(blots, is_free, found, glyphs, glyph_px) + whole * bool(may_be_photo)
    )


def _paper(plane: np.ndarray) -> np.ndarray:
    """Its tone under the ink, which follows stains and shadows."""
    small = scaled(cv2.dilate(cv2.blur(plane, (3, 3)), square(1)), PAPER_SIDE_PX / max(plane.shape))
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, square(int(PAPER_SIDE_PX * PAPER_REACH)))
    return resized(cv2.blur(closed, (3, 3)), size_of(plane))


def _blots(ink: np.ndarray) -> _Blots:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    corner, sides = stats[1:, :2], stats[1:, 2:4]
    return _Blots(labels, np.hstack([corner, corner + sides]), stats[1:, 4])


def _glyph_height(glyphs: _Blots) -> float:
    heights = glyphs.sides[:, 1]
    usual = heights[(heights >= MIN_GLYPH_PX) & (heights < SIDE_PX / 20)]
    if not len(usual):
        return USUAL_GLYPH_PX
    return max(float(np.quantile(usual, 0.6, weights=usual, method="inverted_cdf")), USUAL_GLYPH_PX)


def _is_margin(blots: _Blots, size: tuple[int, int]) -> np.ndarray:
    """The scanner's lid, the gutter and the edges of other leaves reach the picture's own edge."""
    gaps = np.hstack([blots.boxes[:, :2], size - blots.boxes[:, 2:]])
    return gaps.min(axis=1) < 0.012 * SIDE_PX


def _is_picture(blots: _Blots, glyphs: _Blots, is_type: np.ndarray, glyph_px: float) -> np.ndarray:
    """Too large for the text, and no rule, heading, or clot of words that have run together."""

    def ink_of(chosen: np.ndarray) -> np.ndarray:
        labels = blots.labels[np.append(False, chosen)[glyphs.labels]]
        return np.bincount(labels, minlength=len(blots.areas) + 1)[1:]

    sides = np.sort(blots.sides, axis=1) / glyph_px
    is_large = (sides >= FIGURE_SIDES).all(axis=1) | (blots.sides >= glyph_px * BAND_SIDES).all(
        axis=1
    )
    # A small emblem heads a page. Further down, a blot of that size is a short word in capitals.
    is_head = blots.boxes[:, 1] < HEAD_WITHIN * len(blots.labels)
    is_large &= is_head | (sides[:, 0] >= INITIAL_SIDE) | (sides[:, 1] >= BAND_SIDES[0])
    is_large &= blots.areas >= MIN_FILL * blots.sides.prod(axis=1)
    is_large &= ink_of(is_type) < MAX_TYPE_SHARE * ink_of(np.ones_like(is_type))
    type_boxes = glyphs.boxes[is_type]
    for blot in np.flatnonzero(is_large & (sides[:, 0] < INITIAL_SIDE)):
        near = blots.boxes[blot] + glyph_px * np.array([-2, -2, 2, 2])
        crowd = ((type_boxes[:, :2] < near[2:]) & (type_boxes[:, 2:] > near[:2])).all(axis=1).sum()
        is_large[blot] = crowd < AMID_TYPE
    return is_large


def _is_type(glyphs: _Blots, glyph_px: float) -> np.ndarray:
    """Glyphs stand in rows: beside each are others of about its height, on one line."""
    widths, heights = glyphs.sides.T
    is_type = np.zeros(len(heights), bool)
    rows = np.flatnonzero((heights >= 0.5 * glyph_px) & (heights < SIDE_PX / 10))
    rows = rows[np.argsort(glyphs.boxes[rows, 3], kind="stable")]
    left, _, right, bottom = glyphs.boxes[rows].T
    tall, wide = heights[rows], widths[rows]
    starts, ends = (np.searchsorted(bottom, bottom + way * (0.3 * tall + 1)) for way in (-1, 1))
    for at, near in enumerate(map(slice, starts, ends, strict=True)):
        gaps = np.maximum(left[near] - right[at], left[at] - right[near])
        is_like = (tall[near] > 0.55 * tall[at]) & (tall[near] < 1.8 * tall[at])
        gaps = gaps[is_like & (gaps > -0.3 * wide[at])]
        is_type[rows[at]] = (gaps < 0.7 * tall[at]).any() and (gaps < 3 * tall[at]).sum() >= 2
    return is_type


def _gathered(
    blots: _Blots, seeds: np.ndarray, is_free: np.ndarray, glyph_px: float
) -> list[np.ndarray]:
    """Each seed with the blots that lie mostly in its box. Blocks side by side stay apart."""
    is_left, found = is_free.copy(), []
    areas, heights = blots.sides.prod(axis=1), blots.sides[:, 1] / glyph_px
    is_stroke = (heights >= FIGURE_SIDES[0]) & (heights < BLOCK_HEIGHT)
    for seed in seeds[np.argsort(-areas[seeds], kind="stable")]:
        if not is_left[seed]:
            continue
        parts, box = np.array([seed]), blots.boxes[seed]
        for _ in range(3):
            shared = np.minimum(blots.boxes[:, 2:], box[2:]) - np.maximum(
                blots.boxes[:, :2], box[:2]
            )
            is_within = shared.clip(0).prod(axis=1) > 0.5 * areas
            is_beside = (shared[:, 0] > -glyph_px) & (shared[:, 1] > 0.5 * blots.sides[:, 1])
            is_joined = is_beside & is_stroke & is_stroke[seed]
            parts = np.flatnonzero(is_left & (is_within & (areas <= areas[seed]) | is_joined))
            box = np.concatenate([blots.boxes[parts, :2].min(0), blots.boxes[parts, 2:].max(0)])
        is_left[parts] = False
        found.append(parts)
    return found


def _points(blots: _Blots, parts: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = blots.boxes[parts, :2].min(0), blots.boxes[parts, 2:].max(0)
    rows, columns = np.nonzero(np.isin(blots.labels[top:bottom, left:right], parts + 1))
    return np.column_stack([columns + left, rows + top]).astype(np.int32)


def _split(blots: _Blots, parts: np.ndarray, glyph_px: float) -> list[np.ndarray]:
    """The pixels of each block, where blocks side by side touch by a hand or along the ground."""
    points = _points(blots, parts)
    x, y = (points - points.min(axis=0)).T
    height, width = y.max() + 1, x.max() + 1
    if height < BLOCK_HEIGHT * glyph_px:
        return [points]
    # Measured from the top, so that a scene is held together by its frame or its sky.
    tops = np.full(width, height)
    np.minimum.at(tops, x, y)
    is_neck = (np.bincount(x) < NECK_INK * height) & (tops > NECK_DEPTH * height)
    runs = np.split(np.arange(width), np.flatnonzero(np.diff(is_neck)) + 1)
    bodies = [run for run in runs if not is_neck[run[0]] and len(run) > BODY_WIDTH * height]
    bodies = [run for run in bodies if tops[run].min() < NECK_DEPTH * height]
    cuts = [(one[-1] + other[0]) // 2 for one, other in pairwise(bodies)]
    sides = np.searchsorted(cuts, x)
    return [points[sides == side] for side in range(len(cuts) + 1)]


def _has_detail(points: np.ndarray, ink: np.ndarray) -> bool:
    """A stain or a punched hole has little more edge than its outline."""
    left, top, width, height = cv2.boundingRect(points)
    edges = cv2.findContours(
        ink[top : top + height, left : left + width], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    length = sum(cv2.arcLength(edge, True) for edge in edges)
    return length >= MIN_DETAIL * cv2.arcLength(cv2.convexHull(points), True)


def _figure(kind: Kind, points: np.ndarray, size: tuple[int, int]) -> Figure:
    return Figure(kind, (cv2.convexHull(points).reshape(-1, 2) + 0.5) / size)


def _letterheads(
    blots: _Blots, is_free: np.ndarray, pictures: list[Figure], glyphs: _Blots, glyph_px: float
) -> list[Figure]:
    """A few long lines of type that stand apart at the head of a page."""
    if any(
        np.ptp(figure.outline, axis=0).prod() > ILLUSTRATION_SHARE
        for figure in pictures
        if figure.box[1] < 2 * HEAD_WITHIN
    ):
        return []
    is_glyph = is_free & (blots.sides[:, 1] >= MIN_GLYPH_PX)
    ink = np.append(False, is_glyph)[blots.labels].astype(np.uint8)
    reach = np.ones((round(HEAD_GAP * glyph_px) | 1, round(4 * glyph_px) | 1), np.uint8)
    blocks = _blots(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, reach))
    is_long = blocks.sides[:, 0] >= HEAD_WIDTH * glyph_px
    if not is_long.any():
        return []
    first = np.flatnonzero(is_long)[blocks.boxes[is_long, 1].argmin()]
    head = _figure("letterhead", _points(blocks, np.array([first])), size_of(ink))
    is_short = blocks.sides[first, 1] <= HEAD_HEIGHT * glyph_px
    box, letters = blocks.boxes[first], glyphs.boxes[glyphs.sides[:, 1] >= MIN_GLYPH_PX]
    count = ((letters[:, :2] >= box[:2]) & (letters[:, 2:] <= box[2:])).all(axis=1).sum()
    return [head] if is_short and count >= HEAD_GLYPHS and head.box[1] < HEAD_WITHIN else []
