"""Curves with known geometry, as the extractor's stages take them."""

import numpy as np

from app.shapes.lines.level_lines import LevelLines


def circle(radius, centre=(100, 100), count=2000):
    angles = np.arange(count) * 2 * np.pi / count
    return centre + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def blob(centre=(200, 200)):
    """Smooth and lopsided, with three pockets."""
    t = np.arange(4000) * 2 * np.pi / 4000
    radii = 80 * (1 + 0.3 * np.cos(3 * t) + 0.12 * np.sin(2 * t + 1) + 0.1 * np.cos(t))
    return centre + radii[:, None] * np.stack([np.cos(t), np.sin(t)], axis=1)


def evenly(polygon, spacing=2.0):
    ring = np.vstack([polygon, polygon[:1]]).astype(float)
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1))]
    wanted = np.linspace(0, along[-1], round(along[-1] / spacing), endpoint=False)
    return np.stack([np.interp(wanted, along, axis) for axis in ring.T], axis=1)


def level_lines(*curves, closed=True):
    xy = np.concatenate(curves).astype(np.float32)
    starts = np.cumsum([0, *map(len, curves)]).astype(np.int32)
    return LevelLines(xy, np.full(len(xy), 100, np.uint8), starts, np.full(len(curves), closed))


def split(lines):
    return np.split(lines.xy, lines.starts[1:-1]) if len(lines.closed) else []


def signed_area(polygon):
    """Positive for a curve that runs clockwise on the screen."""
    x, y = polygon.astype(float).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def disc_image(radius, inside, outside, side=120):
    y, x = np.indices((side, side)) - side / 2
    share = np.clip((radius - np.hypot(x, y)) / 2 + 0.5, 0, 1)
    return np.rint(outside + share * (inside - outside)).astype(np.uint8)
