"""Frames from the moments of a region. They follow a slanted view, and serve convex curves too."""

import math

import numpy as np

from app.runtime.kernel import helper, inner, int64, kernel
from app.shapes.frames.rows import UPRIGHT, WHOLE_AFFINE, WHOLE_SIMILAR, X, Y, put_frame

SPREADS_PER_UNIT = 4.5  # so that a region fills about as much of its frame as an R1R2 element
MAX_ELONGATION = 4.0  # beyond it, a region's width is too unsteady to normalise by


@kernel
def region_moments(polygon: np.ndarray) -> tuple[float, float, float, float, float]:
    """The centroid x, y and covariance xx, xy, yy of the region inside, by Green's theorem."""
    origin_x, origin_y = polygon[0, X], polygon[0, Y]
    area = sum_x = sum_y = xx = xy = yy = 0.0
    for index in range(1, len(polygon) - 1):
        ax, ay = polygon[index, X] - origin_x, polygon[index, Y] - origin_y
        bx, by = polygon[index + 1, X] - origin_x, polygon[index + 1, Y] - origin_y
        triangle = (ax * by - ay * bx) / 2
        area += triangle
        sum_x += triangle * (ax + bx) / 3
        sum_y += triangle * (ay + by) / 3
        xx += triangle * (ax * ax + ax * bx + bx * bx) / 6
        xy += triangle * (2 * ax * ay + ax * by + ay * bx + 2 * bx * by) / 12
        yy += triangle * (ay * ay + ay * by + by * by) / 6
    if abs(area) < 1:
        return origin_x, origin_y, 0.0, 0.0, 0.0
    x, y = sum_x / area, sum_y / area
    return origin_x + x, origin_y + y, xx / area - x * x, xy / area - x * y, yy / area - y * y


@helper
def affine_frame(
    moments: tuple[float, float, float, float, float],
    dx: float,
    dy: float,
    middle: int,
    kind: int,
    frames: np.ndarray,
    total: int,
) -> int:
    """The frame in which the region is round, with x along the unit vector (dx, dy)."""
    x, y, xx, xy, yy = moments
    determinant = xx * yy - xy * xy
    if determinant <= 0 or xx <= 0:
        return total
    largest = (xx + yy) / 2 + math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    widening = max(0.0, largest / MAX_ELONGATION**2 - determinant / largest)
    xx, yy = xx + widening, yy + widening
    determinant = xx * yy - xy * xy
    # Cholesky's factor in the basis of (dx, dy) and its normal.
    across = math.sqrt(xx * dy * dy - 2 * xy * dx * dy + yy * dx * dx)
    along = SPREADS_PER_UNIT * math.sqrt(determinant) / across
    vx = SPREADS_PER_UNIT * (xy * dx - xx * dy) / across
    vy = SPREADS_PER_UNIT * (yy * dx - xy * dy) / across
    return put_frame(frames, total, x, y, along * dx, along * dy, vx, vy, middle, kind)


@inner
def whole_frames(curve: np.ndarray, count: int, frames: np.ndarray, total: int) -> int:
    """Frames at a closed curve's centroid, with y towards its farthest points, and upright.

    A ring has no farthest point, and most marks are seen the right way up.
    """
    moments = region_moments(curve[:count])
    x, y, xx, xy, yy = moments
    determinant = xx * yy - xy * xy
    if determinant <= 0 or xx <= 0:
        return total
    total = affine_frame(moments, 1.0, 0.0, int64(0), UPRIGHT, frames, total)
    radii = np.empty(count)
    for kind in (WHOLE_AFFINE, WHOLE_SIMILAR):
        a, b, c = (yy, -xy, xx) if kind == WHOLE_AFFINE else (1.0, 0.0, 1.0)
        for index in range(count):
            dx, dy = curve[index, X] - x, curve[index, Y] - y
            radii[index] = a * dx * dx + 2 * b * dx * dy + c * dy * dy
        farthest = radii.max()
        if kind == WHOLE_AFFINE and farthest < 1.15 * radii.min():
            continue  # an ellipse has no direction of its own
        for _ in range(4 if kind == WHOLE_AFFINE else 2):
            far = int(np.argmax(radii))
            if radii[far] < 0.75 * farthest:
                break
            dx, dy = curve[far, X] - x, curve[far, Y] - y
            nx, ny = a * dx + b * dy, b * dx + c * dy
            norm = math.sqrt(nx * nx + ny * ny)
            nx, ny = nx / norm, ny / norm
            if kind == WHOLE_AFFINE:
                total = affine_frame(moments, ny, -nx, far, kind, frames, total)
            else:
                unit = SPREADS_PER_UNIT * math.sqrt((xx + yy) / 2)
                total = put_frame(
                    frames, total, x, y, unit * ny, -unit * nx, unit * nx, unit * ny, far, kind
                )
            for step in (-1, 1):  # clear this hill, so that the next frame takes another
                index, height = far, farthest
                for walked in range(count // 2):
                    index = (index + step) % count
                    if walked > count // 10 and radii[index] > height:
                        break
                    height, radii[index] = radii[index], 0
            radii[far] = 0
    return total
