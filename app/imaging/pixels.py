"""From a decoder's samples to upright 8-bit pixels, and back to a file that browsers show."""

from typing import Literal

import cv2
import numpy as np

from app.imaging.transparency import flatten

OUTLIER_PERCENT = 0.01  # hot pixels must not set the range of a deep image
RANGE_SAMPLE_SIDE_PX = 1024
JPEG_QUALITY = 88


def to_picture(samples: np.ndarray) -> np.ndarray:
    """Grey or RGB samples of any type, with or without alpha last, as uint8 (h, w) or (h, w, 3)."""
    channels = samples.shape[2] if samples.ndim == 3 else 1
    if channels in (1, 3):
        return to_8_bits(samples.reshape(samples.shape[:2]) if channels == 1 else samples)
    if samples.dtype != np.uint8:
        alpha = samples[..., -1]
        colour = to_8_bits(samples[..., :-1], visible=alpha > 0)
        samples = np.dstack([colour, _stretch(alpha, 0, float(np.nanmax(alpha)))])
    return flatten(samples)


def to_8_bits(samples: np.ndarray, visible: np.ndarray | None = None) -> np.ndarray:
    """Deeper samples are scaled by the range in use: 12 bits are often stored in 16."""
    if samples.dtype == np.uint8:
        return samples
    step = -(-max(samples.shape[:2]) // RANGE_SAMPLE_SIDE_PX)
    values = samples[::step, ::step]
    if visible is not None:
        values = values[visible[::step, ::step]]
    values = values[np.isfinite(values)]
    if values.size == 0:
        return np.zeros(samples.shape, np.uint8)
    low, high = np.percentile(values, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    if low == high:  # one colour, which matters where alpha holds the drawing
        low, high = 0, abs(float(high))
    return _stretch(samples, float(low), float(high))


def _stretch(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    stretched = np.empty(samples.shape, np.uint8)
    gain = 255 / (high - low) if high > low else 0
    for top in range(0, len(samples), 256):  # in bands, to keep the floats small
        band = (samples[top : top + 256].clip(low, high).astype(np.float32) - low) * gain
        stretched[top : top + 256] = np.nan_to_num(band, copy=False).clip(0, 255) + 0.5
    return stretched


def turns_sideways(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Applies an EXIF or TIFF orientation. Values outside 2 to 8 change nothing."""
    if turns_sideways(orientation):
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def crop(
    pixels: np.ndarray, page_size: tuple[int, int], region: tuple[float, float, float, float]
) -> np.ndarray:
    """The region, to the nearest pixel, of pixels that show the whole page at any scale."""

    def span(start: float, length: float, page_length: int, count: int) -> slice:
        first = min(max(round(start * count / page_length), 0), count - 1)
        return slice(first, max(round((start + length) * count / page_length), first + 1))

    x, y, width, height = region
    rows = span(y, height, page_size[1], pixels.shape[0])
    return pixels[rows, span(x, width, page_size[0], pixels.shape[1])]


def shrink(pixels: np.ndarray, max_side: int) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = max_side / max(height, width)
    if scale >= 1:
        return np.ascontiguousarray(pixels)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def encode_picture(pixels: np.ndarray, format: Literal["png", "jpeg"]) -> bytes:
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    settings = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if format == "jpeg" else []
    return cv2.imencode(f".{format}", pixels, settings)[1].tobytes()
