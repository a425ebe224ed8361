"""A label on a bottle or a can: the page is rolled up, and its sides go out of sight.

Seen from afar, the point at height v and angle θ of a cylinder lies at a linear function of
(sin θ, cos θ, v). So only the axis and the radius have to be searched for.
"""

from typing import NamedTuple

import numpy as np

from app.matching.pose.contours import Contours
from app.matching.pose.hypotheses import Hypothesis
from app.matching.pose.second_look import (
    Correspondences,
    is_better,
    misfits,
    trusted_at,
    weights_of,
)
from app.shapes.potential.edge_potential import TANGENTS
from app.shapes.record import STEPS_PER_PX, places

WRAPS = 1.2, 2.0, 2.8, 3.8, 5.0, 6.2  # rad that the whole page goes round
SCALES = 6.0, 4.0, 2.5, 1.5, 1.0, 1.0  # of the tolerance, step by step
MIN_INLIERS = 9
EDGE_ON = 0.35  # what is foreshortened to less than this is out of sight


class Cylinder(NamedTuple):
    axis: int  # the page's coordinate that goes round
    per_px: float  # rad
    matrix: (
        np.ndarray
    )  # (4, 2), from `_terms` to where the rolled page lies in the flat one's place

    def place(self, xy: np.ndarray) -> np.ndarray:
        return _terms(xy, self.axis, self.per_px) @ self.matrix

    def along(self, xy: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.place(xy + steps) - self.place(xy)


def rolled(
    stored: Contours, hypothesis: Hypothesis, pairs: Correspondences
) -> tuple[Contours, Hypothesis] | None:
    """The page rolled as the pairs ask, and a pose for it: the best flat fit of the page itself."""
    if len(pairs.seen) < MIN_INLIERS:
        return None
    tried = [(axis, wrap / stored.size[axis]) for axis in (0, 1) for wrap in WRAPS]
    terms = np.array([_terms(pairs.kept, *way) for way in tried])
    flat = misfits(pairs, hypothesis.pose)
    squares = np.tile(flat, (len(tried), 1))
    for scale in SCALES:
        matrices = _least_squares(terms, pairs.seen, weights_of(squares, scale))
        squares = ((terms @ matrices - pairs.seen) ** 2).sum(axis=2) / pairs.tolerance_px**2
    best = int(weights_of(squares).sum(axis=1).argmax())
    weights = weights_of(squares[best])
    # With no more pairs than a flat pose, it would only roll out of sight what disagrees.
    if np.sum(squares[best] < 1) < MIN_INLIERS or not is_better(squares[best], flat):
        return None
    affine = _least_squares(
        np.column_stack([pairs.kept, np.ones(len(weights))]), pairs.seen, weights
    )
    pose = np.vstack([affine.T, [0, 0, 1]])
    if not abs(np.linalg.det(pose)) > 1e-6:
        return None
    matrix = (matrices[best] - np.outer([0, 0, 0, 1], affine[2])) @ np.linalg.inv(affine[:2])
    page = _roll(stored, Cylinder(*tried[best], matrix))
    return page, trusted_at(hypothesis, pose, pairs.seen[squares[best] < 1])


def _terms(xy: np.ndarray, axis: int, per_px: float) -> np.ndarray:
    angles, heights = per_px * xy[:, axis].astype(float), per_px * xy[:, 1 - axis]
    return np.column_stack([np.sin(angles), np.cos(angles), heights, np.ones(len(xy))])


def _least_squares(terms: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = (terms * weights[..., None]).swapaxes(-1, -2)
    return np.linalg.solve(weighted @ terms + 1e-9 * np.eye(terms.shape[-1]), weighted @ seen)


def _roll(stored: Contours, cylinder: Cylinder) -> Contours:
    lengths = stored.lines["end"] - stored.lines["start"]
    units = np.repeat(2.0 ** stored.lines["octave"] / STEPS_PER_PX, lengths)[:, None]
    xy, points = places(stored.points) * units, stored.points.copy()
    along = cylinder.along(xy, TANGENTS[points["angle"]])
    points["x"], points["y"] = np.rint(cylinder.place(xy) / units).clip(-32000, 32000).T
    points["angle"] = np.rint(np.arctan2(along[:, 1], along[:, 0]) * 128 / np.pi) % 256
    points["contrast"] *= _is_in_sight(xy, cylinder)
    centres = stored.frames[:, :2]
    axes = [cylinder.along(centres, 0.01 * stored.frames[:, at : at + 2]) / 0.01 for at in (2, 4)]
    frames = np.hstack([cylinder.place(centres), *axes], dtype=np.float32)
    frames[~_is_in_sight(centres, cylinder), :2] = -1e6
    points.flags.writeable = frames.flags.writeable = False  # as in a blob
    return stored._replace(points=points, frames=frames)


def _is_in_sight(xy: np.ndarray, cylinder: Cylinder) -> np.ndarray:
    (a, b), (c, d) = (cylinder.along(xy, step).T for step in np.eye(2))
    return a * d - b * c > EDGE_ON
