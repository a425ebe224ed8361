"""Which of two copies of one picture holds more of it, read from their grey levels."""

import cv2
import numpy as np
from PIL import Image

from app.matching.differences.planes import UNFILTERED, Box, local_range, rms, size_of

WINDOW_PX = 256  # of the smaller copy. Its busiest part tells as much as all of it
FILTERS = (
    Image.Resampling.NEAREST,
    Image.Resampling.BOX,
    Image.Resampling.BILINEAR,
    Image.Resampling.BICUBIC,
    Image.Resampling.LANCZOS,
)
# The line between enlarged and reduced copies of photos, marks and pages, by the usual filters.
ENLARGED_FROM, ENLARGED_SLOPE = 0.65, 0.4
ROUNDING_LEVELS = 0.1
BLOCK_PX = 8
QUALITY_BY_STEP = (1, 58, 72, 96, 144, 255), (100, 50, 40, 30, 20, 8)  # by libjpeg's tables
ZERO_COEFFICIENT = 0.75  # what rounding the pixels leaves of a coefficient that was dropped
MIN_HARM_LEVELS, HARM_RATIO, NOISE_PER_STEP = 0.5, 3.0, 0.25
FLAT_LEVELS, BOLD_LEVELS, MIN_FLAT_SHARE = 3, 64, 0.02


def is_enlargement(large: np.ndarray, small: np.ndarray) -> bool:
    """Whether the small one explains the large one better than the other way round.

    The more the large one has that is too fine for the small one, the better it must do so.
    """
    zoom = np.tile(np.divide(size_of(large), size_of(small)), 2)
    window = _busiest_window(small)
    wide = np.rint(window * zoom).astype(int)
    missed = min(_errors(large, wide, small, wide / zoom), key=rms)
    own = _cut(small, window).astype(np.float32)
    crude = [cv2.resize(large, size_of(small), interpolation=method) for method in UNFILTERED]
    errors = [own - _cut(reduced, window) for reduced in crude]
    missed_back = min(map(rms, errors + _errors(small, window, large, window * zoom)))
    fresh = _too_fine(missed, zoom[0]) / (_too_fine(own, zoom[0]) + ROUNDING_LEVELS)
    return missed_back + ROUNDING_LEVELS >= rms(missed) * (ENLARGED_FROM + ENLARGED_SLOPE * fresh)


def finest_share(soft: np.ndarray, sharp: np.ndarray, jpeg_step: float) -> float:
    """Of the contrast between neighbouring pixels. Little is left in a picture that was smaller.

    If the sharp one is lossy, the soft one is given the like noise first, for that is no detail.
    """
    window = _busiest_window(soft)
    window[:2] -= window[:2] % BLOCK_PX
    parts = [_cut(plane, window) for plane in (soft, sharp)]
    if jpeg_step:
        quality = round(np.interp(jpeg_step, *QUALITY_BY_STEP))
        packed = cv2.imencode(".jpg", parts[0], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        parts.append(np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)))
    left, finest, *noisy = (
        sum(rms(cv2.Sobel(part, cv2.CV_32F, *order, ksize=5)) for order in ((4, 0), (0, 4)))
        for part in parts
    )
    return max([left, *noisy]) / (finest + ROUNDING_LEVELS)


def was_compressed_from(a: np.ndarray, b: np.ndarray, step_of_b: float) -> bool:
    """Whether `a` is what JPEG makes of `b`, whatever format it is in now.

    `step_of_b` is the quantisation step of `b`, if that is a JPEG and so has noise of its own.
    """
    window = _busiest_window(a) // BLOCK_PX * BLOCK_PX
    if min(window[2:] - window[:2]) == 0:
        return False
    a, b = _cut(a, window), _cut(b, window)
    least = max(MIN_HARM_LEVELS, step_of_b * NOISE_PER_STEP)
    return any(
        harm(a, b) > max(least, HARM_RATIO * harm(b, a)) for harm in (_dropped_detail, _ringing)
    )


def _dropped_detail(a: np.ndarray, b: np.ndarray) -> float:
    """The coefficients of `b` that are zero in `a`. This tells in photos."""
    return rms(_block_spectra(b) * (np.abs(_block_spectra(a)) < ZERO_COEFFICIENT))


def _ringing(a: np.ndarray, b: np.ndarray) -> float:
    """The noise of `a` beside the bold edges of `b`, where that is flat. This tells in drawings."""
    beside = (local_range(b, 1) <= FLAT_LEVELS) & (local_range(b, BLOCK_PX // 2) > BOLD_LEVELS)
    return rms(cv2.absdiff(a, b)[beside]) if beside.mean() > MIN_FLAT_SHARE else 0.0


def _busiest_window(plane: np.ndarray) -> np.ndarray:
    size = np.minimum(size_of(plane), WINDOW_PX)
    cells = np.maximum(4 * np.array(size_of(plane)) // size, 1)
    busy = cv2.resize(local_range(plane, 1), tuple(cells), interpolation=cv2.INTER_AREA)
    centre = np.add(cv2.minMaxLoc(cv2.blur(busy.astype(np.float32), (3, 3)))[3], 0.5)
    low = np.clip(centre * size_of(plane) / cells - size / 2, 0, size_of(plane) - size).astype(int)
    return np.concatenate([low, low + size])


def _cut(plane: np.ndarray, window: np.ndarray) -> np.ndarray:
    return plane[window[1] : window[3], window[0] : window[2]]


def _errors(
    target: np.ndarray, window: np.ndarray, source: np.ndarray, source_window: np.ndarray
) -> list[np.ndarray]:
    """Of each filter, in making the target's window from the source."""
    wanted = _cut(target, window).astype(np.float32)
    left, top, right, bottom = np.minimum(source_window, np.tile(size_of(source), 2))
    box: Box = left, top, right, bottom
    image = Image.fromarray(source)
    return [wanted - np.asarray(image.resize(size_of(wanted), kind, box)) for kind in FILTERS]


def _too_fine(plane: np.ndarray, zoom: float) -> float:
    """What is lost in reducing it by `zoom`."""
    width, height = size = size_of(plane)
    reduced = max(round(width / zoom), 1), max(round(height / zoom), 1)
    image = Image.fromarray(plane).resize(reduced, Image.Resampling.LANCZOS)
    return rms(plane - np.asarray(image.resize(size, Image.Resampling.LANCZOS)))


def _block_spectra(plane: np.ndarray) -> np.ndarray:
    basis = cv2.dct(np.eye(BLOCK_PX, dtype=np.float32), flags=cv2.DCT_ROWS)
    blocks = plane.reshape(len(plane) // BLOCK_PX, BLOCK_PX, -1, BLOCK_PX).swapaxes(1, 2)
    return basis.T @ blocks.astype(np.float32) @ basis
