"""Maximal meaningful boundaries among the bilinear level lines of an image.

Along an edge runs a bundle of parallel level lines, Desolneux's monotone section. Its most
contrasted member passes through the gradient's peak, so lines are traced from such peaks alone,
strongest first, and a peak that already has its line is passed over. The work then grows with the
lines kept, not with the number of grey levels.
"""

import math
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import brief, helper, inlined, inner, int32, int64, kernel
from app.runtime.lanes import LANES, Lanes, bits, counting, lane, load_bytes, lowest_bit, where

SEED_STRIDE_PX = 4  # rows and columns between two scans for peaks
MIN_CONTRAST = 5  # grey levels a pixel; below it lie sensor noise and JPEG ringing
WEAK_SHARE = 0.35  # of the peak's contrast: a line is weak below it
MAX_WEAK_CROSSINGS = 8  # a longer weak stretch ends the line
MAX_KNOWN_CROSSINGS = 200  # so does this long a run beside earlier lines
MIN_CROSSINGS = 20
MIN_NEW_CROSSINGS = 8
CHROMA_WEIGHT = 2.0  # chroma is saved at half the resolution, which halves its slopes
# JPEG rings around an edge, most in chroma: a peak must reach this share of the best nearby.
MASKING = 0.3, 0.35
MASK_PX = int64(4)
FAR_MASK_PX = int64(12)  # half the share holds this far

X, Y, CONTRAST, RISES = range(4)  # of a crossing
# The step from (x, y) to the next pixel. The steepest have rank 0.
PEAK = np.dtype(
    [("x", "i2"), ("y", "i2"), ("plane", "u1"), ("is_vertical", "u1"), ("rank", "u2")], align=True
)
_EVERY_DIRECTION = 15


class LevelLines(NamedTuple):
    """Pixel centres lie at integers, y points down, and the brighter side is on the left."""

    xy: np.ndarray  # (n, 2) float32
    contrast: np.ndarray  # (n,) uint8: |Du|, or 0 where an earlier line follows the same edge
    starts: np.ndarray  # (lines + 1,) int32
    closed: np.ndarray  # (lines,) bool; the first point is not repeated


@kernel
def meaningful_boundaries(
    planes: np.ndarray, max_points: int, min_contrast: int = MIN_CONTRAST
) -> LevelLines:
    """The boundaries of a (planes, h, w) uint8 image, most contrasted first."""
    peaks = _gradient_peaks(planes, min_contrast)
    return _boundaries(planes, peaks, gradient_tail(planes), max_points)


@brief
def gradient_tail(planes: np.ndarray) -> np.ndarray:
    """H[plane, μ]: the share of cells whose 2x2 gradient is μ or more."""
    count, height, width = planes.shape
    tail = np.zeros((count, 257))
    stride = max(3, int(math.sqrt(height * width / 2000)))
    for plane in range(count):
        u = planes[plane]
        for y in range(0, height - 1, stride):
            for x in range(y % stride, width - 1, stride):
                rising = int32(u[y + 1, x + 1]) - int32(u[y, x])
                falling = int32(u[y, x + 1]) - int32(u[y + 1, x])
                tail[plane, int(math.sqrt((rising * rising + falling * falling) / 2))] += 1
        tail[plane, 256] = 1  # an empty count is not a zero probability
        for level in range(255, -1, -1):
            tail[plane, level] += tail[plane, level + 1]
        tail[plane] /= tail[plane, 0]
    return tail


@kernel
def log_binomial_tail(samples: float, share: float, probability: float) -> float:
    """Hoeffding's bound on ln P[at least `share` of the samples succeed]; exact at share 1."""
    if share <= probability:
        return 0.0
    divergence = share * math.log(share / probability)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - probability))
    return -samples * divergence


@inner
def _gradient_peaks(planes: np.ndarray, min_contrast: int) -> np.ndarray:
    """Strongest first."""
    count, height, width = planes.shape
    found = np.empty(count * (height + 3) * (width + 3) // SEED_STRIDE_PX * 2, PEAK)
    pixels, ranks, total = planes.reshape(-1), np.zeros(257, np.int64), 0
    for scan in range(2 * count):
        plane, is_vertical = scan // 2, scan % 2
        weight = 1.0 if plane == 0 else CHROMA_WEIGHT
        least = math.ceil(min_contrast / weight)
        stride, gap, end = (SEED_STRIDE_PX, width, width) if is_vertical else (1, 1, width - 3)
        for y in range(1, height - 2, 1 if is_vertical else SEED_STRIDE_PX):
            row = (plane * height + y - is_vertical) * width
            last = len(pixels) - row - 3 * gap - stride * LANES  # lanes must not leave the array
            for x in range(0, min(end, last + 1), stride * LANES):
                steps = _peak_steps(pixels, row + x, gap, is_vertical)
                hits = bits((steps >= least) & (counting(0) * stride < end - x))
                while hits:
                    at, hits = lowest_bit(hits), hits & hits - 1
                    peak, rank = found[total], 255 - min(255, int(lane(steps, at) * weight))
                    peak.x, peak.y = x + at * stride + 1 - is_vertical, y
                    peak.plane, peak.is_vertical, peak.rank = plane, is_vertical, rank
                    ranks[rank + 1] += 1
                    total += 1
    ranks = np.cumsum(ranks)
    peaks = np.empty(total, PEAK)
    for peak in found[:total]:
        peaks[ranks[peak.rank]] = peak
        ranks[peak.rank] += 1
    return peaks


@inlined
def _peak_steps(pixels: np.ndarray, start: int, gap: int, is_vertical: int) -> Lanes:
    """Of four pixels `gap` apart: the middle step's size if it is the steepest, else 0."""
    a, b = _scanned(pixels, start, is_vertical), _scanned(pixels, start + gap, is_vertical)
    c = _scanned(pixels, start + 2 * gap, is_vertical)
    before, step, after = b - a, c - b, _scanned(pixels, start + 3 * gap, is_vertical) - c
    up, down = (step > before) & (step >= after), (step < before) & (step <= after)
    return max(where(up, step, 0), where(down, 0 - step, 0))


@inlined
def _scanned(pixels: np.ndarray, start: int, is_vertical: int) -> Lanes:
    return (
        load_bytes(pixels, start, SEED_STRIDE_PX) if is_vertical else load_bytes(pixels, start, 1)
    )


@kernel
def trace(
    u: np.ndarray,
    known: np.ndarray,
    x: int,
    y: int,
    right_x: int,
    right_y: int,
    level: float,
    sign: int,
    weak: float,
    out: np.ndarray,
) -> tuple[int, bool]:
    """Follow u = level from the edge between (x, y) and the pixel on its right-hand side.

    `sign * (u - level)` is positive at (x, y). Each cell crossed gives a row of `out`: the point
    of exit, |Du|, and the directions in which u rises. Returns the count and whether it closed.
    """
    height, width = u.shape
    start = x, y, right_x, right_y
    left = sign * (u[y, x] - level)
    right = sign * (u[y + right_y, x + right_x] - level)
    count = weak_run = known_run = 0
    while count < len(out):
        ahead_x, ahead_y = right_y, -right_x
        if not (0 <= x + ahead_x < width and 0 <= y + ahead_y < height):
            break
        far_left = sign * (u[y + ahead_y, x + ahead_x] - level)
        far_right = sign * (u[y + ahead_y + right_y, x + ahead_x + right_x] - level)
        across = (right + far_right - left - far_left) / 2
        along = (far_left + far_right - left - right) / 2
        gradient_x = sign * (across * right_x + along * ahead_x)
        gradient_y = sign * (across * right_y + along * ahead_y)
        # At a saddle, the bilinear value there says which corners are joined.
        if far_right > 0 and (far_left > 0 or left * far_right > right * far_left):
            x, y, left = x + ahead_x + right_x, y + ahead_y + right_y, far_right
            right_x, right_y = -ahead_x, -ahead_y
        elif far_left < 0:
            right_x, right_y, right = ahead_x, ahead_y, far_left
        else:
            x, y, left, right = x + ahead_x, y + ahead_y, far_left, far_right
        share = left / (left - right)
        contrast = math.sqrt(across * across + along * along)
        lean = 0.3 * contrast
        rises = (gradient_x > lean) + 2 * (gradient_x < -lean)
        rises += 4 * (gradient_y > lean) + 8 * (gradient_y < -lean)
        out[count, X], out[count, Y] = x + share * right_x, y + share * right_y
        out[count, CONTRAST], out[count, RISES] = contrast, rises
        count += 1
        if (x, y, right_x, right_y) == start:
            return count, True
        weak_run = weak_run + 1 if contrast < weak else 0
        known_run = known_run + 1 if known[y, x] & rises else 0
        if weak_run > MAX_WEAK_CROSSINGS or known_run > MAX_KNOWN_CROSSINGS:
            break
    return count - weak_run, False


@helper
def _raise_mask(strongest: np.ndarray, line: np.ndarray, block_px: int) -> None:
    """Record the line's contrast in the blocks that it crosses, and in their neighbours."""
    for index in range(0, len(line), block_px):
        column, row = int(line[index, X] / block_px), int(line[index, Y] / block_px)
        contrast = np.uint8(min(line[index, CONTRAST], 255))
        for y in range(row, row + 3):
            for x in range(column, column + 3):
                strongest[y, x] = max(strongest[y, x], contrast)


@inner
def _boundaries(
    planes: np.ndarray,
    peaks: np.ndarray,
    tail: np.ndarray,
    max_points: int,
) -> LevelLines:
    _, height, width = planes.shape
    # Bits say in which directions an edge has been traced, so a thin stroke keeps both sides.
    margined = np.zeros((2, height + 2, width + 2), np.uint8)
    tried, known = margined[0, 1:, 1:], margined[1, 1:, 1:]
    longest = min(max_points, 40 * (height + width))
    line = np.empty((2 * longest + 1, 4), np.float32)
    backward = np.empty((longest, 4), np.float32)
    xy = np.empty((max_points + len(line), 2), np.float32)
    contrast = np.empty(len(xy), np.uint8)
    starts = np.zeros(len(xy) // MIN_CROSSINGS + 2, np.int32)
    closed = np.zeros(len(starts), np.bool_)
    log_tests = math.log(1 + len(peaks) / MIN_CROSSINGS)
    strongest = np.zeros((height // MASK_PX + 3, width // MASK_PX + 3), np.uint8)
    far_strongest = np.zeros((height // FAR_MASK_PX + 3, width // FAR_MASK_PX + 3), np.uint8)
    lines = total = traced = 0
    for peak in peaks:
        if total >= max_points or traced >= 3 * max_points:
            break
        plane, x, y, step_y = (
            int64(peak.plane),
            int64(peak.x),
            int64(peak.y),
            int64(peak.is_vertical),
        )
        step_x = 1 - step_y
        u = planes[plane]
        near, far = int64(u[y, x]), int64(u[y + step_y, x + step_x])
        rises = _EVERY_DIRECTION if plane else (1 if far > near else 2) << 2 * step_y
        if (tried[y, x] | tried[y + step_y, x + step_x]) & rises:
            continue
        strength = abs(far - near)
        neighbour = max(
            float(strongest[y // MASK_PX + 1, x // MASK_PX + 1]),
            far_strongest[y // FAR_MASK_PX + 1, x // FAR_MASK_PX + 1] / 2,
        )
        if strength < MASKING[min(plane, 1)] * neighbour:
            continue
        # A scan that grazes an edge peaks on its flank.
        beside = int64(u[min(y + step_x, height - 1), min(x + step_y, width - 1)])
        if abs(beside - u[max(y - step_x, 0), max(x - step_y, 0)]) > 3 * strength:
            continue
        around = near + far + u[y - step_y, x - step_x] + u[y + 2 * step_y, x + 2 * step_x]
        # Between integers, so that no line meets a pixel centre.
        level = min(max(around // 4, min(near, far)), max(near, far) - 1) + 0.5
        if far > near:
            x, y, step_x, step_y = x + step_x, y + step_y, -step_x, -step_y
        weak = max(WEAK_SHARE * strength, 0.6 * MIN_CONTRAST)
        first = longest + 1
        count, is_closed = trace(
            u, known, x, y, step_x, step_y, level, int64(1), weak, line[first:]
        )
        end = first + count
        if not is_closed:
            count, _ = trace(
                u,
                known,
                x + step_x,
                y + step_y,
                -step_x,
                -step_y,
                level,
                int64(-1),
                weak,
                backward,
            )
            for index in range(count):
                for column in range(4):
                    line[first - 1 - index, column] = backward[index, column]
            first -= count
        count = end - first
        traced += count
        new = strong = firm = 0
        for index in range(count):
            point = line[first + index]
            rises = _EVERY_DIRECTION if plane else int(point[RISES])
            is_new = not known[int(point[Y] + 0.5), int(point[X] + 0.5)] & rises
            xy[total + index, 0], xy[total + index, 1] = point[X], point[Y]
            contrast[total + index] = min(255, int(point[CONTRAST]) + 1) if is_new else 0
            new += is_new
            strong += point[CONTRAST] >= 0.7 * strength
            firm += point[CONTRAST] >= weak
        is_kept = count >= MIN_CROSSINGS and new >= MIN_NEW_CROSSINGS
        if is_kept:
            # NFA = N · min over μ of B(l/2, k, H(μ)), k samples having |Du| ≥ μ (Tepper et al.)
            samples = 0.4 * count  # crossings lie 0.8 px apart
            is_kept = (
                log_tests
                + min(
                    log_binomial_tail(samples, strong / count, tail[plane, int(0.7 * strength)]),
                    log_binomial_tail(samples, firm / count, tail[plane, int(weak)]),
                )
                < 0
            )
        for index in range(first, end):
            # A weak stretch stays open to a line of another level that follows it better.
            if line[index, CONTRAST] >= weak:
                column, row = int(line[index, X] + 1.5), int(line[index, Y] + 1.5)
                rises = _EVERY_DIRECTION if plane else int(line[index, RISES])
                for layer in range(1 + is_kept):
                    for offset in range(-1, 2):
                        margined[layer, row + offset, column] |= rises
                    margined[layer, row, column - 1] |= rises
                    margined[layer, row, column + 1] |= rises
        if is_kept:
            _raise_mask(strongest, line[first:end], MASK_PX)
            _raise_mask(far_strongest, line[first:end], FAR_MASK_PX)
            total += count
            closed[lines] = is_closed
            lines += 1
            starts[lines] = total
    return LevelLines(xy[:total], contrast[:total], starts[: lines + 1], closed[:lines])
