"""Artwork that reaches its file's edge gets a margin, so that its outline closes.

A photo gets none: its border is where the view ends, and no contour.
"""

import cv2
import numpy as np

MARGIN_SHARE = 1 / 32  # of the longer side
SAMPLES = 48  # along a side
COLOUR_STEP = 16
FLAT_COLOURS, FLAT_SHARE = 8, 0.88  # in artwork, so few colours cover so much
EVEN_SHARE = 0.58  # and so many pixels equal one nearby, as they do not in a dull or enlarged photo
ALL_ROUND_SHARE = 0.97  # of the border
SOLID_SHARE = 0.8  # of the area
PAPER = 255


def with_margin(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """The picture, and the width of the margin that it was given."""
    planes = np.atleast_3d(pixels)
    step = max(1, max(planes.shape) // SAMPLES)
    border = np.concatenate([planes[0], planes[-1], planes[:, 0], planes[:, -1]])
    codes = _codes(border)
    is_commonest = codes == np.bincount(codes).argmax()
    commonest = border[is_commonest.argmax()]
    if np.abs(border.astype(np.int16) - commonest).max() < 2 * COLOUR_STEP:
        return pixels, 0
    gap = min(max(1, step // 2), min(planes.shape[:2]) - 1)
    inside, beside = planes[:-gap:step, :-gap:step], planes[gap::step, gap::step]
    if (inside == beside).all(axis=2).mean() < EVEN_SHARE:
        return pixels, 0
    shares = np.bincount(_codes(inside).ravel(), minlength=codes.max() + 1) / inside[..., 0].size
    if np.sort(shares)[-FLAT_COLOURS:].sum() < FLAT_SHARE:
        return pixels, 0
    # Ink and ground differ only by convention. The ground is what goes all round, or else what
    # holds the four corners without filling nearly all. Any other figure stands on white.
    corners = _codes(planes[[0, 0, -1, -1], [0, -1, 0, -1]])
    holds_corners = (corners == codes[is_commonest][0]).all() and shares[corners[0]] < SOLID_SHARE
    is_ground = holds_corners or is_commonest.mean() >= ALL_ROUND_SHARE
    width = max(6, round(MARGIN_SHARE * max(planes.shape)))
    colour = commonest.tolist() if is_ground else [PAPER] * 3
    return cv2.copyMakeBorder(
        pixels, width, width, width, width, cv2.BORDER_CONSTANT, value=colour
    ), width


def _codes(colours: np.ndarray) -> np.ndarray:
    return (colours // COLOUR_STEP) @ COLOUR_STEP ** np.arange(colours.shape[-1])
