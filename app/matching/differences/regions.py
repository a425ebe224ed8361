"""The regions where two aligned pictures differ in content.

A pixel differs if the other picture has nothing like it nearby. How near, and how unlike, is read
from the parts that agree: a pixel and a few grey levels for two files, more for two impressions.
"""

import cv2
import numpy as np

from app.imaging.pictures import View
from app.matching.differences.overlay import (
    Overlay,
    carried,
    corners,
    in_same_tones,
    inside_of,
    lay,
    unbent,
)
from app.matching.differences.planes import blurred, disc, local_range, sample, square

SIDE_PX = 2560
IMPRESSION_RADIUS_PX, HATCHING_PX, INKING_PX = 3, 2.0, 20.0
INKING_SHARE, LEAST_SHARE = 0.15, 0.2  # of the contrast
CELL_PX = 24
TYPICAL_PERCENTILE, TYPICAL_MARGIN = 60, 2.5
LEAST_LEVELS, LEAST_CHROMA_LEVELS = 16, 22  # above what a poor JPEG leaves on a flat colour
EDGE_SHARE = 0.12
MOST_CONTRAST = 0.4  # a threshold above this share would hide a line that is missing
JOINED_WITHIN = 0.008  # of the longer side, so that a word is one region
MAX_REGIONS = 100

Region = tuple[int, int, int, int]  # x, y, width, height


def differences(
    a: View, b: View, homography: np.ndarray, outline: np.ndarray | None = None
) -> list[Region]:
    """On the page of `a`, strongest first. `outline` is the part of it that is known to match."""
    outline = corners(a.window) if outline is None else outline
    overlay = lay(a, b, homography, outline.mean(axis=0), SIDE_PX)
    if overlay is None:
        return []
    inside = inside_of(overlay, outline)
    # The ground round a plain mark shows the tone that the mark stands out from.
    trusted = cv2.dilate(inside, square(max(inside.shape) // 40 + 2)) & overlay.reach
    if not sample(trusted).any():
        return []
    return regions_of(unbent(overlay, trusted), trusted)


def regions_of(overlay: Overlay, trusted: np.ndarray) -> list[Region]:
    toned = in_same_tones(overlay, trusted)
    a, b = cv2.split(toned.a), cv2.split(toned.b)
    dark, light = np.percentile(sample(a[0])[sample(trusted) > 0], [0.05, 99.95])
    contrast = max(light - dark, LEAST_LEVELS)
    is_busy = _by_cell(local_range(a[0], 2) * trusted) > MOST_CONTRAST * contrast
    is_busy &= _by_cell(1 - trusted) == 0

    def typical(stray: np.ndarray) -> float:
        cells = _by_cell(stray)[is_busy]
        return float(np.percentile(cells, TYPICAL_PERCENTILE)) if len(cells) else 0.0

    radius, stray = 1, _stray(a[0], b[0], 1)
    if (noise := typical(stray)) <= LEAST_LEVELS and not toned.spread_px:
        threshold = LEAST_LEVELS + TYPICAL_MARGIN * noise
        # Resampling dulls the finest details of the edges that both have.
        shared = cv2.min(local_range(a[0], 2), local_range(b[0], 2))
        strength = stray / (threshold + EDGE_SHARE * shared)
    else:
        # Two impressions, not two files. Their hatching is read as a tone, which a crack still
        # breaks, and what uneven inking does to that tone over a wide area is taken off.
        radius = IMPRESSION_RADIUS_PX + toned.spread_px
        own, other = blurred(a[0], HATCHING_PX), blurred(b[0], HATCHING_PX)
        uneven = (own - other).clip(-INKING_SHARE * contrast, INKING_SHARE * contrast)
        stray = _stray(own, other + blurred(uneven, INKING_PX), radius)
        threshold = min(LEAST_SHARE * contrast + 2 * typical(stray), MOST_CONTRAST * contrast)
        strength = stray / threshold
    for own, other in zip(a[1:], b[1:], strict=True):  # which a JPEG blurs far more
        stray = _stray(blurred(own, 2), blurred(other, 2), radius + 2)
        strength = np.maximum(strength, stray / max(threshold, LEAST_CHROMA_LEVELS))
    strength *= cv2.erode(overlay.reach, square(radius + 2), borderValue=0)
    return _boxes(strength, radius, overlay.to_page)


def _stray(a: np.ndarray, b: np.ndarray, radius_px: int) -> np.ndarray:
    """How far either lies outside the range that the other has within the radius."""
    near, stray = disc(radius_px), np.zeros_like(a)
    for own, other in (a, b), (b, a):
        beyond = cv2.max(own - cv2.dilate(other, near), cv2.erode(other, near) - own)
        stray = cv2.max(stray, beyond)
    return stray


def _by_cell(plane: np.ndarray) -> np.ndarray:
    """The largest value in each."""
    half = CELL_PX // 2
    return cv2.dilate(plane, square(half))[half::CELL_PX, half::CELL_PX]


def _boxes(strength: np.ndarray, radius_px: int, to_page: np.ndarray) -> list[Region]:
    """Each holds a spot whose strength passes 1, and what nearly does round it."""
    gap = max(round(JOINED_WITHIN * max(strength.shape) / 2), radius_px, 2)
    count, labels = cv2.connectedComponents((strength > 0.7).astype(np.uint8))
    spots = np.asarray(labels, np.int32)
    is_kept = np.bincount(spots[strength > 1], minlength=count) >= radius_px**2
    marked = cv2.dilate(is_kept[spots].astype(np.uint8), square(gap))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
    weights = np.bincount(np.asarray(labels, np.int32)[strength > 1], strength[strength > 1], count)
    regions: list[Region] = []
    for label in 1 + np.argsort(-weights[1:], kind="stable")[:MAX_REGIONS]:
        edge = carried(corners(tuple(stats[label, :4])), to_page) + 0.5
        (x, y), (right, bottom) = np.rint(edge.min(0)), np.rint(edge.max(0))
        if not any(
            u <= x and v <= y and right <= u + w and bottom <= v + h for u, v, w, h in regions
        ):
            regions.append((int(x), int(y), int(right - x), int(bottom - y)))
    return regions
