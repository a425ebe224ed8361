"""From pixels to the planes in which level lines are traced, at several octaves."""

import cv2
import numpy as np

from app.shapes.lines.margin import with_margin

MAX_SIDE_PX = 2048
MIN_SIDE_PX = 256  # smaller pictures are enlarged, so that their details span several samples
COARSEST_SIDE_PX = 36
MAX_STRETCH = 16.0  # a picture faded to a dozen grey levels regains its contrast
MIN_CHROMA_RANGE = 12


def working_size(width: int, height: int) -> tuple[int, int]:
    side = max(width, height)
    zoom = min(max(side, MIN_SIDE_PX), MAX_SIDE_PX) / side
    return max(2, round(width * zoom)), max(2, round(height * zoom))


def working_pixels(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """The picture at its working size, and the width of the margin that it was given."""
    height, width = pixels.shape[:2]
    size = working_size(width, height)
    if size != (width, height):
        method = cv2.INTER_AREA if max(size) < max(width, height) else cv2.INTER_CUBIC
        pixels = cv2.resize(pixels, size, interpolation=method)
    return with_margin(pixels)


def octaves(pixels: np.ndarray) -> list[np.ndarray]:
    """(planes, h, w) uint8 arrays: luma, then chroma if any. Pixel i is pixel 2i of the last."""
    planes = _stretched_planes(pixels)
    finest = np.empty((len(planes), *pixels.shape[:2]), np.uint8)
    for plane, blurred in zip(planes, finest, strict=True):
        cv2.GaussianBlur(plane, (3, 3), 0, dst=blurred)
    pyramid = [finest]
    while max(pyramid[-1].shape[1:]) >= 2 * COARSEST_SIDE_PX and min(pyramid[-1].shape[1:]) >= 16:
        pyramid.append(np.stack([cv2.pyrDown(plane) for plane in pyramid[-1]]))
    return pyramid


def _stretched_planes(pixels: np.ndarray) -> list[np.ndarray]:
    planes = [pixels] if pixels.ndim == 2 else cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    ranges = [cv2.minMaxLoc(plane)[:2] for plane in planes]
    widest = max(high - low for low, high in ranges)
    gain = min(255 / max(widest, 1), MAX_STRETCH)
    return [
        plane if gain < 1.25 else cv2.convertScaleAbs(plane, alpha=gain, beta=-gain * low)
        for index, (plane, (low, high)) in enumerate(zip(planes, ranges, strict=True))
        if index == 0 or (high - low) * gain >= MIN_CHROMA_RANGE
    ]
