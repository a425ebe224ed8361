"""Marks made as designers make them: blobs, polygons, strokes, letters, symmetry and badges."""

import string
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SHIFT = 4  # OpenCV draws with this many fractional bits


def mark(seed: int, side: int = 384, plain: bool = False) -> np.ndarray:
    """A black mark on white. `plain` ones have few parts, so some are alike, as real ones are."""
    rng = np.random.default_rng([1, seed])
    ink = np.zeros((side, side), np.uint8)
    while not 0.06 < cv2.mean(ink)[0] / 255 < 0.6:
        ink = _figure(rng, side, int(rng.integers(1, 4) if plain else rng.integers(4, 9)))
    return cv2.cvtColor(255 - ink, cv2.COLOR_GRAY2RGB)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def outline(rng: np.random.Generator) -> np.ndarray:
    """A closed curve about the unit circle, with a mix of corners and bends."""
    corners = int(rng.integers(3, 13))
    angles = (np.arange(corners) + rng.uniform(-0.45, 0.45, corners)) * 2 * np.pi / corners
    radii = rng.uniform(rng.uniform(0.2, 0.8), 1, corners)
    polygon = radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    rounding = (rng.random(corners) < rng.choice([0, 0.6, 1])) * rng.choice([0.2, 0.5, 0.5])
    return _rounded(polygon, rounding)


def fill(canvas: np.ndarray, polygon: np.ndarray, colour: float | list[float]) -> None:
    cv2.fillPoly(canvas, [_fixed(polygon)], colour, cv2.LINE_AA, _SHIFT)


def stroke(canvas: np.ndarray, path: np.ndarray, colour: float | list[float], width: float) -> None:
    cv2.polylines(canvas, [_fixed(path)], False, colour, max(1, round(width)), cv2.LINE_AA, _SHIFT)


def turn(angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine], [sine, cosine]])


def _fixed(xy: np.ndarray) -> np.ndarray:
    return np.rint(xy * 2**_SHIFT).astype(np.int32)


def _rounded(polygon: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Each corner becomes a parabola that takes `rounding` of both its sides."""
    before = (np.roll(polygon, 1, axis=0) - polygon) * rounding[:, None]
    after = (np.roll(polygon, -1, axis=0) - polygon) * rounding[:, None]
    t = np.linspace(0, 1, 12)[None, :, None]
    return (polygon[:, None] + (1 - t) ** 2 * before[:, None] + t**2 * after[:, None]).reshape(
        -1, 2
    )


def primitive(rng: np.random.Generator, corners: int | None = None) -> np.ndarray:
    """A disc, a square or a regular polygon: what unrelated marks have in common."""
    corners = corners or int(rng.choice([3, 4, 4, 4, 6, 64, 64, 64]))
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    polygon = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return _rounded(
        polygon / np.abs(polygon).max(), np.full(corners, rng.choice([0, 0, 0.1, 0.25]))
    )


def _figure(rng: np.random.Generator, side: int, parts: int) -> np.ndarray:
    radius = 0.44 * side
    badge = np.zeros((side, side), np.uint8)
    if rng.random() < 0.3:
        fill(badge, side / 2 + radius * primitive(rng), 255)
        radius *= 0.7
    ink: np.ndarray = np.zeros((side, side), np.uint8)
    copies = [np.eye(2)]
    if (symmetry := rng.random()) < 0.2:
        copies.append(np.diag([-1.0, 1.0]))
    elif symmetry < 0.3:
        order = int(rng.integers(2, 7))
        copies = [turn(2 * np.pi * step / order) for step in range(order)]
    for part in range(parts):
        size = rng.uniform(0.6, 1) if part == 0 else rng.uniform(0.12, 0.6)
        centre = rng.uniform(size - 1, 1 - size, 2)
        colour = 0 if part and ink[tuple((side / 2 + radius * centre[::-1]).astype(int))] else 255
        kind = rng.choice(4, p=[0.45, 0.2, 0.22, 0.13])
        if kind == 3:
            ink = cv2.absdiff(ink, _letters(rng, side, side / 2 + radius * centre, radius * size))
            continue
        shape = primitive(rng) if kind == 1 else outline(rng) @ turn(rng.uniform(0, 7))
        shape = centre + size * shape * [1, rng.choice([1, 1, rng.uniform(0.2, 1)])]
        width, drawn = side * rng.uniform(0.012, 0.07), int(len(shape) * rng.uniform(0.4, 1))
        for copy in copies:
            placed = side / 2 + radius * (shape @ copy).clip(-1, 1)
            if kind == 2:
                stroke(ink, placed[:drawn], colour, width)
            else:
                fill(ink, placed, colour)
    return cv2.absdiff(badge, ink)


def _letters(rng: np.random.Generator, side: int, centre: np.ndarray, radius: float) -> np.ndarray:
    text = "".join(rng.choice(list(string.ascii_letters), int(rng.integers(1, 5))))
    size = max(24, 8 * round(radius * 2.6 / max(len(text), 1.4) / 8))
    layer = Image.new("L", (side, side))
    weight = int(size * rng.uniform(0, 0.05))
    ImageDraw.Draw(layer).text(tuple(centre), text, 255, font(size), "mm", stroke_width=weight)
    return np.asarray(layer)
