"""Pictures seen several times, and the potentials of the elements that two sightings share."""

from functools import lru_cache
from itertools import combinations

import cv2
import numpy as np

from app import synthetic
from app.shapes.extraction import Elements, find_elements
from app.shapes.potential.descriptors import by_parity
from app.synthetic.disguises import bend, random_pose
from app.synthetic.scenes import noise
from app.training.artwork import artwork

BACKDROPS = 200
SAME_FRAME = 0.3  # frames this close, in their own units, are one element
PAIRS_A_VIEW = 36  # or a few busy pictures would be most of what is learnt

Rng = np.random.Generator
View = tuple[np.ndarray, np.ndarray]  # a picture, and the pose to it from the original


def paired_potentials(seed: int) -> np.ndarray:
    """(sighting, parity, pair, input) float16."""
    rng = np.random.default_rng([11, seed])
    seen = [(_in_pixels(picture), pose) for picture, pose in views(seed, rng)]
    pairs = [
        _shared(first, second, to_second @ np.linalg.inv(to_first), rng)
        for (first, to_first), (second, to_second) in combinations(seen, 2)
    ]
    return np.concatenate(pairs, axis=2, dtype=np.float16)


def views(seed: int, rng: Rng) -> list[View]:
    if seed % 8 == 0:
        is_text = seed % 32 == 0
        original = synthetic.text_page(seed, 360, 300) if is_text else texture(seed, rng)
        return [
            (synthetic.wear(original, seed), np.eye(3)),
            *(_retaken(original, rng) for _ in "ab"),
        ]
    original = artwork(seed)
    return [(original, np.eye(3)), *(sighted(original, rng) for _ in "abc")]


def sighted(mark: np.ndarray, rng: Rng) -> View:
    side = np.exp(rng.uniform(np.log(36), np.log(280)))
    is_crop = side > 80 and rng.random() < 0.25
    size = int(side * rng.uniform(0.9, 1.2) if is_crop else max(1.2 * side, 256))
    if rng.random() < 0.35:  # redrawn, or on cloth
        mark = bend(mark, rng, rng.uniform(1, 5), int(rng.integers(3, 7)))
    picture, pose = synthetic.photograph(
        mark, _backdrop(size, rng), side, int(rng.integers(1 << 40))
    )
    if rng.random() < 0.06:
        picture = _faxed(picture, rng)
    return picture, pose


def texture(seed: int, rng: Rng) -> np.ndarray:
    """A scene, more or less overgrown with what stands for bark or foliage."""
    grains = (noise(rng, 320, 280, grain) * rng.uniform(0, 16) for grain in (3, 6, 12, 24))
    rough = np.sum(list(grains), axis=0) * np.float32(rng.uniform(0.2, 1.6))
    return cv2.add(synthetic.scene(seed, 320, 280), cv2.merge([rough] * 3), dtype=cv2.CV_8U)


def _backdrop(size: int, rng: Rng) -> np.ndarray:
    """From plain, through a blurred scene, to a sharp one."""
    left, top = rng.integers(0, 400 - size, 2)
    busy = _scene(int(rng.integers(BACKDROPS)))[top : top + size, left : left + size]
    share = float(rng.choice([0, 0.15, 0.4, 1], p=[0.2, 0.25, 0.25, 0.3]))
    plain = np.full_like(busy, (rng.uniform(0, 255) + rng.normal(0, 30, 3)).clip(0, 255))
    return cv2.addWeighted(busy, share, plain, 1 - share, 0)


@lru_cache(BACKDROPS)
def _scene(number: int) -> np.ndarray:
    rng = np.random.default_rng([12, number])
    return (
        cv2.resize(texture(number, rng), (400, 400))
        if number % 2
        else synthetic.scene(number, 400, 400)
    )


def _retaken(picture: np.ndarray, rng: Rng) -> View:
    zoom = np.exp(rng.uniform(-0.6, 0.5))
    pose = random_pose(rng, picture, zoom, rng.uniform(0, 0.8), np.full(2, 128.0))
    picture = cv2.GaussianBlur(picture, (0, 0), 0.45 / zoom)
    tone = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.4))
    view = cv2.warpAffine(picture, pose[:2], (256, 256), borderMode=cv2.BORDER_REFLECT)
    return synthetic.wear(cv2.LUT(view, tone.astype(np.uint8)), int(rng.integers(1 << 40))), pose


def _faxed(picture: np.ndarray, rng: Rng) -> np.ndarray:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    level, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    grainy = grey + rng.normal(rng.normal(0, 8), 8, grey.shape)
    return (255 * (grainy > level)).astype(np.uint8)


def _in_pixels(picture: np.ndarray) -> Elements:
    """With its frames in the picture's own pixels."""
    found = find_elements(picture)
    zoom = picture.shape[1] / (found.size[0] - 2 * found.margin)
    frames = zoom * (found.frames - [found.margin, found.margin, 0, 0, 0, 0])
    return found._replace(frames=frames)


def _shared(first: Elements, second: Elements, pose: np.ndarray, rng: Rng) -> np.ndarray:
    expected = (first.frames.reshape(-1, 3, 2) @ pose[:2, :2].T).reshape(-1, 6)
    expected[:, :2] += pose[:2, 2]
    units = np.sqrt(np.abs(np.linalg.det(expected[:, 2:].reshape(-1, 2, 2))))
    scale, flip = np.array([1.4, 1.4, 0.7, 0.7, 0.7, 0.7]), np.array([1, 1, -1, -1, 1, 1])
    asked, offered = expected * scale, np.vstack([second.frames, second.frames * flip]) * scale
    gaps = (asked**2).sum(1)[:, None] + (offered**2).sum(1) - 2 * asked @ offered.T
    is_paired = gaps.min(axis=1, initial=np.inf) < (SAME_FRAME * units) ** 2
    rows = rng.permutation(np.flatnonzero(is_paired))[:PAIRS_A_VIEW]
    partners = gaps[rows].argmin(axis=1) if len(rows) else rows
    is_flipped, partners = np.divmod(partners, max(len(second.frames), 1))
    pairs = np.array([by_parity(first.potential()[rows]), by_parity(second.potential()[partners])])
    pairs[1, 1, is_flipped > 0] *= -1
    return pairs
