"""From pairs of elements to first poses: one pair of frames gives a whole affine map."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from app.matching.pose.homographies import FRAME, placed_frames
from app.matching.pose.repeats import novelty, room_for
from app.matching.shortlist import Votes
from app.runtime.kernel import brief, float64, helper, inlined, inner, kernel
from app.runtime.lanes import LANES, bits, counting, load, lowest_bit
from app.runtime.sharing import in_halves

MAX_SEEDS = 32
MAX_PAIRS = 400
REPEATS_SOUGHT = 24  # among the pairs just before
AXIS_WEIGHT = 0.15  # beside a centre
MAX_STRETCH = 4.0  # of one direction against the other: a slant of 75°
SLACK = 8  # the last row of `Pairs.columns`
# What the kernels give: `pose` maps stored to query pixels, and `owner` is the page's place.
FOUND = np.dtype(
    [("pose", "f8", (3, 3))]
    + [(name, "f8") for name in ("x", "y", "radius", "support", "zoom")]
    + [("owner", "i8"), ("rank", "i8")],
    align=True,
)


class Pairs(NamedTuple):
    """Of one page."""

    seen: np.ndarray  # frames
    stored: np.ndarray
    gains: np.ndarray
    # For lanes: rows of x, y, vx and vy, seen and then stored, and of the slack that the frame's
    # size gives, squared. That is -inf once a pose has taken the pair, and past the last one.
    columns: np.ndarray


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
    frames = [v.stored.frames.take(own[:, 1], 0) for v, own in zip(batch, pairs, strict=True)]
    gains = [votes.gains[:MAX_PAIRS] for votes in batch]
    starts = np.cumsum([0, *map(len, pairs)])
    joined = np.concatenate(frames), np.concatenate(pairs), np.concatenate(gains), starts

    def of_pages(pages: Sequence[int]) -> list[np.ndarray]:
        return [_poses_of_pages(query_frames, *joined, np.array(pages), mirror, most)]

    halves = in_halves(of_pages, range(len(batch)))
    found = np.concatenate(halves, dtype=FOUND)
    for at in np.argsort(-found["support"], kind="stable").tolist():
        pose, x, y, radius, support, zoom, owner, rank = found[at].item()
        yield Hypothesis(batch[owner], pose, (x, y), radius, support, zoom, rank)


@kernel
def _poses_of_pages(
    query_frames: np.ndarray,
    stored_frames: np.ndarray,
    pairs: np.ndarray,
    gains: np.ndarray,
    starts: np.ndarray,
    pages: np.ndarray,
    mirror: bool,
    most: int,
) -> np.ndarray:
    """`stored_frames` has a row for each pair. Page i owns the pairs starts[i]:starts[i + 1]."""
    asked, found, total = placed_frames(query_frames), np.zeros(most * len(pages), FOUND), 0
    for page in pages:
        first, end, room = starts[page], starts[page + 1], found[total : total + most]
        own = _pairs_of(asked, pairs[first:end], stored_frames[first:end], gains[first:end])
        for rank in range(_poses(own, mirror, room)):
            found[total].owner, found[total].rank = page, rank
            total += 1
    return found[:total]


@inner
def _pairs_of(asked: np.ndarray, pairs: np.ndarray, frames: np.ndarray, gains: np.ndarray) -> Pairs:
    seen, stored = np.empty(len(pairs), FRAME), placed_frames(frames)
    columns = np.zeros((SLACK + 1, len(seen) + LANES), np.float32)
    columns[SLACK] = -np.inf
    for pair in range(len(seen)):
        seen[pair] = asked[pairs[pair, 0]]
        one, other = seen[pair], stored[pair]
        if pairs[pair, 2]:
            one.ux, one.uy = -one.ux, -one.uy
        values = one.x, one.y, one.vx, one.vy, other.x, other.y, other.vx, other.vy
        for row in range(SLACK):
            columns[row, pair] = values[row]
        columns[SLACK, pair] = (0.3 * one.size_px) ** 2
    return Pairs(seen, stored, gains, columns)


@inner
def _poses(pairs: Pairs, mirror: bool, found: np.ndarray) -> int:
    """Fill `found`, each pose from the largest group of pairs that the earlier ones left."""
    seen, stored, gains, columns = pairs
    group, places = np.empty(len(seen), np.int64), room_for(len(seen))
    supports = np.full(len(seen), np.inf)  # upper bounds, since groups only lose pairs
    for total, own in enumerate(found):
        best, seeds, pose = -1, 0, own.pose
        for seed in range(len(seen)):
            if columns[SLACK, seed] < 0 or seeds == MAX_SEEDS:
                continue
            seeds += 1
            if best >= 0 and supports[seed] <= supports[best]:
                continue
            _pose_of(seen[seed], stored[seed], pose)
            if mirror or pose[0, 0] * pose[1, 1] > pose[0, 1] * pose[1, 0]:
                size = _group(columns, seed, pose, 0.3, group)
                supports[seed] = _support(seen, gains, group[:size], places)
                best = seed if best < 0 or supports[seed] > supports[best] else best
        if best < 0:
            return total
        _pose_of(seen[best], stored[best], pose)
        for drift in (0.3, 0.15):
            size = _group(columns, best, pose, drift, group)
            _refit(seen, stored, gains, group[:size], own)
        own.support, pose[2, 2] = _support(seen, gains, group[:size], places), 1
        own.zoom = zoom_of(pose[0, 0], pose[0, 1], pose[1, 0], pose[1, 1])
        for pair in group[:size]:
            columns[SLACK, pair] = -np.inf
    return len(found)


@brief
def zoom_of(a: float, b: float, c: float, d: float) -> float:
    """The mean enlargement by the matrix [[a, b], [c, d]], or 0 if no view could give it."""
    area = abs(a * d - b * c)
    is_view = a * a + b * b + c * c + d * d < (MAX_STRETCH + 1 / MAX_STRETCH) * area
    return math.sqrt(area) if is_view else 0.0


@helper
def _pose_of(seen: Any, stored: Any, pose: np.ndarray) -> None:
    """The affine map that takes the stored frame to the seen one."""
    determinant = stored.ux * stored.vy - stored.uy * stored.vx
    for row, (at, u, v) in enumerate(((seen.x, seen.ux, seen.vx), (seen.y, seen.uy, seen.vy))):
        a = (u * stored.vy - v * stored.uy) / determinant
        b = (v * stored.ux - u * stored.vx) / determinant
        pose[row, 0], pose[row, 1], pose[row, 2] = a, b, at - a * stored.x - b * stored.y


@inlined
def _group(
    columns: np.ndarray, seed: int, pose: np.ndarray, drift: float, group: np.ndarray
) -> int:
    """The seed, then the pairs that agree with its pose, which may drift by so much a pixel."""
    group[0], size = seed, 1
    seen_x, seen_y, seen_vx, seen_vy, stored_x, stored_y, stored_vx, stored_vy, slacks = columns
    for first in range(0, len(group), LANES):
        x, y, u, v = (
            load(seen_x, first),
            load(seen_y, first),
            load(stored_x, first),
            load(stored_y, first),
        )
        off_x = pose[0, 0] * u + pose[0, 1] * v + pose[0, 2] - x
        off_y = pose[1, 0] * u + pose[1, 1] * v + pose[1, 2] - y
        x, y = x - seen_x[seed], y - seen_y[seed]
        agrees = off_x * off_x + off_y * off_y <= load(slacks, first) + drift**2 * (x * x + y * y)
        # Only y is compared: a symmetric element does not know its own x.
        x, y, u, v = (
            load(seen_vx, first),
            load(seen_vy, first),
            load(stored_vx, first),
            load(stored_vy, first),
        )
        off_x, off_y = pose[0, 0] * u + pose[0, 1] * v - x, pose[1, 0] * u + pose[1, 1] * v - y
        agrees = agrees & (off_x * off_x + off_y * off_y < 0.25 * (x * x + y * y))
        members = bits(agrees & (counting(first) != seed))
        while members:
            group[size], members = first + lowest_bit(members), members & members - 1
            size += 1
    return size


@helper
def _support(seen: np.ndarray, gains: np.ndarray, group: np.ndarray, places: np.ndarray) -> float:
    """The sum of the gains. Elements that cover the same place are one piece of evidence."""
    support = 0.0
    for rank, pair in enumerate(group):
        support += novelty(seen[pair], places, max(0, rank - REPEATS_SOUGHT), rank) * gains[pair]
    return support


@helper
def _refit(
    seen: np.ndarray, stored: np.ndarray, gains: np.ndarray, group: np.ndarray, found: Any
) -> None:
    """The pose and its disc, by least squares on the centres and axes of the frames."""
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
    for row, (x, y, at) in enumerate(((ux, uy, seen_x), (vx, vy, seen_y))):
        a, b = (x * yy - y * xy) / determinant, (y * xx - x * xy) / determinant
        found.pose[row, 0], found.pose[row, 1] = a, b
        found.pose[row, 2] = at - a * stored_x - b * stored_y
    found.x, found.y, found.radius = seen_x, seen_y, math.sqrt(spread / weight)
