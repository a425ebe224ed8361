"""What happens to a picture between two sightings. A pose is 3x3, from old pixels to new."""

import cv2
import numpy as np

from app.synthetic.marks import turn


def disguise(picture: np.ndarray, seed: int, slant: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """In two new colours, turned, shrunk and worn. `slant` is the viewing angle, in radians."""
    rng = np.random.default_rng([5, seed])
    side = int(1.1 * max(picture.shape[:2]))
    zoom = rng.uniform(0.5, 0.85)
    pose = random_pose(rng, picture, zoom, slant, np.full(2, side / 2))
    ground = np.full((side, side, 3), rng.uniform(0, 255, 3), np.uint8)
    return _print(picture, pose, ground, rng), pose


def paste(mark: np.ndarray, backdrop: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The mark's ink painted in one colour, somewhere on the backdrop."""
    rng = np.random.default_rng([6, seed])
    size = np.array(backdrop.shape[1::-1])
    side = rng.uniform(0.4, 0.6) * size.min()
    centre = rng.uniform(0.6 * side, size - 0.6 * side)
    pose = random_pose(rng, mark, side / max(mark.shape[:2]), rng.uniform(0, 0.4), centre)
    return _print(mark, pose, backdrop, rng), pose


def wear(picture: np.ndarray, seed: int) -> np.ndarray:
    """Blurred, grainy and saved as a JPEG."""
    rng = np.random.default_rng([7, seed])
    blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.0))
    grain = rng.standard_normal(picture.shape[:2], np.float32) * np.float32(rng.uniform(0, 3))
    grainy = cv2.add(blurred, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    _, saved = cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR))


def bend(
    picture: np.ndarray, rng: np.random.Generator, shift_px: float, knots: int = 4
) -> np.ndarray:
    """Moved smoothly, by about `shift_px` along each axis."""
    height, width = picture.shape[:2]
    shifts = shift_px * rng.standard_normal((knots, knots, 2), np.float32)
    places = cv2.resize(shifts, (width, height), interpolation=cv2.INTER_CUBIC)
    rows, columns = np.indices((height, width), np.float32)
    from_x, from_y = columns + places[..., 0], rows + places[..., 1]
    return cv2.remap(picture, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def random_pose(
    rng: np.random.Generator, picture: np.ndarray, zoom: float, slant: float, centre: np.ndarray
) -> np.ndarray:
    first, second = rng.uniform(0, 2 * np.pi, 2)
    linear = zoom * turn(first) * [1, np.cos(slant)] @ turn(second)
    shift = centre - linear @ (np.array(picture.shape[1::-1]) / 2)
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])


def _print(
    picture: np.ndarray, pose: np.ndarray, ground: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Darkness becomes the opacity of an ink that stands out from the ground."""
    ink = 255 - cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    ink = cv2.GaussianBlur(ink, (0, 0), 0.4 / np.sqrt(abs(np.linalg.det(pose))))
    ink = cv2.warpAffine(ink, pose[:2], ground.shape[1::-1])
    is_dark_ground = np.mean(cv2.mean(ground, ink)[:3]) < 128
    colour = np.full_like(ground, rng.uniform(0, 70, 3) + (185 if is_dark_ground else 0))
    opacity = ink.astype(np.float32) / 255
    return wear(cv2.blendLinear(colour, ground, opacity, 1 - opacity), int(rng.integers(2**31)))
