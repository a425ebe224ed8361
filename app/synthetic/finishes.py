"""The ways in which firms show one mark. Each takes its ink, from 0 to 1, and gives a `Coat`."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from app.synthetic.marks import fill, outline, turn
from app.synthetic.scenes import noise

Rng = np.random.Generator


class Coat(NamedTuple):
    """Float32 paint, (h, w, 3) from 0 to 255, and how much of the ground it hides."""

    colour: np.ndarray
    opacity: np.ndarray

    def over(self, under: Coat) -> Coat:
        shown = under.opacity * (1 - self.opacity)
        colour = cv2.blendLinear(self.colour, under.colour, self.opacity + 1e-4, shown)
        return Coat(colour, self.opacity + shown)


def contrasting(ground: np.ndarray, rng: Rng, least: float = 60) -> np.ndarray:
    """A colour that is lighter or darker than the ground by `least`."""
    while True:
        colour = (rng.uniform(0, 255) + rng.normal(0, rng.choice([5, 60]), 3)).clip(0, 255)
        if abs((colour - ground) @ [0.3, 0.59, 0.11]) >= least:
            return colour


def flat(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    return _paint(ink, contrasting(ground, rng))


def many_colours(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    """Each part has its colour, and so may the hollows."""
    palette = np.array([contrasting(ground, rng, 35) for _ in range(4)], np.float32)
    count, parts = cv2.connectedComponents((ink > 0.3).astype(np.uint8))
    parts = cv2.dilate(parts.astype(np.uint16), np.ones((3, 3), np.uint8))
    coat = Coat(palette[rng.integers(0, 3, count)].take(parts.astype(np.intp), axis=0), ink)
    count, hollows = cv2.connectedComponents((ink < 0.7).astype(np.uint8))
    is_filled = rng.random(count) < 0.5
    is_filled[[0, hollows[0, 0]]] = False
    return coat.over(_paint(is_filled.take(hollows.astype(np.intp)).astype(np.float32), palette[3]))


def faceted(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    """With inner detail that the one-colour version lacks."""
    coat, side = flat(ink, ground, rng), len(ink)
    for _ in range(rng.integers(1, 6)):
        facet = outline(rng) @ turn(rng.uniform(0, 7)) * rng.uniform(0.05, 0.5)
        fill(coat.colour, side * (facet + rng.random(2)), contrasting(ground, rng, 25).tolist())
    return coat


def gradient(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    corners = np.array([contrasting(ground, rng, 30) for _ in range(4)], np.float32)
    return Coat(cv2.resize(corners.reshape(2, 2, 3), ink.shape[::-1]), ink)


def bevelled(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    """Raised, and lit from one side. In the ground's own colour, it is embossed."""
    slope = _slope(ink, rng)
    light = slope * np.float32(rng.uniform(50, 160))
    base = ground if rng.random() < 0.3 else contrasting(ground, rng, 20)
    coat = Coat(_paint(ink, base).colour + light[..., None], ink)
    return coat.over(_shadow(ink, ground, rng, 0.012))


def chrome(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    """A raised mirror, which shows its surroundings as bands of light and dark."""
    side = len(ink)
    seen = _slope(ink, rng) + rng.uniform(0.1, 0.5) * noise(rng, side, side, side // 4)
    bands = np.tanh(2 * np.sin(rng.uniform(1.5, 5) * seen + rng.uniform(0, 7)))
    grey = (rng.uniform(130, 190) + rng.uniform(30, 85) * bands).astype(np.float32)
    return Coat(cv2.merge([grey] * 3), ink).over(_shadow(ink, ground, rng, 0.012))


def shadowed(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    return flat(ink, ground, rng).over(_shadow(ink, ground, rng, 0.03))


def rimmed(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    rim = contrasting(ground, rng)
    wider = thickened(ink, rng.uniform(0.005, 0.02) * len(ink))
    return flat(ink, rim, rng).over(_paint(wider, rim))


def neon(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    """The outline alone, with or without a glow."""
    reach = rng.uniform(0.7, 2.5)
    tube, colour = thickened(ink, reach) - thickened(ink, -reach), contrasting(ground, rng, 90)
    glow = cv2.blur(tube, (11, 11)) * np.float32(rng.choice([0, 0, 1]))
    return _paint(np.maximum(tube, glow), colour)


def stitched(ink: np.ndarray, ground: np.ndarray, rng: Rng) -> Coat:
    side = len(ink)
    thread = noise(rng, side, side, int(rng.integers(3, 7)))
    frayed = (6 * (cv2.blur(ink, (5, 5)) - 0.5) + 0.5 + 0.8 * thread).clip(0, 1)
    coat = flat(frayed * thickened(ink, 3), ground, rng)
    return Coat(coat.colour + (np.float32(rng.uniform(5, 25)) * thread)[..., None], coat.opacity)


FINISHES: tuple[Callable[[np.ndarray, np.ndarray, Rng], Coat], ...] = (
    flat,
    many_colours,
    faceted,
    gradient,
    bevelled,
    chrome,
    shadowed,
    rimmed,
    neon,
    stitched,
)


def thickened(ink: np.ndarray, reach_px: float) -> np.ndarray:
    """Thinned, if the reach is negative."""
    if reach_px < 0:
        return 1 - thickened(1 - ink, -reach_px)
    distance = cv2.distanceTransform((ink < 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    return np.maximum(ink, (np.float32(reach_px + 1) - distance).clip(0, 1) * (distance > 0))


def _paint(opacity: np.ndarray, colour: np.ndarray) -> Coat:
    planes = [np.full(opacity.shape, value, np.float32) for value in colour]
    return Coat(cv2.merge(planes), opacity)


def _slope(ink: np.ndarray, rng: Rng) -> np.ndarray:
    """Of the raised ink towards the light, from -1 to 1."""
    depth = cv2.distanceTransform((ink > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    height = cv2.blur(np.minimum(depth, np.float32(rng.uniform(0.01, 0.06) * len(ink))), (3, 3))
    x, y = turn(rng.uniform(0, 7))[0].tolist()
    return (x * cv2.Sobel(height, -1, 1, 0) + y * cv2.Sobel(height, -1, 0, 1)) / 8


def _shadow(ink: np.ndarray, ground: np.ndarray, rng: Rng, reach: float) -> Coat:
    x, y = rng.normal(0, 0.6 * reach * len(ink), 2)
    cast = cv2.warpAffine(thickened(ink, 1), np.array([[1, 0, x], [0, 1, y]]), ink.shape[::-1])
    softness = int(rng.choice([1, 3, 7]))
    return _paint(cv2.blur(cast, (softness, softness)), ground * rng.uniform(0.1, 0.6))
