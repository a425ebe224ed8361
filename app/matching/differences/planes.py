"""Small operations on pictures, which are uint8 (h, w) or (h, w, 3) RGB."""

import cv2
import numpy as np

Size = tuple[int, int]  # width, height
Box = tuple[float, float, float, float]  # left, top, right, bottom; pixel i spans i to i + 1

SAMPLES = 60_000
# Ways of reducing a picture that skip pixels, and so leave noise of their own.
UNFILTERED = cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT, cv2.INTER_NEAREST


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def rgb(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def luma_and_chroma(pixels: np.ndarray) -> np.ndarray:
    """(h, w, 3), as JPEG splits them."""
    return cv2.cvtColor(rgb(pixels), cv2.COLOR_RGB2YCrCb)


def resized(pixels: np.ndarray, size: Size) -> np.ndarray:
    if size == size_of(pixels):
        return pixels
    shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def scaled(pixels: np.ndarray, zoom: float) -> np.ndarray:
    width, height = size_of(pixels)
    return resized(pixels, (max(round(width * zoom), 1), max(round(height * zoom), 1)))


def blurred(plane: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(plane.astype(np.float32, copy=False), (0, 0), sigma_px)


def square(radius_px: int) -> np.ndarray:
    return np.ones((2 * radius_px + 1, 2 * radius_px + 1), np.uint8)


def disc(radius_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)


def local_range(plane: np.ndarray, radius_px: int) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, square(radius_px))


def gradients(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Central differences along x and y."""
    return (
        cv2.Sobel(plane, cv2.CV_32F, 1, 0, ksize=1, scale=0.5),
        cv2.Sobel(plane, cv2.CV_32F, 0, 1, ksize=1, scale=0.5),
    )


def sample(plane: np.ndarray) -> np.ndarray:
    """Enough pixels to fit by. A stride that shares a factor with the width misses columns."""
    step = plane.size // SAMPLES + 1
    while np.gcd(step, plane.shape[1]) > 1:
        step += 1
    return plane.ravel()[::step]


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float32))))
