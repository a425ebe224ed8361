"""From pairs of elements to first poses: one pair of frames gives a whole affine map."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app.matching.shortlist import Votes
from app.runtime.kernel import brief, helper, inner, kernel

MAX_SEEDS = 48
MAX_PAIRS = 400
MAX_STRETCH = 4.0  # of one direction against the other: a slant of 75°
# The kernels give rows: the map from stored to query pixels (2x3), then these fields.
CENTRE_X, CENTRE_Y, RADIUS, SUPPORT, ZOOM, OWNER, RANK, COLUMNS = range(6, 14)


class Hypothesis(NamedTuple):
    """An affine pose, and the disc of the query in which pairs agree with it."""

    votes: Votes
    pose: np.ndarray  # 3x3, stored to query working pixels
    centre: tuple[float, float]
    radius: float
    support: float
    zoom: float  # 0 if no view could give the pose
    rank: int  # among its page's


def hypotheses(
    query_frames: np.ndarray, batch: Sequence[Votes], mirror: bool, most: int
) -> Iterator[Hypothesis]:
    """Up to `most` for each page, the best supported first."""
    if not batch:
        return
    pairs = [votes.pairs[:MAX_PAIRS] for votes in batch]
    frames = [v.stored.frames[own[:, 1]] for v, own in zip(batch, pairs, strict=True)]
    rows = _poses_of_pages(
        query_frames,
        np.concatenate(frames),
        np.concatenate(pairs),
        np.concatenate([votes.gains[:MAX_PAIRS] for votes in batch]),
        np.cumsum([0, *map(len, pairs)]),
        mirror,
        most,
    )
    for index in np.argsort(-rows[:, SUPPORT], kind="stable"):
        *affine, x, y, radius, support, zoom, owner, rank = rows[index].tolist()
        pose = np.array([affine[:3], affine[3:], [0, 0, 1]])
        yield Hypothesis(batch[int(owner)], pose, (x, y), radius, support, zoom, int(rank))


@kernel
def _poses_of_pages(
    query_frames: np.ndarray,
    stored_frames: np.ndarray,
    pairs: np.ndarray,
    gains: np.ndarray,
    starts: np.ndarray,
    mirror: bool,
    most: int,
) -> np.ndarray:
    """`stored_frames` has a row for each pair. Page i owns the pairs starts[i]:starts[i + 1]."""
    seen, stored = np.empty((len(pairs), 7)), np.empty((len(pairs), 6))
    for pair in range(len(pairs)):
        for column in range(6):
            seen[pair, column] = query_frames[pairs[pair, 0], column]
            stored[pair, column] = stored_frames[pair, column]
        if pairs[pair, 2]:
            seen[pair, 2], seen[pair, 3] = -seen[pair, 2], -seen[pair, 3]
        seen[pair, 6] = math.sqrt(
            abs(seen[pair, 2] * seen[pair, 5] - seen[pair, 3] * seen[pair, 4])
        )
    found, total = np.empty((most * (len(starts) - 1), COLUMNS)), 0
    for page in range(len(starts) - 1):
        first, end, room = starts[page], starts[page + 1], found[total : total + most]
        for rank in range(
            _poses(seen[first:end], stored[first:end], gains[first:end], mirror, room)
        ):
            found[total, OWNER], found[total, RANK] = page, rank
            total += 1
    return found[:total]


@inner
def _poses(
    seen: np.ndarray, stored: np.ndarray, gains: np.ndarray, mirror: bool, found: np.ndarray
) -> int:
    """Fill `found`, each pose from the largest group of pairs that the earlier ones left."""
    count = len(seen)
    is_free = np.ones(count, np.bool_)
    pose, group = np.empty(6), np.empty(count, np.int64)
    supports = np.full(count, np.inf)  # upper bounds, since groups only lose pairs
    for total in range(len(found)):
        best, seeds = -1, 0
        for seed in range(count):
            if not is_free[seed] or seeds == MAX_SEEDS:
                continue
            seeds += 1
            if best >= 0 and supports[seed] <= supports[best]:
                continue
            _pose_of(seen[seed], stored[seed], pose)
            if mirror or pose[0] * pose[4] > pose[1] * pose[3]:
                size = _group(seen, stored, is_free, seed, pose, 0.3, group)
                supports[seed] = _support(seen, gains, group[:size])
                best = seed if best < 0 or supports[seed] > supports[best] else best
        if best < 0:
            return total
        _pose_of(seen[best], stored[best], pose)
        for slack in (0.3, 0.15):
            size = _group(seen, stored, is_free, best, pose, slack, group)
            radius = _refit(seen, stored, gains, group[:size], found[total])
            for column in range(6):
                pose[column] = found[total, column]
        found[total, RADIUS], found[total, SUPPORT] = radius, _support(seen, gains, group[:size])
        found[total, ZOOM] = zoom_of(pose[0], pose[1], pose[3], pose[4])
        for pair in group[:size]:
            is_free[pair] = False
    return len(found)


@brief
def zoom_of(a: float, b: float, c: float, d: float) -> float:
    """The mean enlargement by the matrix [[a, b], [c, d]], or 0 if no view could give it."""
    area = abs(a * d - b * c)
    is_view = a * a + b * b + c * c + d * d < (MAX_STRETCH + 1 / MAX_STRETCH) * area
    return math.sqrt(area) if is_view else 0.0


@helper
def _pose_of(seen: np.ndarray, stored: np.ndarray, pose: np.ndarray) -> None:
    determinant = stored[2] * stored[5] - stored[3] * stored[4]
    for axis in range(2):
        a = (seen[2 + axis] * stored[5] - seen[4 + axis] * stored[3]) / determinant
        b = (seen[4 + axis] * stored[2] - seen[2 + axis] * stored[4]) / determinant
        pose[3 * axis], pose[3 * axis + 1] = a, b
        pose[3 * axis + 2] = seen[axis] - a * stored[0] - b * stored[1]


@helper
def _group(
    seen: np.ndarray,
    stored: np.ndarray,
    is_free: np.ndarray,
    seed: int,
    pose: np.ndarray,
    slack: float,
    group: np.ndarray,
) -> int:
    """The seed, then the pairs that agree with its pose, which may drift by `slack` a pixel."""
    group[0], size = seed, 1
    for pair in range(len(seen)):
        if pair == seed or not is_free[pair]:
            continue
        x, y, unit = seen[pair, 0], seen[pair, 1], seen[pair, 6]
        off_x = pose[0] * stored[pair, 0] + pose[1] * stored[pair, 1] + pose[2] - x
        off_y = pose[3] * stored[pair, 0] + pose[4] * stored[pair, 1] + pose[5] - y
        apart = (x - seen[seed, 0]) ** 2 + (y - seen[seed, 1]) ** 2
        if off_x**2 + off_y**2 > (0.3 * unit) ** 2 + slack**2 * apart:
            continue
        # Only y is compared: a symmetric element does not know its own x.
        off_x = pose[0] * stored[pair, 4] + pose[1] * stored[pair, 5] - seen[pair, 4]
        off_y = pose[3] * stored[pair, 4] + pose[4] * stored[pair, 5] - seen[pair, 5]
        if off_x**2 + off_y**2 < 0.25 * (seen[pair, 4] ** 2 + seen[pair, 5] ** 2):
            group[size] = pair
            size += 1
    return size


@helper
def _support(seen: np.ndarray, gains: np.ndarray, group: np.ndarray) -> float:
    """The sum of the gains. Elements that cover the same place are one piece of evidence."""
    support = 0.0
    for rank, pair in enumerate(group):
        novelty = 1.0
        for earlier in group[max(0, rank - 24) : rank]:
            apart = (seen[pair, 0] - seen[earlier, 0]) ** 2 + (
                seen[pair, 1] - seen[earlier, 1]
            ) ** 2
            apart += (seen[pair, 6] - seen[earlier, 6]) ** 2
            novelty = min(novelty, 0.15 + 4 * apart / seen[pair, 6] ** 2)
        support += novelty * gains[pair]
    return support


@helper
def _refit(
    seen: np.ndarray, stored: np.ndarray, gains: np.ndarray, group: np.ndarray, row: np.ndarray
) -> float:
    """Least squares on the centres and axes of the frames. Returns the group's radius."""
    weight = seen_x = seen_y = stored_x = stored_y = 0.0
    for pair in group:
        weight += gains[pair]
        seen_x, seen_y = seen_x + gains[pair] * seen[pair, 0], seen_y + gains[pair] * seen[pair, 1]
        stored_x += gains[pair] * stored[pair, 0]
        stored_y += gains[pair] * stored[pair, 1]
    seen_x, seen_y, stored_x, stored_y = (
        seen_x / weight,
        seen_y / weight,
        stored_x / weight,
        stored_y / weight,
    )
    xx = xy = yy = ux = uy = vx = vy = spread = 0.0
    for pair in group:
        for axis in range(3):
            if axis == 1 and pair != group[0]:
                continue
            x, y = stored[pair, 2 * axis], stored[pair, 2 * axis + 1]
            u, v = seen[pair, 2 * axis], seen[pair, 2 * axis + 1]
            share = gains[pair] * 0.15
            if axis == 0:
                x, y, u, v, share = x - stored_x, y - stored_y, u - seen_x, v - seen_y, gains[pair]
                spread += share * (2 * (u * u + v * v) + 0.6 * seen[pair, 6] ** 2)
            xx, xy, yy = xx + share * x * x, xy + share * x * y, yy + share * y * y
            ux, uy = ux + share * u * x, uy + share * u * y
            vx, vy = vx + share * v * x, vy + share * v * y
    determinant = xx * yy - xy * xy
    row[0], row[1] = (ux * yy - uy * xy) / determinant, (uy * xx - ux * xy) / determinant
    row[3], row[4] = (vx * yy - vy * xy) / determinant, (vy * xx - vx * xy) / determinant
    row[2] = seen_x - row[0] * stored_x - row[1] * stored_y
    row[5] = seen_y - row[3] * stored_x - row[4] * stored_y
    row[CENTRE_X], row[CENTRE_Y] = seen_x, seen_y
    return math.sqrt(spread / weight)
