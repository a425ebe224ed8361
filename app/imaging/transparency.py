"""Lays transparent art on the grey that best keeps its outline.

No one ground serves: white swallows white art, black swallows black, and art with both needs
something between.
"""

import cv2
import numpy as np

GROUNDS = (255, 0, 128, 192, 64, 160, 96)  # in order of preference
AMPLE_CONTRAST = 96  # grey levels; an edge gains nothing from more
TOLERANCE = 1.1  # a preferred ground may lose about a five-hundredth of the outline
TRIAL_SIDE_PX = 512
BAND_PIXELS = 2**20  # a large picture is done in bands, to keep the copies small
# Reaches past the pale fringe that anti-aliasing leaves inside a hard-edged mask.
EDGE_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)


def flatten(samples: np.ndarray) -> np.ndarray:
    """From uint8 grey or RGB with alpha last. What lies under an alpha of 0 has no effect."""
    height, width, channels = samples.shape
    step = -(-max(height, width) // TRIAL_SIDE_PX)
    ground = _best_ground(*_split(samples[::step, ::step]))
    flat = np.empty((height, width, 3) if channels == 4 else (height, width), np.uint8)
    rows = -(-BAND_PIXELS // width)
    for top in range(0, height, rows):
        colour, alpha = _split(samples[top : top + rows])
        flat[top : top + rows] = colour if alpha.min() == 255 else _over(colour, alpha, ground)
    return flat


def _split(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    samples = np.ascontiguousarray(samples)  # OpenCV is far quicker than a strided copy
    if samples.shape[2] == 2:
        return cv2.extractChannel(samples, 0), cv2.extractChannel(samples, 1)
    return cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB), cv2.extractChannel(samples, 3)


def _over(colour: np.ndarray, alpha: np.ndarray, ground: int) -> np.ndarray:
    if colour.ndim == 3:
        alpha = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
    art = cv2.multiply(colour, alpha, scale=1 / 255)
    return cv2.addWeighted(art, 1, alpha, -ground / 255, ground, dst=art)


def _best_ground(colour: np.ndarray, alpha: np.ndarray) -> int:
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) if colour.ndim == 3 else colour
    alpha_drop = (alpha - cv2.erode(alpha, np.ones((3, 3), np.uint8))).ravel()
    outline = np.flatnonzero(alpha_drop > 0)
    if outline.size == 0:
        return GROUNDS[0]

    faintness = []
    for ground in GROUNDS:
        edges = cv2.morphologyEx(_over(grey, alpha, ground), cv2.MORPH_GRADIENT, EDGE_NEIGHBOURHOOD)
        contrast = edges.ravel()[outline].clip(2, AMPLE_CONTRAST)
        # A mean of reciprocals, so that a small part that vanishes outweighs a large one that dims.
        faintness.append(np.average(AMPLE_CONTRAST / contrast, weights=alpha_drop[outline]))
        if faintness[0] <= TOLERANCE:
            break
    return GROUNDS[int(np.argmax(np.array(faintness) <= TOLERANCE * min(faintness)))]
