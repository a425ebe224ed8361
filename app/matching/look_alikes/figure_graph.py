"""Diffusion on the neighbour graph of some figures: a likeness that passes through go-betweens."""

from collections.abc import Sequence

import numpy as np

from app.matching.look_alikes.figure_distance import figure_distances, stack
from app.shapes import Shapes

TRIED_LINKS = 24  # of each figure, chosen by the vectors; only these distances are measured
MIN_NODES = TRIED_LINKS + 1
LINKS = 10
SCALE_LINKS = 12  # a figure's distances are judged against its mean distance to this many
MIN_SCALE = 0.1  # copies would make it zero
LINK_WIDTH = 0.4
ONWARD = 0.9  # the share that goes on at each step


def reach_from_first(nodes: Sequence[Shapes], to_first: np.ndarray, mirror: bool) -> np.ndarray:
    """How much of node 0 reaches each other: (I - α D^-½ W D^-½)⁻¹ e₁, W being the links."""
    distances = _likely_distances(nodes, mirror)
    distances[0, 1:] = distances[1:, 0] = to_first
    scales = np.maximum(np.sort(distances, axis=1)[:, :SCALE_LINKS].mean(axis=1), MIN_SCALE)
    scaled = distances / np.sqrt(np.outer(scales, scales))
    is_link = scaled <= np.sort(scaled, axis=1)[:, LINKS - 1 : LINKS]
    links = np.exp(-0.5 * (scaled / LINK_WIDTH) ** 2) * (is_link | is_link.T)
    shares = 1 / np.sqrt(links.sum(axis=1) + 1e-12)
    system = np.eye(len(links)) - ONWARD * links * np.outer(shares, shares)
    return np.linalg.solve(system, np.eye(1, len(links))[0])[1:]


def _likely_distances(nodes: Sequence[Shapes], mirror: bool) -> np.ndarray:
    """Infinite on the diagonal, and between figures that are unlikely to be neighbours."""
    vectors = np.concatenate([node.figure_vectors for node in nodes], dtype=np.float32)
    closest = np.argpartition(-vectors @ vectors.T, TRIED_LINKS, axis=1)[:, : TRIED_LINKS + 1]
    is_tried = np.zeros((len(nodes), len(nodes)), bool)
    np.put_along_axis(is_tried, closest, True, axis=1)
    firsts, seconds = np.divmod(np.flatnonzero(np.triu(is_tried | is_tried.T, 1)), len(nodes))
    distances = np.full(is_tried.shape, np.inf)
    figures = stack([node.figure for node in nodes])
    distances[firsts, seconds] = figure_distances(figures, firsts, seconds, mirror)
    return np.minimum(distances, distances.T)
