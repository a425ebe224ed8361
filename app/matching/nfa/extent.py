"""Where in an overlay the two pictures agree beyond chance, and where each shows something else."""

import math

import numpy as np

from app.runtime.kernel import helper, inner
from app.shapes.potential.edge_maps import Box

PATCHES = 49  # about, over the overlap
AGREEING = (
    0.12,
    0.4,
)  # a patch counts from the first excess over a wrong pose, and fully at the last
CUT_PX = 2.0

EXTENT = np.dtype(
    [
        ("shown", "f8"),  # the share of the picture's patches that agree, those out of view counted
        (
            "concord",
            "f8",
        ),  # of the patches in which both pictures have contour, the share that agree
        ("in_view", "f8"),
        ("clutter", "f8"),
        ("cuts", "f8"),  # points of its contour that the other picture's border runs through
    ],
    align=True,
)


@inner
def measure_patches(sides: tuple[np.ndarray, np.ndarray], box: Box, extents: np.ndarray) -> None:
    """Fill in `shown` and `concord` for both sides. Their `in_view` is known."""
    width, height = box[2] - box[0] + 1, box[3] - box[1] + 1
    columns = max(round(math.sqrt(PATCHES * width / height)), 1)
    rows = max(round(PATCHES / columns), 1)
    present, excess = np.zeros((2, rows * columns + 1)), np.zeros((2, rows * columns + 1))
    outside = np.zeros(2)
    for side, arcs in enumerate(sides):
        for arc in arcs:
            x, y = (arc.x - box[0]) / width, (arc.y - box[1]) / height
            if -0.03 <= x <= 1.03 and -0.03 <= y <= 1.03:
                patch = min(int(y * rows), rows - 1) * columns + min(int(x * columns), columns - 1)
                present[side, patch] += arc.weight
                excess[side, patch] += arc.weight * (arc.agrees - arc.astray)
            else:
                outside[side] += arc.weight
    # A patch with a little contour has a whole vote: a busy watermark gets just its area.
    votes = np.empty_like(present)
    for side in range(2):
        votes[side] = np.sqrt(np.minimum(present[side] / (0.3 * present[side].mean() + 1e-9), 1))
    agrees = ((excess / (present + 1e-9) - AGREEING[0]) / (AGREEING[1] - AGREEING[0])).clip(0, 1)
    both = np.minimum(votes[0], votes[1])
    for side in range(2):
        inside = present[side].sum() / (present[side].sum() + outside[side] + 1e-9)
        share = (votes[side] * agrees[side]).sum() / (votes[side].sum() + 1e-9)
        extents[side].shown = extents[side].in_view * inside * share
        extents[side].concord = (both * np.maximum(agrees[0], agrees[1])).sum() / (
            both.sum() + 1e-9
        )


@helper
def count_cuts(edges: np.ndarray, pose: np.ndarray, box: Box) -> int:
    """The edges that the pose takes to the box's border."""
    count = 0
    for edge in edges:
        w = pose[2, 0] * edge.x + pose[2, 1] * edge.y + pose[2, 2]
        x = (pose[0, 0] * edge.x + pose[0, 1] * edge.y + pose[0, 2]) / w
        y = (pose[1, 0] * edge.x + pose[1, 1] * edge.y + pose[1, 2]) / w
        count += min(x - box[0], y - box[1], box[2] - x, box[3] - y) < CUT_PX
    return count
