"""Arithmetic on poses, which are 3x3 homographies, and on the frames that they carry."""

import math

import numpy as np

from app.runtime.kernel import brief, helper, inlined, inner
from app.runtime.lanes import Lanes

# A centre, the images of the unit x and y vectors, and the root of the area that they span.
FRAME = np.dtype(
    [(name, "f4") for name in ("x", "y", "ux", "uy", "vx", "vy", "size_px")], align=True
)


@inner
def placed_frames(rows: np.ndarray) -> np.ndarray:
    """Rows of `Shapes.frames`, as records."""
    frames: np.ndarray = np.empty(len(rows), FRAME)
    for row, frame in enumerate(frames):
        frame.x, frame.y, frame.ux, frame.uy, frame.vx, frame.vy = rows[row]
        frame.size_px = math.sqrt(abs(frame.ux * frame.vy - frame.uy * frame.vx))
    return frames


@brief
def inverse(pose: np.ndarray) -> np.ndarray:
    adjugate = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            a, b, c, d = (row + 1) % 3, (row + 2) % 3, (column + 1) % 3, (column + 2) % 3
            adjugate[column, row] = pose[a, c] * pose[b, d] - pose[a, d] * pose[b, c]
    determinant = 0.0
    for column in range(3):
        determinant += pose[0, column] * adjugate[column, 0]
    return adjugate / determinant


@brief
def distortion_of(
    pose: np.ndarray, centre: tuple[float, float], side: float
) -> tuple[float, float]:
    """How far the pose is from a similarity where it gives `centre`, and its handedness.

    The first is the ln of its stretch, plus half its change of scale over `side`.
    """
    back, (x, y) = inverse(pose), centre
    a, b, c, d = jacobian(pose, centre)
    direct, mirrored = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
    receding = math.hypot(back[2, 0], back[2, 1]) / abs(
        back[2, 0] * x + back[2, 1] * y + back[2, 2]
    )
    stretch = (direct + mirrored) / abs(direct - mirrored)
    return math.log(stretch) + receding * side / 2, math.copysign(1, direct - mirrored)


@brief
def jacobian(pose: np.ndarray, centre: tuple[float, float]) -> tuple[float, float, float, float]:
    """The pose's linear part, row by row, where it gives `centre`."""
    back, (x, y) = inverse(pose), centre
    scale = back[2, 0] * x + back[2, 1] * y + back[2, 2]
    return (
        (pose[0, 0] - x * pose[2, 0]) * scale,
        (pose[0, 1] - x * pose[2, 1]) * scale,
        (pose[1, 0] - y * pose[2, 0]) * scale,
        (pose[1, 1] - y * pose[2, 1]) * scale,
    )


@inlined
def projected(x: Lanes, y: Lanes, pose: np.ndarray) -> tuple[Lanes, Lanes, Lanes]:
    """Of one point, or of a point in each lane."""
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2],
    )


@helper
def carried_frame(
    frames: np.ndarray, row: int, pose: np.ndarray
) -> tuple[float, float, float, float, float, float]:
    """Its centre, and its two axes under the pose's linear part there."""
    x, y, ax, ay, bx, by = frames[row]
    x, y, w = projected(x, y, pose)
    x, y = x / w, y / w
    a, b = (pose[0, 0] - x * pose[2, 0]) / w, (pose[0, 1] - x * pose[2, 1]) / w
    c, d = (pose[1, 0] - y * pose[2, 0]) / w, (pose[1, 1] - y * pose[2, 1]) / w
    return x, y, a * ax + b * ay, c * ax + d * ay, a * bx + b * by, c * bx + d * by


def nearest_similarity(pose: np.ndarray, centre: tuple[float, float]) -> np.ndarray:
    """The similarity, direct or mirrored, that acts most like the pose where it gives `centre`."""
    source = inverse(pose) @ (*centre, 1)
    a, b, c, d = jacobian(pose, centre)
    hand = math.copysign(1, a * d - b * c)
    cosine, sine = (a + hand * d) / 2, (c - hand * b) / 2
    similar = np.array([[cosine, -hand * sine, 0], [sine, hand * cosine, 0], [0, 0, 1]])
    similar[:2, 2] = centre - similar[:2, :2] @ source[:2] / source[2]
    return similar


def carried(xy: np.ndarray, pose: np.ndarray) -> np.ndarray:
    projective = xy @ pose[:, :2].T + pose[:, 2]
    return projective[:, :2] / projective[:, 2:]
