"""Woodcuts, their impressions, and pages of a book that carry them."""

from collections.abc import Sequence

import cv2
import numpy as np

from app.synthetic.marks import mark
from app.synthetic.scenes import noise, text_page

BLOCK_PX = 360
PAGE_SIZE = 900, 1200
PAPER, INK = np.array([232, 220, 192]), np.array([48, 40, 34])


def woodcut(seed: int, cutter: int = 0) -> np.ndarray:
    """Its ink, from 0 to 1: a mark on a hatched ground. Each cutter has another hand."""
    rng = np.random.default_rng([8, seed, cutter])
    y, x = np.mgrid[:BLOCK_PX, :BLOCK_PX].astype(np.float32)
    unsteady = [axis + 0.7 * noise(rng, BLOCK_PX, BLOCK_PX, 30) for axis in (x, y)]
    drawn = cv2.remap(
        mark(seed, BLOCK_PX),
        np.dstack(unsteady).astype(np.float32),
        None,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    design = drawn[..., 0] < 128
    angle, wobble = rng.uniform(0, np.pi), 9 * noise(rng, BLOCK_PX, BLOCK_PX, 70)
    lines = np.sin((x * np.cos(angle) + y * np.sin(angle) + wobble) * rng.uniform(0.8, 1.1))
    ground = noise(np.random.default_rng([9, seed]), BLOCK_PX, BLOCK_PX, 45)
    edge = np.hypot(x / BLOCK_PX - 0.5, y / BLOCK_PX - 0.5) + 0.025 * ground
    ink = design & (edge < 0.46) | (lines > 0.55 - 0.3 * ground) & (edge < 0.42)
    return ink.astype(np.float32)


def printed_page(
    seed: int, blocks: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, list[list[int]]]:
    """Up to two blocks side by side above the text, and their boxes."""
    rng = np.random.default_rng([10, seed])
    width, height = PAGE_SIZE
    ink = 1 - text_page(seed, width, height)[..., 0].astype(np.float32) / 255
    boxes = []
    if blocks:
        top = 150 + BLOCK_PX
        ink[: top + ink[top:].sum(axis=1)[:60].argmin()] = 0  # between two lines
    for at, block in enumerate(blocks):
        left = width // 2 + round((at - len(blocks) / 2) * BLOCK_PX) + int(rng.integers(-8, 8))
        top = int(rng.integers(70, 120))
        turn = cv2.getRotationMatrix2D((BLOCK_PX / 2, BLOCK_PX / 2), rng.uniform(-3, 3), 1)
        placed = cv2.warpAffine(block, turn + np.array([[0, 0, left], [0, 0, top]]), PAGE_SIZE)
        pressure = rng.uniform(0.4, 0.6) + 0.04 * noise(rng, width, height, 90)
        ink = np.maximum(
            ink, (4 * (cv2.GaussianBlur(placed, (0, 0), 0.9) - pressure) + 0.5).clip(0, 1)
        )
        boxes.append(list(cv2.boundingRect((placed > 0.5).astype(np.uint8))))
    shade = 4 * noise(rng, width, height, 200) + rng.normal(0, 2, ink.shape)
    page = PAPER + ink[..., None] * (INK - PAPER) * rng.uniform(0.75, 1) + shade[..., None]
    return page.clip(0, 255).astype(np.uint8), boxes
