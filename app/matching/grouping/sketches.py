"""Proposing pairs of pages that may be one picture, from a few hundred numbers each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import faiss
import numpy as np

from app.matching.differences.padding import content_boxes
from app.matching.differences.planes import (
    Box,
    blurred,
    grey,
    local_range,
    luma_and_chroma,
    resized,
    size_of,
)

SIDE_PX = 256  # of the picture that a sketch is made from
THUMBNAIL_PX, LUMA_PX, CHROMA_PX = 32, 12, 4
VECTOR_SIZE = LUMA_PX**2 + 2 * CHROMA_PX**2
NOISE_LEVELS, CHROMA_LEVELS = 9, 10
EDGE_ERROR_PX = 0.75, 2.0  # of a whole picture's edge, and of a trimmed one's
EXACT_UP_TO, CELLS_PROBED = 4000, 4
CROWD_SIDE_PX, CROWD_VECTOR_SIZE, CROWD_NOISE_LEVELS = 640, 1024, 10


class Glance(NamedTuple):
    """A page, whole or without what may be padding."""

    box: Box  # as shares of the page's sides
    aspect: float  # log(width / height)
    error: float  # how far off its edges may be, as a share of its shorter side
    thumbnail: np.ndarray  # grey
    vector: np.ndarray  # uint8: luma, then chroma


def sketch(pixels: np.ndarray) -> list[Glance]:
    """The whole page comes first."""
    width, height = size_of(pixels)
    views = []
    for at, (left, top, right, bottom) in enumerate(content_boxes(pixels)):
        small = luma_and_chroma(resized(pixels[top:bottom, left:right], (THUMBNAIL_PX,) * 2))
        luma = np.ascontiguousarray(small[..., 0])
        chroma = resized(small, (CHROMA_PX,) * 2)[..., 1:]
        views.append(
            Glance(
                (left / width, top / height, right / width, bottom / height),
                float(np.log((right - left) / (bottom - top))),
                EDGE_ERROR_PX[at > 0] / min(right - left, bottom - top),
                luma,
                np.concatenate([resized(luma, (LUMA_PX,) * 2), chroma], axis=None),
            )
        )
    return views


def alike_boxes(a: Sequence[Glance], b: Sequence[Glance]) -> Iterator[tuple[Box, Box]]:
    """The pairs of boxes that look the same at a glance, the whole pages first."""
    for one in a:
        for other in b:
            error = one.error + other.error
            if abs(one.aspect - other.aspect) <= 2 * error and _look_same(one, other, error):
                yield one.box, other.box


def _look_same(a: Glance, b: Glance, error: float) -> bool:
    slack = min(error * THUMBNAIL_PX, 1)
    chroma = cv2.norm(a.vector[LUMA_PX**2 :], b.vector[LUMA_PX**2 :], cv2.NORM_INF)
    if chroma > CHROMA_LEVELS * (1 + 2 * slack):
        return False
    contrast = cv2.max(local_range(a.thumbnail, 1), local_range(b.thumbnail, 1))
    stray = cv2.addWeighted(cv2.absdiff(a.thumbnail, b.thumbnail), 1, contrast, -slack, 0)
    return bool(stray[1:-1, 1:-1].max() <= NOISE_LEVELS)


def nearest_among(stored: np.ndarray) -> Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]:
    """A search for so many rows: squared distances and rows, nearest first, and -1 if missing."""
    cells = int(2 * len(stored) ** 0.5) if len(stored) > EXACT_UP_TO else 0
    index = faiss.index_factory(stored.shape[1], f"IVF{cells},Flat" if cells else "Flat")
    if cells:  # copies are so near that they share a cell or two
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 5, 64, CELLS_PROBED
        index.cp.min_points_per_centroid = 1
        index.train(stored)
    index.add(stored)
    return index.search


def crowd_picture(pixels: np.ndarray) -> np.ndarray:
    return blurred(resized(grey(pixels), (CROWD_SIDE_PX,) * 2), 1)


def crowd_vector(picture: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """For pages that share a template, which no sketch tells apart: where this one leaves it.

    The pixels are folded with random signs, which keeps distances (a count sketch).
    """
    stray = (picture - typical).reshape(-1, CROWD_VECTOR_SIZE)
    stray -= stray.clip(-CROWD_NOISE_LEVELS, CROWD_NOISE_LEVELS)
    signs = np.random.default_rng(0).integers(0, 2, stray.shape, np.int8) * 2 - 1
    return (stray * signs).sum(axis=0)
