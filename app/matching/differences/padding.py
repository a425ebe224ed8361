"""Plain borders: finding them, and placing a picture inside a padded copy of itself."""

import cv2
import numpy as np

from app.matching.differences.planes import Box, blurred, gradients, grey, rgb, scaled, size_of

BORDER_LEVELS = 14  # how far a border may stray from its colour, in a small picture
MIN_CONTENT_PX = 6
FIT_SIDES_PX = 256, 640
FIT_STEPS = 6
# Compression rings for a block's width round what it pads.
RINGING_PX, RINGING_LEVELS, PLAIN_LEVELS = 16, 30, 6
SEAM_PX = 3
MIN_SEAM_SHARE = 0.2

PixelBox = tuple[int, int, int, int]


def content_boxes(pixels: np.ndarray) -> list[PixelBox]:
    """The whole picture, then what may be left of it without its padding.

    A picture can fade into its padding on one side, and can have a plain border of its own.
    """
    width, height = size_of(pixels)
    whole = (0, 0, width, height)
    left, top, right, bottom = trimmed = _trimmed(pixels, whole)
    across, down = min(left, width - right), min(top, height - bottom)
    centred = (across, down, width - across, height - down)
    boxes = [whole, trimmed, _trimmed(pixels, trimmed, inset_px=2), centred]
    return [
        box
        for at, box in enumerate(boxes)
        if all(max(abs(a - b) for a, b in zip(box, seen, strict=True)) > 1 for seen in boxes[:at])
    ]


def _trimmed(pixels: np.ndarray, box: PixelBox, inset_px: int = 0) -> PixelBox:
    left, top, right, bottom = box
    left, top = left + inset_px, top + inset_px
    part = pixels[top : bottom - inset_px, left : right - inset_px]
    if min(part.shape[:2]) < MIN_CONTENT_PX:
        return box
    for side in part[:1], part[-1:], part[:, :1], part[:, -1:]:
        colour = np.array(cv2.mean(side)[: side.shape[2] if side.ndim == 3 else 1])
        bounds = colour - BORDER_LEVELS, colour + BORDER_LEVELS
        if cv2.inRange(side, *bounds).all():
            x, y, width, height = cv2.boundingRect(cv2.bitwise_not(cv2.inRange(part, *bounds)))
            if min(width, height) >= MIN_CONTENT_PX:
                return left + x, top + y, left + x + width, top + y + height
    return box


def implied_frame(box_a: Box, box_b: Box) -> np.ndarray:
    """The box of all of `a` in `b`, if these two show the same. All are shares of the sides."""
    (low_a, high_a), (low_b, high_b) = np.reshape(box_a, (2, 2)), np.reshape(box_b, (2, 2))
    zoom = (high_b - low_b) / (high_a - low_a)
    return np.concatenate([low_b - low_a * zoom, low_b + (1 - low_a) * zoom])


def fitted_frame(a: np.ndarray, b: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The box of all of `a` in the pixels of `b`, from a guess in shares of its sides."""
    frame = guess.reshape(2, 2)
    sides = max(size_of(a)), max((frame[1] - frame[0]) * size_of(b))
    for side in sorted({min(side, *sides) for side in FIT_SIDES_PX}):
        small_a, small_b = scaled(grey(a), side / sides[0]), scaled(grey(b), side / sides[1])
        frame = _fitted(blurred(small_a, 1), blurred(small_b, 1), frame)
    return (frame * size_of(b)).ravel()


def _fitted(a: np.ndarray, b: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Gauss-Newton on the four edges of the frame, away from the seams that only one side has."""
    size = np.array(size_of(a))
    along_x, along_y = gradients(a)
    x, y = (np.linspace(0, 1, n, dtype=np.float32) for n in size)
    y = y[:, None]
    moves = np.stack([along_x * (1 - x), along_y * (1 - y), along_x * x, along_y * y])
    inside = np.zeros(b.shape, np.uint8)
    inside[SEAM_PX:-SEAM_PX, SEAM_PX:-SEAM_PX] = 1
    for _ in range(FIT_STEPS):
        low, high = frame * size_of(b)
        zoom = (high - low) / size
        to_b = np.column_stack([np.diag(zoom), low + (zoom - 1) / 2])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        seen = cv2.warpAffine(b, to_b, size_of(a), flags=flags)
        weights = cv2.warpAffine(inside, to_b, size_of(a), flags=flags)
        weights[:SEAM_PX] = weights[-SEAM_PX:] = weights[:, :SEAM_PX] = weights[:, -SEAM_PX:] = 0
        terms = (moves * weights).reshape(4, -1)
        normal = terms @ terms.T
        # Damped, since a picture of stripes says nothing of the edges that they run into.
        damping = (1e-4 * np.trace(normal) + 1) * np.eye(4)
        step = np.linalg.solve(normal + damping, terms @ (a - seen).ravel())
        frame = frame + step.reshape(2, 2) * zoom / size_of(b)
        if np.abs(step).max() < 0.05:
            break
    return frame


def is_padded_around(pixels: np.ndarray, box: PixelBox) -> bool:
    """Whether all that lies outside the box has one colour, and was added rather than cut off.

    Padding is even on opposite sides, or else shows where the picture ends.
    """
    left, top, right, bottom = box
    pixels, (width, height) = rgb(pixels), size_of(pixels)
    turned = pixels.swapaxes(0, 1)
    # Each is turned so that its first rows are the padding, and comes with their number.
    sides = [(pixels, top), (pixels[::-1], height - bottom)]
    sides += [(turned, left), (turned[::-1], width - right)]
    is_even = max(abs(top + bottom - height), abs(left + right - width)) <= SEAM_PX
    colour = np.median(max(sides, key=lambda side: side[1])[0][0], axis=0)
    for rows, depth in sides:
        if depth <= SEAM_PX:
            continue
        smooth = cv2.GaussianBlur(np.ascontiguousarray(rows[: depth - SEAM_PX]), (0, 0), 1)
        stray = np.maximum(smooth.max(axis=1) - colour, colour - smooth.min(axis=1)).max(axis=1)
        if stray.max() > RINGING_LEVELS or stray[:-RINGING_PX].max(initial=0) > PLAIN_LEVELS:
            return False
        edge = np.abs(rows[depth + SEAM_PX] - colour).max(axis=1) > BORDER_LEVELS
        if not is_even and edge.mean() < MIN_SEAM_SHARE:
            return False
    return True
