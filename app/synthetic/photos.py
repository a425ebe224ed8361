"""A mark as a camera meets it: in some finish, on some surface, small or at a slant."""

import cv2
import numpy as np

from app.synthetic.disguises import random_pose, wear
from app.synthetic.finishes import FINISHES, Coat, contrasting, flat, thickened
from app.synthetic.marks import fill, primitive

FINISH_ODDS = np.array([6, 3, 2, 2, 2, 3, 2, 2, 2, 1]) / 25


def photograph(
    mark: np.ndarray, backdrop: np.ndarray, side_px: float, seed: int, finish: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The square mark, `side_px` wide, near the backdrop's middle; and the pose to it."""
    rng = np.random.default_rng([9, seed])
    ink = 1 - cv2.cvtColor(mark, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    if rng.random() < 0.25:
        ink = thickened(ink, rng.normal(0, 0.005 * len(ink)))
    size = np.array(backdrop.shape[1::-1])
    centre = size / 2 + rng.uniform(-0.3, 0.3, 2) * (size - side_px).clip(0)
    pose = random_pose(rng, mark, side_px / len(mark), 1.05 * rng.random() ** 2, centre)
    left, top = (centre - side_px / 3).clip(0).astype(int)
    ground = backdrop[top : top + int(side_px / 1.5), left : left + int(side_px / 1.5)].mean((0, 1))
    plate = _plate(len(ink), ground, rng) if rng.random() < 0.25 else None
    chosen = FINISHES[rng.choice(len(FINISHES), p=FINISH_ODDS) if finish is None else finish]
    coat = chosen(ink, plate.colour[0, 0] if plate else ground, rng)
    return wear(_lay(coat.over(plate) if plate else coat, pose, backdrop), seed), pose


def on_a_bottle(label: np.ndarray, wrap: float) -> np.ndarray:
    """The label seen from the front, when its width goes `wrap` radians round an upright bottle."""
    height, width = label.shape[:2]
    radius = width / wrap
    rows, columns = np.indices((height, int(2 * radius)), np.float32)
    angle = np.arcsin((columns / np.float32(radius) - 1).clip(-1, 1))
    sag = np.float32(0.15 * radius) * (1 - np.cos(angle))
    from_x = np.float32(width / 2) + np.float32(radius) * angle
    return cv2.remap(label, from_x, rows + sag, cv2.INTER_LINEAR, borderValue=(70, 40, 20))


def _plate(side: int, ground: np.ndarray, rng: np.random.Generator) -> Coat:
    shape = np.zeros((side, side), np.uint8)
    fill(shape, side / 2 * (1 + 0.98 * primitive(rng, int(rng.choice([4, 4, 64])))), 255)
    return flat(shape / np.float32(255), contrasting(ground, rng, 0), rng)


def _lay(coat: Coat, pose: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    blur = 0.4 / np.sqrt(abs(np.linalg.det(pose)))
    paint = cv2.merge(
        [*cv2.split(coat.colour.clip(0, 255) * coat.opacity[..., None]), coat.opacity]
    )
    paint = cv2.warpAffine(cv2.GaussianBlur(paint, (0, 0), blur), pose[:2], backdrop.shape[1::-1])
    return cv2.convertScaleAbs(paint[..., :3] + backdrop * (1 - paint[..., 3:]))
