"""How alike two places are, and whether two impressions come from one block."""

from typing import Literal

import numpy as np

from app.imaging.pictures import View
from app.matching.differences.overlay import Overlay, inside_of, lay, unbent
from app.matching.differences.planes import blurred, grey, rms, scaled

Impression = Literal["same_block", "recut"]

GLANCE_SIDE_PX, SIDE_PX = 96, 720
DESIGN_BAND_PX, CUTS_BAND_PX = (1.0, 6.0), (0.8, 2.5)
MIN_SIDE_PX = 200  # below this the single cuts cannot be seen
PATCH_PX = 24
MIN_CUT_LEVELS, MIN_PATCHES = 2.5, 40
HATCHED_PATCHES = 100  # a mark of a few strokes differs as much by a coarse scan as by a new cut
ALIKE_CUTS = 0.5
SAME_BLOCK, RECUT = 0.6, 0.3  # shares of the patches in which the cuts are alike


def likeness(a: View, b: View, homography: np.ndarray, outline: np.ndarray) -> float:
    """The correlation of their broad designs within the outline on `a`, in either polarity."""
    shorter, longer = np.sort(np.ptp(outline, axis=0) + 1)
    side_px = round(GLANCE_SIDE_PX * (longer / shorter) ** 0.5)
    overlay = lay(a, b, homography, outline.mean(axis=0), side_px)
    if overlay is None or not (inside := (inside_of(overlay, outline) & overlay.reach) > 0).any():
        return 0.0
    one, other = (band[inside] for band in _bands(overlay, DESIGN_BAND_PX))
    return abs(float(np.mean(one * other))) / (rms(one) * rms(other) + 1e-6)


def impression(a: View, b: View, homography: np.ndarray, outline: np.ndarray) -> Impression | None:
    """A copyist follows the design, but not the single cuts of the hatching.

    Only patches where both show cuts count, since wear and weak inking take cuts away.
    """
    overlay = lay(a, b, homography, outline.mean(axis=0), SIDE_PX)
    if overlay is None or max(overlay.reach.shape) < MIN_SIDE_PX:
        return None
    inside = inside_of(overlay, outline) & overlay.reach
    one, other = _bands(unbent(overlay, inside), CUTS_BAND_PX)
    product, own, its, within = (
        scaled(plane, 1 / PATCH_PX)
        for plane in (one * other, one * one, other * other, inside.astype(np.float32))
    )
    shown = (np.minimum(own, its) > MIN_CUT_LEVELS**2) & (within > 0.5)
    if shown.sum() < MIN_PATCHES:
        return None
    alike = np.mean(np.abs(product[shown]) > ALIKE_CUTS * np.sqrt(own * its)[shown])
    if alike >= SAME_BLOCK:
        return "same_block"
    return "recut" if alike <= RECUT and shown.sum() >= HATCHED_PATCHES else None


def _bands(overlay: Overlay, band_px: tuple[float, float]) -> list[np.ndarray]:
    planes = grey(overlay.a), grey(overlay.b)
    return [blurred(plane, band_px[0]) - blurred(plane, band_px[1]) for plane in planes]
