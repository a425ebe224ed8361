"""Whether one picture was made from another, and what was done to it."""

from typing import Literal, get_args

import cv2
import numpy as np

from app.imaging.pictures import View
from app.matching.differences.overlay import (
    Overlay,
    carried,
    corners,
    jacobian,
    lay,
    unbent,
)
from app.matching.differences.planes import blurred, grey, local_range, luma_and_chroma, sample
from app.matching.differences.regions import regions_of

Change = Literal[
    "colour", "inverted", "mirrored", "turned", "cropped", "stretched", "content", "pages"
]

GLANCE_SIDE_PX, SIDE_PX = 384, 1600
PATCH_PX = 13
BUSY_VARIANCE = 6.0**2
ALIKE_CORRELATION = 0.8
MIN_AGREEMENT = 0.6  # of the patches that show anything
# The shares of the two pictures that must overlap. Less is a picture used within another.
MIN_SHARED = 0.6, 0.15
MAX_PERSPECTIVE = 0.02  # of the side. More is another photograph of the same thing
TURNED_RADIANS, CROPPED_SHARE, STRETCHED_SHARE = 0.006, 0.985, 0.015
COLOUR_LEVELS, EDGE_SHARE = 5, 0.08  # a JPEG bleeds colour across an edge


def agreement(a: View, b: View, homography: np.ndarray) -> float:
    """The share of their overlap that shows the same, in any colours. 0 if it is no variant."""
    shared, at = _shared(a, b, homography)
    if max(shared) < MIN_SHARED[0] or min(shared) < MIN_SHARED[1]:
        return 0.0
    overlay = lay(a, b, homography, at, GLANCE_SIDE_PX)
    if overlay is None:
        return 0.0
    correlation, busy = _correlation(overlay)
    share = float(np.mean(np.abs(correlation[busy]) > ALIKE_CORRELATION)) if busy.any() else 0.0
    return share if share >= MIN_AGREEMENT else 0.0


def without_perspective(homography: np.ndarray, outline: np.ndarray) -> np.ndarray | None:
    """The affine map that does the same within the outline, if there is one."""
    points = np.vstack([outline, outline.mean(axis=0)])
    wanted, design = carried(points, homography), np.column_stack([points, np.ones(len(points))])
    affine = np.linalg.lstsq(design, wanted)[0]
    if np.abs(design @ affine - wanted).max() > MAX_PERSPECTIVE * np.ptp(wanted, axis=0).max():
        return None
    return np.vstack([affine.T, (0, 0, 1)])


def changes(a: View, b: View, homography: np.ndarray) -> list[Change]:
    """For a pair with some `agreement`. Empty if nothing can be named."""
    shared, at = _shared(a, b, homography)
    linear = jacobian(homography, at)
    is_mirrored = np.linalg.det(linear) < 0
    (xx, xy), (yx, yy) = linear * (-1 if is_mirrored else 1, 1)
    angle = abs(np.arctan2(yx - xy, xx + yy))
    longer, shorter = np.linalg.svd(linear, compute_uv=False)
    found: dict[Change, object] = {
        "mirrored": is_mirrored,
        # Upside down in a mirror is a mirror image too.
        "turned": min(angle, np.pi - angle if is_mirrored else np.pi) > TURNED_RADIANS,
        "cropped": min(shared) < CROPPED_SHARE,
        "stretched": longer / shorter > 1 + STRETCHED_SHARE,
    }
    if glance := lay(a, b, homography, at, GLANCE_SIDE_PX):
        correlation, busy = _correlation(glance)
        is_inverted = np.sum(correlation[busy]) < 0
        found["colour"], found["inverted"] = _is_recoloured(glance, is_inverted), is_inverted
    if overlay := lay(a, b, homography, at, SIDE_PX):
        found["content"] = regions_of(unbent(overlay, overlay.reach), overlay.reach)
    return [change for change in get_args(Change) if found.get(change)]


def _shared(a: View, b: View, homography: np.ndarray) -> tuple[list[float], np.ndarray]:
    """The share of each that the other covers, and the middle of that on the page of `a`."""
    own = corners(a.window).astype(np.float32)
    other = carried(corners(b.window), np.linalg.inv(homography)).astype(np.float32)
    area, polygon = cv2.intersectConvexConvex(own, other)
    if polygon is None or area <= 0:
        return [0, 0], own.mean(axis=0)
    return [area / cv2.contourArea(edge) for edge in (own, other)], polygon[:, 0].mean(axis=0)


def _correlation(overlay: Overlay) -> tuple[np.ndarray, np.ndarray]:
    """In a patch round each pixel, and whether either picture shows anything there."""

    def mean(plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, (PATCH_PX, PATCH_PX))

    a, b = (blurred(grey(pixels), 1) - 128 for pixels in overlay[:2])
    mean_a, mean_b = mean(a), mean(b)
    spread_a, spread_b = mean(a * a) - mean_a**2, mean(b * b) - mean_b**2
    correlation = (mean(a * b) - mean_a * mean_b) / np.sqrt((spread_a + 1) * (spread_b + 1))
    within = mean(overlay.reach.astype(np.float32)) > 0.99
    return correlation, within & (np.maximum(spread_a, spread_b) > BUSY_VARIANCE)


def _is_recoloured(overlay: Overlay, is_inverted: bool) -> bool:
    """Where the two agree in shape, whether a quarter of it has other colours."""
    correlation, busy = _correlation(overlay)
    alike = sample(busy & (np.abs(correlation) > ALIKE_CORRELATION))
    a, b = luma_and_chroma(overlay.a), luma_and_chroma(~overlay.b if is_inverted else overlay.b)
    a, b = blurred(a, 3), blurred(b, 3)
    stray = sample((np.abs(a - b) - EDGE_SHARE * local_range(a, 4)).max(axis=2))[alike]
    return len(stray) > 0 and np.percentile(stray, 75) > COLOUR_LEVELS
