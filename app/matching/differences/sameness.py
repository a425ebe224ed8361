"""Whether two pages are one picture, so that either can go, and which of them to keep."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image

from app.imaging.encodings import Encoding
from app.matching.differences import detail
from app.matching.differences.padding import SEAM_PX, fitted_frame, implied_frame, is_padded_around
from app.matching.differences.planes import UNFILTERED, Box, Size, grey, resized, rgb, size_of
from app.matching.differences.residual import residual

Reason = Literal[
    "vector",
    "more_detail",
    "not_enlarged",
    "not_padded",
    "lossless",
    "less_compressed",
    "more_bits",
    "transparent",
    "equal",
]

WHOLE: Box = (0, 0, 1, 1)
ROUNDING_PX = 1.25  # by which a resized side, or a fitted edge, may be off
SAME_GUESS, WORST_GUESS = 0.012, 0.04  # shares of a side
MIN_CONTENT_PX = 8
LEAST_BLUR_PX2, SOFTER_PX2 = 0.02, 0.15  # the second is more than compression alone gives
EMPTIED, DULLED = 0.4, 0.75  # shares of the finest contrast: after enlarging, and after retouching
USUAL_STEP = 58  # of a JPEG that stands for any other lossy format
HOPELESS_EXCESS = 8
FULL_PALETTE = 200
LOSSINESS = {"vector": 0, "lossless": 0, "palette": 1, "jpeg": 1, "lossy": 1}


class Page(NamedTuple):
    pixels: np.ndarray  # all that the file holds
    encoding: Encoding


class Sameness(NamedTuple):
    excess: float  # from 0 to 1: how near the two come to differing
    first_leads: bool
    reason: Reason
    frame: Box = WHOLE  # where the first lies in the second, as shares of that one's sides

    def reversed(self) -> Sameness:
        """Of two that are equally good, the first still leads."""
        low, high = np.reshape(self.frame, (2, 2))
        left, top, right, bottom = np.ravel([-low, 1 - low] / (high - low))
        leads = self.reason == "equal" or not self.first_leads
        return Sameness(self.excess, leads, self.reason, (left, top, right, bottom))


def sameness(a: Page, b: Page, alike_boxes: Iterable[tuple[Box, Box]]) -> Sameness | None:
    """None unless they differ in format, size, quality and plain padding alone.

    `alike_boxes` are guesses at what corresponds, as shares of the sides of `a` and of `b`.
    """
    if a.encoding.is_deep != b.encoding.is_deep:  # a deep picture was decoded to fill the range
        a, b = _filling_the_range(a), _filling_the_range(b)
    tried: list[np.ndarray] = []
    for box_a, box_b in alike_boxes:
        frame = implied_frame(box_a, box_b)
        if any(np.abs(frame - earlier).max() < SAME_GUESS for earlier in tried):
            continue
        tried.append(frame)
        if box_a == box_b == WHOLE:
            found = _judge(a, b, margin_px=0)
        elif np.prod(frame[2:] - frame[:2]) <= 1:
            found = _as_padded(a, b, frame)
        elif found := _as_padded(b, a, implied_frame(box_b, box_a)):
            found = found.reversed()
        if found:
            return found
    return None


def _filling_the_range(page: Page) -> Page:
    low, high = np.percentile(page.pixels, [0.01, 99.99], method="nearest").astype(float)
    if page.encoding.is_deep or low == high:
        return page
    table = np.rint(np.interp(np.arange(256), [low, high], [0, 255])).astype(np.uint8)
    return page._replace(pixels=cv2.LUT(page.pixels, table))


def _as_padded(inner: Page, outer: Page, guess: np.ndarray) -> Sameness | None:
    if np.abs(guess - guess.clip(0, 1)).max() > WORST_GUESS:
        return None
    frame = fitted_frame(inner.pixels, outer.pixels, guess)
    limits = np.tile(size_of(outer.pixels), 2)
    slack = ROUNDING_PX * max((frame[2] - frame[0]) / inner.pixels.shape[1], 1)
    if np.abs(frame - frame.clip(0, limits)).max() > slack:
        return None
    margins = np.abs(frame - limits * WHOLE)
    if margins.max() <= slack:
        return _judge(inner, outer, margin_px=0)
    left, top, right, bottom = np.rint(frame.clip(0, limits)).astype(int)
    if min(right - left, bottom - top) < MIN_CONTENT_PX:
        return None
    if not is_padded_around(outer.pixels, (left, top, right, bottom)):
        return None
    found = _judge(inner, outer._replace(pixels=outer.pixels[top:bottom, left:right]), SEAM_PX)
    return found and found._replace(frame=tuple(frame / limits))


def _judge(a: Page, b: Page, margin_px: int) -> Sameness | None:
    """With a margin, `b` was cut from its padding, which has bled that far into it."""
    small, large = sorted((size_of(a.pixels), size_of(b.pixels)), key=np.prod)
    zoom = np.divide(small, large)
    if abs(zoom[0] - zoom[1]) > ROUNDING_PX * (1 / large[0] + 1 / large[1]):
        return None
    if min(small) <= 2 * margin_px:
        return None
    is_drawn = a.encoding.is_drawn or b.encoding.is_drawn
    inside = np.s_[margin_px : small[1] - margin_px, margin_px : small[0] - margin_px]
    kinds = {a.encoding.kind, b.encoding.kind}
    is_resampled = small != large or margin_px > 0 or is_drawn
    is_lossy = any(LOSSINESS[kind] for kind in kinds)
    for one, other in _renditions(a, b, small):
        excess, blur_px2 = residual(one[inside], other[inside], is_resampled, is_lossy)
        if not 1 < excess < HOPELESS_EXCESS:
            break
    if excess > 1 or not (lead := _lead(a, b, blur_px2, is_padded=margin_px > 0)):
        return None
    kept, spare = (a.encoding, b.encoding) if lead[0] else (b.encoding, a.encoding)
    has_more = spare.is_deep > kept.is_deep or spare.is_transparent > kept.is_transparent
    if has_more and kept.kind != "vector":
        return None
    return Sameness(excess, *lead)


def _renditions(a: Page, b: Page, size: Size) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Both at one size, and then as the cruder ways of making a copy would have left them."""
    one, other = resized(a.pixels, size), resized(b.pixels, size)
    yield one, other
    if a.encoding.kind == "palette" != b.encoding.kind:
        yield one, _in_palette_of(other, a.pixels)
    if b.encoding.kind == "palette" != a.encoding.kind:
        yield _in_palette_of(one, b.pixels), other
    if a.encoding.is_drawn != b.encoding.is_drawn:  # which may be a pixel too large, and cut off
        for spill in (1, 0), (0, 1), (1, 1):
            wide = cv2.resize(other if a.encoding.is_drawn else one, tuple(np.add(size, spill)))
            wide = wide[: size[1], : size[0]]
            yield (one, wide) if a.encoding.is_drawn else (wide, other)
    for method in UNFILTERED if size_of(a.pixels) != size_of(b.pixels) else ():
        yield (
            cv2.resize(a.pixels, size, interpolation=method),
            cv2.resize(b.pixels, size, interpolation=method),
        )


def _in_palette_of(pixels: np.ndarray, indexed: np.ndarray) -> np.ndarray:
    """Only a palette that is full, and has colours, can have been too small for its picture."""
    counted = Image.fromarray(rgb(indexed)).getcolors() or []
    colours = np.array([colour for _, colour in counted], np.uint8)
    if len(colours) < FULL_PALETTE or not np.ptp(colours, axis=1).any():
        return pixels
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.tobytes())
    snapped = Image.fromarray(rgb(pixels)).quantize(palette=palette, dither=Image.Dither.NONE)
    return np.asarray(snapped.convert("RGB"))


def _lead(a: Page, b: Page, blur_px2: float, is_padded: bool) -> tuple[bool, Reason] | None:
    """Whether `a` is the one to keep, and why. None if the pixels and the formats disagree."""
    by_format: tuple[bool, Reason] = (True, "not_padded")
    if not is_padded:
        by_format = _by_encoding(a.encoding, b.encoding)
    if (a.encoding.kind == "vector") != (b.encoding.kind == "vector"):
        return a.encoding.kind == "vector", "vector"

    grey_a, grey_b = grey(a.pixels), grey(b.pixels)
    if np.abs(np.subtract(grey_a.shape, grey_b.shape)).max() > 2 * is_padded:
        is_larger = grey_a.size > grey_b.size
        large, small = (grey_a, grey_b) if is_larger else (grey_b, grey_a)
        if detail.is_enlargement(large, small):
            return not is_larger, "not_enlarged"
        return is_larger, "more_detail"

    a_is_worse = b_is_worse = False
    if not is_padded and {a.encoding.kind, b.encoding.kind} <= {"lossless", "jpeg"}:
        a_is_worse = detail.was_compressed_from(grey_a, grey_b, b.encoding.jpeg_step)
        b_is_worse = detail.was_compressed_from(grey_b, grey_a, a.encoding.jpeg_step)

    is_sharper = blur_px2 > 0
    is_favoured = by_format[0] == is_sharper and by_format[1] != "equal"
    if abs(blur_px2) > LEAST_BLUR_PX2 and not is_favoured:
        (sharp, soft), kept = ((grey_a, grey_b), a) if is_sharper else ((grey_b, grey_a), b)
        step = kept.encoding.jpeg_step or USUAL_STEP * (kept.encoding.kind == "lossy")
        left = detail.finest_share(soft, sharp, step)
        is_noise = kept.encoding.kind == "palette" or (a_is_worse if is_sharper else b_is_worse)
        if left < EMPTIED and not is_noise:
            return is_sharper, "more_detail"
        if left < DULLED and abs(blur_px2) > SOFTER_PX2 and not is_noise:
            return None  # the one may have been sharpened, or the other softened
    if a_is_worse != b_is_worse and (by_format[0] != b_is_worse or by_format[1] == "equal"):
        return b_is_worse, "less_compressed"
    return by_format


def _by_encoding(a: Encoding, b: Encoding) -> tuple[bool, Reason]:
    both_jpeg = a.kind == b.kind == "jpeg"
    merits: list[tuple[Reason, float, float]] = [
        ("transparent", a.is_transparent, b.is_transparent),
        ("lossless", -LOSSINESS[a.kind], -LOSSINESS[b.kind]),
        ("more_bits", a.is_deep, b.is_deep),
        ("less_compressed", -a.jpeg_step * both_jpeg, -b.jpeg_step * both_jpeg),
    ]
    return next(((x > y, reason) for reason, x, y in merits if x != y), (True, "equal"))
