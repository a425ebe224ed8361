"""How alike two places are, and whether two impressions come from one block."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from app.imaging.pictures import View
from app.matching.differences.overlay import Overlay, inside_of, lay, unbent
from app.matching.differences.planes import blurred, grey, rms

Impression = Literal["same_block", "recut"]

GLANCE_SIDE_PX, SIDE_PX = 96, 720
DESIGN_BAND_PX, CUTS_BAND_PX = (1.0, 6.0), (1.0, 2.5)
MIN_SIDE_PX = 200  # below this the single cuts cannot be seen
MIN_CUTS_LEVELS = 3.0
SAME_CUTS, OTHER_CUTS = 0.5, 0.25


class Fit(NamedTuple):
    cuts: float  # the correlation of the finest lines
    contrast: float  # of those lines, in the fainter impression


def likeness(a: View, b: View, homography: np.ndarray, outline: np.ndarray) -> float:
    """The correlation of their broad designs within the outline on `a`, in either polarity."""
    overlay = lay(a, b, homography, outline.mean(axis=0), GLANCE_SIDE_PX)
    if overlay is None:
        return 0.0
    inside = inside_of(overlay, outline) & overlay.reach
    return abs(_correlation(overlay, inside, DESIGN_BAND_PX).cuts)


def impression(a: View, b: View, homography: np.ndarray, outline: np.ndarray) -> Impression | None:
    """A copyist follows the design, but not the single cuts of the hatching."""
    overlay = lay(a, b, homography, outline.mean(axis=0), SIDE_PX)
    if overlay is None or max(overlay.reach.shape) < MIN_SIDE_PX:
        return None
    inside = inside_of(overlay, outline) & overlay.reach
    cuts, contrast = _correlation(unbent(overlay, inside), inside, CUTS_BAND_PX)
    if cuts >= SAME_CUTS:
        return "same_block"
    return "recut" if cuts <= OTHER_CUTS and contrast >= MIN_CUTS_LEVELS else None


def _correlation(overlay: Overlay, inside: np.ndarray, band_px: tuple[float, float]) -> Fit:
    if cv2.countNonZero(inside) == 0:
        return Fit(0, 0)
    a, b = (
        (blurred(plane, band_px[0]) - blurred(plane, band_px[1]))[inside > 0]
        for plane in map(grey, overlay[:2])
    )
    return Fit(float(np.mean(a * b)) / (rms(a) * rms(b) + 1e-6), min(rms(a), rms(b)))
