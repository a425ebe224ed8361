"""Local frames on a curve: the places and axes in which a shape element is read.

Bitangents, flat parts and inflexions give the similarity frame R1R2 of Musé et al. (section 3.1).
The region inside a closed curve, or between a curve and its bitangent, gives an affine one.
"""

import math

import numpy as np

from app.runtime.kernel import helper, inner, int64, kernel
from app.shapes.frames.regions import affine_frame, region_moments, whole_frames
from app.shapes.frames.rows import (
    ANGLE,
    BITANGENT,
    COLUMNS,
    CONTRAST,
    FLAT_PART,
    INFLEXION,
    LINE,
    MIDDLE,
    POCKET,
    X,
    Y,
    put_frame,
)
from app.shapes.lines.level_lines import LevelLines

INFLEXION_TURN = 0.3  # rad that the tangent must turn back; less is pixel noise
FLAT_TURN = 0.22  # rad within which the tangents of a flat part stay
MIN_FLAT_POINTS = 6
MIN_POCKET_DEPTH_PX = 1.5
# Short of a right angle, or noise would decide whether a square corner ends the frame.
PERPENDICULAR = 1.3
INSET = 0.3  # the centre lies this many |R1R2| inside the tangent


@helper
def quick_angle(y: float, x: float) -> float:
    """atan2 to within 0.005 rad, several times faster."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-12)
    angle = ratio * (math.pi / 4 + 0.273 * (1 - ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@helper
def neighbours_of(index: int, count: int, is_closed: int) -> tuple[int, int]:
    """The two points whose chord gives the tangent at this one."""
    last = count - 1
    return index - 1 if index else last * is_closed, index + 1 if index < last else last * (
        1 - is_closed
    )


@helper
def as_byte(angle: float) -> int:
    """In 256ths of a turn."""
    return math.floor(angle * 128 / math.pi + 0.5) & 255


@kernel
def find_frames(lines: LevelLines) -> tuple[np.ndarray, np.ndarray]:
    """The frames, and the tangent's angle at every point in 256ths of a turn."""
    xy, contrast, starts, closed = lines
    frames = np.empty((len(xy) + 16, COLUMNS), np.float32)
    angles = np.empty(len(xy), np.uint8)
    # A closed curve is laid out three times, so that walks from the middle copy need no wrap.
    unrolled = np.empty((3 * len(xy), 3))
    turns = np.empty(3 * len(xy), np.int64)
    total = int64(0)
    for line in range(len(closed)):
        start, count = starts[line], starts[line + 1] - starts[line]
        curve = unrolled[: 3 * count if closed[line] else count]
        _unroll(xy[start : start + count], closed[line], curve)
        first = count if closed[line] else 0
        strength, new = 0.0, 0
        for index in range(count):
            angles[start + index] = as_byte(curve[index, ANGLE])
            strength += contrast[start + index]
            new += contrast[start + index] > 0
        before = total
        room = frames[: before + count + 8]
        inflexions = turns[: _inflexions(curve, turns)]
        if closed[line]:
            total = whole_frames(curve, count, room, total)
        total = _pocket_frames(curve, inflexions, first, count, room, total)
        total = _tangent_frames(curve, inflexions, first, count, room, total)
        for index in range(before, total):
            frames[index, LINE] = line
            frames[index, MIDDLE] = start + int(frames[index, MIDDLE]) % count
            frames[index, CONTRAST] = strength / max(new, 1)
    return frames[:total], angles


@helper
def _unroll(xy: np.ndarray, closed: bool, curve: np.ndarray) -> None:
    """Rows of x, y and the tangent's angle, unwrapped."""
    count = len(xy)
    angle = 0.0
    for index in range(count + closed):
        at = index if index < count else 0
        before, after = neighbours_of(at, count, closed)
        turn = quick_angle(xy[after, 1] - xy[before, 1], xy[after, 0] - xy[before, 0]) - angle
        angle += turn - 2 * math.pi * math.floor(turn / (2 * math.pi) + 0.5)
        curve[index, X], curve[index, Y], curve[index, ANGLE] = xy[at, 0], xy[at, 1], angle
    for index in range(count + 1, len(curve)):
        curve[index, X], curve[index, Y] = curve[index - count, X], curve[index - count, Y]
        curve[index, ANGLE] = curve[index - count, ANGLE] + angle - curve[0, ANGLE]


@helper
def _inflexions(curve: np.ndarray, found: np.ndarray) -> int:
    """Where the tangent's angle is extreme."""
    count = lowest = highest = rising = 0
    for index in range(len(curve)):
        angle = curve[index, ANGLE]
        lowest = index if angle < curve[lowest, ANGLE] else lowest
        highest = index if angle > curve[highest, ANGLE] else highest
        if rising >= 0 and angle < curve[highest, ANGLE] - INFLEXION_TURN:
            found[count], rising, lowest = highest, -1, index
            count += 1
        elif rising <= 0 and angle > curve[lowest, ANGLE] + INFLEXION_TURN:
            found[count], rising, highest = lowest, 1, index
            count += 1
    if rising:
        found[count] = highest if rising > 0 else lowest
        count += 1
    return count


@helper
def _reach(curve: np.ndarray, start: int, step: int, dx: float, dy: float, limit: int) -> int:
    """The first point at which the tangent is perpendicular to (dx, dy), or -1."""
    turn = quick_angle(dy, dx) - curve[start, ANGLE]
    heading = curve[start, ANGLE] + turn - 2 * math.pi * math.floor(turn / (2 * math.pi) + 0.5)
    end = min(len(curve) - 1, start + limit) if step > 0 else max(0, start - limit)
    for index in range(start, end, step):
        off = abs(curve[index, ANGLE] - heading)
        if off > PERPENDICULAR and (off > 1.5 or abs(curve[index + step, ANGLE] - heading) <= off):
            return index
    return -1


@helper
def _muse_frame(
    curve: np.ndarray,
    back: int,
    front: int,
    dx: float,
    dy: float,
    limit: int,
    kind: int,
    frames: np.ndarray,
    total: int,
) -> int:
    """The frame R1R2 of the line of unit direction (dx, dy) that touches at `back` and `front`."""
    first, last = (
        _reach(curve, back, int64(-1), dx, dy, limit),
        _reach(curve, front, int64(1), dx, dy, limit),
    )
    if first < 0 or last < 0:
        return total
    x, y = (curve[back, X] + curve[front, X]) / 2, (curve[back, Y] + curve[front, Y]) / 2
    r1 = (curve[first, X] - x) * dx + (curve[first, Y] - y) * dy
    r2 = (curve[last, X] - x) * dx + (curve[last, Y] - y) * dy
    width, bisector = r2 - r1, (r1 + r2) / 2
    if width < 4:
        return total
    side, middle = 0.0, -1
    for index in range(first, last + 1):
        side += (curve[index, Y] - y) * dx - (curve[index, X] - x) * dy
        if middle < 0 and (curve[index, X] - x) * dx + (curve[index, Y] - y) * dy >= bisector:
            middle = index
    vx, vy = (-dy * width, dx * width) if side >= 0 else (dy * width, -dx * width)
    x, y = x + bisector * dx + INSET * vx, y + bisector * dy + INSET * vy
    return put_frame(frames, total, x, y, dx * width, dy * width, vx, vy, middle, kind)


@inner
def _tangent_frames(
    curve: np.ndarray,
    inflexions: np.ndarray,
    first: int,
    count: int,
    frames: np.ndarray,
    total: int,
) -> int:
    """Frames on flat parts, and on the inflexions outside them."""
    is_flat = np.zeros(len(curve), np.bool_)
    index = max(0, first - count // 2)
    while index < first + count:
        # Take the longest run among those that start inside the first one found.
        back, front = index, _flat_end(curve, index)
        if front - back >= MIN_FLAT_POINTS - 3:
            for later in range(index + 1, min(front, index + 4)):
                end = _flat_end(curve, later)
                if end - later > front - back:
                    back, front = later, end
        if front - back + 1 < MIN_FLAT_POINTS:
            index += 1
            continue
        index = front + 1
        dx, dy = curve[front, X] - curve[back, X], curve[front, Y] - curve[back, Y]
        length = math.sqrt(dx * dx + dy * dy)
        if not first <= (back + front) // 2 < first + count or _bends_on(curve, back, front):
            continue
        is_flat[back : front + 1] = True
        total = _muse_frame(
            curve, back, front, dx / length, dy / length, count // 2, FLAT_PART, frames, total
        )
    for at in inflexions:
        if first <= at < first + count and 0 < at < len(curve) - 1 and not is_flat[at]:
            angle = (curve[at - 1, ANGLE] + curve[at, ANGLE] + curve[at + 1, ANGLE]) / 3
            total = _muse_frame(
                curve,
                at,
                at,
                math.cos(angle),
                math.sin(angle),
                count // 2,
                INFLEXION,
                frames,
                total,
            )
    return total


@helper
def _flat_end(curve: np.ndarray, start: int) -> int:
    low = high = curve[start, ANGLE]
    for index in range(start + 1, len(curve)):
        low, high = min(low, curve[index, ANGLE]), max(high, curve[index, ANGLE])
        if high - low > FLAT_TURN:
            return index - 1
    return len(curve) - 1


@helper
def _bends_on(curve: np.ndarray, back: int, front: int) -> bool:
    """Is the run just a piece of a wide arc? Its direction would then be arbitrary."""
    length = front - back
    before = abs(curve[max(0, back - length), ANGLE] - curve[back, ANGLE])
    after = abs(curve[min(len(curve) - 1, front + length), ANGLE] - curve[front, ANGLE])
    within = abs(curve[front - length // 4, ANGLE] - curve[back + length // 4, ANGLE])
    return max(before, after) < 2 * FLAT_TURN or (
        within > 0.35 * FLAT_TURN and min(before, after) < 2 * FLAT_TURN
    )


@helper
def _offset(curve: np.ndarray, back: int, front: int, index: int) -> float:
    """The point's signed distance from the chord, times the chord's length."""
    dx, dy = curve[front, X] - curve[back, X], curve[front, Y] - curve[back, Y]
    return (curve[index, Y] - curve[back, Y]) * dx - (curve[index, X] - curve[back, X]) * dy


@helper
def _pocket_frames(
    curve: np.ndarray,
    inflexions: np.ndarray,
    first: int,
    count: int,
    frames: np.ndarray,
    total: int,
) -> int:
    """Slide a chord's ends outwards from one convex arc, or from three, until it is a bitangent."""
    end = len(curve) - 1
    for arc in range(len(inflexions) - 1):
        if not first <= inflexions[arc] < first + count:
            continue
        side = 1 if curve[inflexions[arc + 1], ANGLE] < curve[inflexions[arc], ANGLE] else -1
        for arcs in (1, 3):
            if arc + arcs >= len(inflexions):
                break
            back, front = inflexions[arc], inflexions[arc + arcs]
            moved = True
            while moved and front - back < count:
                moved = False
                for stride in (1, 3):  # the longer one steps over pixel noise
                    if back >= stride and side * _offset(curve, back, front, back - stride) < 0:
                        back, moved = back - stride, True
                    if (
                        front + stride <= end
                        and side * _offset(curve, back, front, front + stride) < 0
                    ):
                        front, moved = front + stride, True
            dx, dy = curve[front, X] - curve[back, X], curve[front, Y] - curve[back, Y]
            length = math.sqrt(dx * dx + dy * dy)
            if (
                moved
                or back == 0
                or front == end
                or length < 2
                or (first and front - back > count - 6)
            ):
                continue
            depth = overshoot = 0.0
            for index in range(back, front):
                offset = side * _offset(curve, back, front, index) / length
                depth, overshoot = max(depth, offset), min(overshoot, offset)
            if depth < MIN_POCKET_DEPTH_PX or overshoot < -0.5:
                continue
            dx, dy = dx / length, dy / length
            total = _muse_frame(curve, back, front, dx, dy, count // 2, BITANGENT, frames, total)
            if depth >= 2 * MIN_POCKET_DEPTH_PX:
                moments = region_moments(curve[back : front + 1])
                total = affine_frame(
                    moments, side * dx, side * dy, (back + front) // 2, POCKET, frames, total
                )
    return total
