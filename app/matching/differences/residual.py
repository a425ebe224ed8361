"""What is left between two pictures of one size, beside what saving and resizing can leave.

Resizing may blur a picture and shift it by a fraction of a pixel, so both are fitted and taken
off. Compression leaves noise, whose strength is read from the pair itself. What then stands out,
at any scale and in any one place, is a difference.
"""

from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from app.matching.differences.planes import blurred, gradients, local_range, luma_and_chroma, sample

TILE_PX = 2048  # bounds the memory, so that pictures of any size are compared pixel by pixel
MAX_SHIFT_PX = 1.0
MAX_BLUR_PX2 = 2.0  # the variance that enlarging about four times adds
LINEAR_BLUR_PX2 = 0.3  # up to here a blur is a multiple of the Laplacian
# Of contrast. Fine print loses some where noise overshoots black and white, and is clipped.
MAX_GAIN_BY_NOISE = (0, 5), (0.04, 0.12)
ROUNDING_LEVELS = 0.25
BUSY_LEVELS = 12
NOISE_PERCENTILE = 90


class Allowance(NamedTuple):
    """At one scale, in grey levels: `floor + min(gain * noise, most) + edge * local contrast`."""

    floor: float
    gain: float
    most: float  # about what a JPEG of quality 15 leaves
    edge: float


# From a blur of one pixel on, each at half the resolution of the last.
LUMA = (
    Allowance(3.0, 8.0, 34.0, 0.06),
    Allowance(2.0, 6.0, 18.0, 0.04),
    Allowance(1.5, 3.5, 9.0, 0.035),
    Allowance(1.0, 2.0, 5.0, 0.03),
    Allowance(1.0, 1.0, 3.0, 0.03),
)
# Chroma is stored at half the resolution, so it starts one scale later.
CHROMA = (
    Allowance(3.0, 8.0, 26.0, 0.2),
    Allowance(2.0, 6.0, 16.0, 0.1),
    Allowance(1.5, 4.0, 8.0, 0.06),
    Allowance(1.0, 2.0, 4.0, 0.04),
    Allowance(1.0, 0.5, 1.5, 0.04),
)
FLAT_LOSS_LEVELS = 2.5  # a lossy format may round a flat colour, and leave no noise to tell by


class Residual(NamedTuple):
    excess: float  # the largest difference, over what is allowed there
    blur_px2: float  # the variance by which the second is more blurred than the first


class _Fit(NamedTuple):
    left: np.ndarray  # the second minus the first, without the blur and the shift
    blur_px2: float
    gain: float


def residual(a: np.ndarray, b: np.ndarray, is_resampled: bool, is_lossy: bool) -> Residual:
    """Stops as soon as the excess passes 1."""
    excess, blurs = 0.0, []
    for rows, columns in product(*map(_spans, a.shape[:2])):
        found = _of_tile(a[rows, columns], b[rows, columns], is_resampled, is_lossy)
        excess = max(excess, found.excess)
        blurs.append(found.blur_px2)
        if excess > 1:
            break
    return Residual(excess, float(np.mean(blurs)))


def _spans(length: int) -> list[slice]:
    cuts = np.linspace(0, length, -(-length // TILE_PX) + 1).astype(int)
    return [slice(start, end) for start, end in pairwise(cuts)]


def _of_tile(a: np.ndarray, b: np.ndarray, is_resampled: bool, is_lossy: bool) -> Residual:
    if a.shape == b.shape and np.array_equal(a, b):
        return Residual(0.0, 0.0)
    (luma_a, *chroma_a), (luma_b, *chroma_b) = (cv2.split(luma_and_chroma(p)) for p in (a, b))
    left, blur_px2, gain = _unexplained(blurred(luma_a, 1), blurred(luma_b, 1), is_resampled)
    contrast = _contrast(luma_a, luma_b)
    noise = _noise(left, contrast)
    if abs(blur_px2) > MAX_BLUR_PX2 or abs(gain) > np.interp(noise, *MAX_GAIN_BY_NOISE):
        return Residual(np.inf, blur_px2)
    # A lossless file may have been a JPEG once. Pixels that were only copied have no excuse.
    is_lossy |= noise > ROUNDING_LEVELS and not is_resampled
    floor = FLAT_LOSS_LEVELS * is_lossy
    edges = max(is_resampled, is_lossy / 2, min(abs(blur_px2) / LINEAR_BLUR_PX2, 1))
    excess = _excess(left, contrast * np.float32(edges), LUMA, noise, floor)
    for own, other in zip(chroma_a, chroma_b, strict=True):
        if excess > 1:
            break
        own, other = cv2.pyrDown(own), cv2.pyrDown(other)
        left = blurred(cv2.subtract(own, other, dtype=cv2.CV_32F), 1)
        contrast = _contrast(own, other)
        level, weight = max(noise, _noise(left, contrast)), np.float32(max(edges, is_lossy))
        excess = max(excess, _excess(left, contrast * weight, CHROMA, level, floor))
    return Residual(excess, blur_px2)


def _unexplained(a: np.ndarray, b: np.ndarray, may_shift: bool) -> _Fit:
    applied, pair = 0.0, (a, b)
    while True:
        fit = _regressed(*pair, may_shift)
        wanted = float(np.clip(applied + fit.blur_px2, -MAX_BLUR_PX2, MAX_BLUR_PX2))
        if abs(wanted) < abs(applied) + LINEAR_BLUR_PX2:
            return fit._replace(blur_px2=applied + fit.blur_px2)
        applied, sigma = wanted, abs(wanted) ** 0.5
        pair = (blurred(a, sigma), b) if applied > 0 else (a, blurred(b, sigma))


def _regressed(a: np.ndarray, b: np.ndarray, may_shift: bool) -> _Fit:
    """A blur of variance v adds v/2 Δa and some of ΔΔa, and a small shift by s adds s·∇a."""
    left, mean = b - a, cv2.addWeighted(a, 0.5, b, 0.5, 0)
    laplacian = cv2.Laplacian(mean, cv2.CV_32F, scale=0.5)
    terms = [laplacian, cv2.Laplacian(laplacian, cv2.CV_32F)]
    if may_shift:  # by one amount at either end of each axis
        x, y = (np.linspace(0, 1, n, dtype=np.float32) for n in a.shape[::-1])
        for slope, share in zip(gradients(mean), (x, y[:, None]), strict=True):
            terms += [far := slope * share, slope - far]
    # The gain is fitted but not taken off: in fine print, less contrast would pass for a blur.
    design = np.array([*map(sample, terms), sample(mean) - cv2.mean(mean)[0]], np.float64)
    normal, moments = design @ design.T, design @ sample(left)
    # Damped, so that a flat picture's noise is not fitted.
    normal += np.diag(1e-3 * np.diag(normal) + 1e-3 * design.shape[1])
    normal[-1, -1] += BUSY_LEVELS**2 * design.shape[1] / 4
    *weights, gain = np.linalg.solve(normal, moments)
    bounds = [MAX_BLUR_PX2] * 2 + [MAX_SHIFT_PX] * 4
    for term, weight, bound in zip(terms, weights, bounds, strict=False):
        left = cv2.scaleAdd(term, -float(np.clip(weight, -bound, bound)), left)
    return _Fit(left, float(moments[0] / normal[0, 0]), float(gain))


def _contrast(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """That of the edges that both have, so that a new one does not excuse itself."""
    return cv2.min(local_range(a, 2), local_range(b, 2))


def _noise(left: np.ndarray, contrast: np.ndarray) -> float:
    """Of the finest band, where the picture is busy: a change of tone does not raise it."""
    fine = np.abs(sample(left - cv2.blur(left, (5, 5))))
    busy = fine[sample(contrast) > BUSY_LEVELS]
    return max(float(np.percentile(some, NOISE_PERCENTILE)) for some in (fine, busy) if len(some))


def _excess(
    left: np.ndarray,
    contrast: np.ndarray,
    allowances: tuple[Allowance, ...],
    noise: float,
    floor: float,
) -> float:
    excess = 0.0
    for allowance in allowances:
        level = floor + allowance.floor + min(allowance.gain * noise, allowance.most)
        if cv2.norm(left, cv2.NORM_INF) > excess * level:
            allowed = contrast * allowance.edge + level
            excess = max(excess, cv2.norm(left / allowed, cv2.NORM_INF))
        left, contrast = cv2.pyrDown(left), cv2.pyrDown(contrast)
    return excess
