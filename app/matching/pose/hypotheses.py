"""From pairs of elements to first poses: one pair of frames gives a whole affine map."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from app.matching.pose.homographies import placed_frames
from app.matching.pose.repeats import novelty
from app.matching.shortlist import Votes
from app.runtime.kernel import brief, float64, helper, inner, kernel
from app.runtime.sharing import in_halves

MAX_SEEDS = 32
MAX_PAIRS = 400
REPEATS_SOUGHT = 24  # among the pairs just before
AXIS_WEIGHT = 0.15  # beside a centre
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
    rows = in_halves(partial(_rows_of_pages, query_frames, mirror, most), batch)
    for votes, row in sorted(rows, key=lambda found: -found[1][SUPPORT]):
        *affine, x, y, radius, support, zoom, _, rank = row
        pose = np.array([affine[:3], affine[3:], [0, 0, 1]])
        yield Hypothesis(votes, pose, (x, y), radius, support, zoom, int(rank))


def _rows_of_pages(
    query_frames: np.ndarray, mirror: bool, most: int, batch: Sequence[Votes]
) -> list[tuple[Votes, list[float]]]:
    pairs = [votes.pairs[:MAX_PAIRS] for votes in batch]
    frames = [v.stored.frames.take(own[:, 1], 0) for v, own in zip(batch, pairs, strict=True)]
    rows = _poses_of_pages(
        query_frames,
        np.concatenate(frames),
        np.concatenate(pairs),
        np.concatenate([votes.gains[:MAX_PAIRS] for votes in batch]),
        np.cumsum([0, *map(len, pairs)]),
        mirror,
        most,
    )
    return [(batch[int(row[OWNER])], row) for row in rows.tolist()]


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
    seen, stored = placed_frames(query_frames)[pairs[:, 0]], placed_frames(stored_frames)
    for pair, frame in enumerate(seen):
        if pairs[pair, 2]:
            frame.ux, frame.uy = -frame.ux, -frame.uy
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
def _pose_of(seen: Any, stored: Any, pose: np.ndarray) -> None:
    """The affine map, row by row, that takes the stored frame to the seen one."""
    determinant = stored.ux * stored.vy - stored.uy * stored.vx
    for row, (at, u, v) in enumerate(((seen.x, seen.ux, seen.vx), (seen.y, seen.uy, seen.vy))):
        a = (u * stored.vy - v * stored.uy) / determinant
        b = (v * stored.ux - u * stored.vx) / determinant
        pose[3 * row], pose[3 * row + 1], pose[3 * row + 2] = a, b, at - a * stored.x - b * stored.y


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
        x, y, unit = seen[pair].x, seen[pair].y, seen[pair].size_px
        off_x = pose[0] * stored[pair].x + pose[1] * stored[pair].y + pose[2] - x
        off_y = pose[3] * stored[pair].x + pose[4] * stored[pair].y + pose[5] - y
        apart = (x - seen[seed].x) ** 2 + (y - seen[seed].y) ** 2
        if off_x**2 + off_y**2 > (0.3 * unit) ** 2 + slack**2 * apart:
            continue
        # Only y is compared: a symmetric element does not know its own x.
        off_x = pose[0] * stored[pair].vx + pose[1] * stored[pair].vy - seen[pair].vx
        off_y = pose[3] * stored[pair].vx + pose[4] * stored[pair].vy - seen[pair].vy
        if off_x**2 + off_y**2 < 0.25 * (seen[pair].vx ** 2 + seen[pair].vy ** 2):
            group[size] = pair
            size += 1
    return size


@helper
def _support(seen: np.ndarray, gains: np.ndarray, group: np.ndarray) -> float:
    """The sum of the gains. Elements that cover the same place are one piece of evidence."""
    support = 0.0
    for rank, pair in enumerate(group):
        support += novelty(seen, pair, group[max(0, rank - REPEATS_SOUGHT) : rank]) * gains[pair]
    return support


@helper
def _refit(
    seen: np.ndarray, stored: np.ndarray, gains: np.ndarray, group: np.ndarray, row: np.ndarray
) -> float:
    """Least squares on the centres and axes of the frames. Returns the group's radius."""
    weight = seen_x = seen_y = stored_x = stored_y = 0.0
    for pair in group:
        weight += gains[pair]
        seen_x, seen_y = seen_x + gains[pair] * seen[pair].x, seen_y + gains[pair] * seen[pair].y
        stored_x += gains[pair] * stored[pair].x
        stored_y += gains[pair] * stored[pair].y
    seen_x, seen_y, stored_x, stored_y = (
        seen_x / weight,
        seen_y / weight,
        stored_x / weight,
        stored_y / weight,
    )
    xx = xy = yy = ux = uy = vx = vy = spread = 0.0
    for pair in group:
        one, other, gain = stored[pair], seen[pair], gains[pair]
        centres = one.x - stored_x, one.y - stored_y, other.x - seen_x, other.y - seen_y, gain
        spread += gain * (2 * (centres[2] ** 2 + centres[3] ** 2) + 0.6 * other.size_px**2)
        # Only the seed's x axis counts: a symmetric element does not know its own.
        x_axes = (
            float64(one.ux),
            float64(one.uy),
            float64(other.ux),
            float64(other.uy),
            AXIS_WEIGHT * gain * (pair == group[0]),
        )
        y_axes = (
            float64(one.vx),
            float64(one.vy),
            float64(other.vx),
            float64(other.vy),
            AXIS_WEIGHT * gain,
        )
        for x, y, u, v, share in (centres, x_axes, y_axes):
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
