"""Section 5 of Musé et al.: every meaningful pair of elements in two images.

The paper's pictures are not at hand, so each photo meets a turned, shrunk and worn copy of itself,
whose pose tells right pairs from wrong ones, and then the copy of another photo.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from app import synthetic
from app.matching.nfa.pairs import meaningful_pairs
from app.matching.records import ElementMatch
from app.shapes import Shapes
from benchmarks.muse_codes import shapes_of

EPSILONS = (1, 0.1, 0.01, 0.0001)
ZOOM = 0.8
RIGHT_WITHIN = 0.1  # of the curve's own extent


def _copy(photo: np.ndarray, rng: np.random.Generator) -> tuple[Shapes, np.ndarray]:
    height, width = photo.shape[:2]
    pose = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), ZOOM)
    turned = cv2.warpAffine(photo, pose, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return shapes_of(synthetic.wear(turned, int(rng.integers(2**31))), as_query=True), pose


def _matches(query: Shapes, stored: Shapes) -> list[ElementMatch]:
    log10_tests = math.log10(max(1, 2 * len(query) * len(stored)))
    return meaningful_pairs(query, stored, None, None, log10_tests, max(EPSILONS), True).elements


def _is_right(match: ElementMatch, pose: np.ndarray) -> bool:
    expected = match.image_curve @ pose[:, :2].T + pose[:, 2]
    error = np.median(np.linalg.norm(expected - match.query_curve, axis=1))
    return bool(error < RIGHT_WITHIN * np.linalg.norm(np.ptp(expected, axis=0)))


def measure(photos: Sequence[np.ndarray], seed: int) -> dict[str, dict[str, float]]:
    rng = np.random.default_rng(seed)
    stored = [shapes_of(photo) for photo in photos]
    right, wrong, unrelated = [], [], []
    for index, photo in enumerate(photos):
        query, pose = _copy(photo, rng)
        for match in _matches(query, stored[index]):
            (right if _is_right(match, pose) else wrong).append(match.log10_nfa)
        unrelated += [match.log10_nfa for match in _matches(query, stored[index - 1])]
    columns = {"copy: right": right, "copy: wrong": wrong, "another photo": unrelated}
    return {
        name: {
            **{
                f"matches at ε = {epsilon}": np.sum(np.array(nfas) <= math.log10(epsilon))
                / len(photos)
                for epsilon in EPSILONS
            },
            "log10 of the best NFA": min(nfas, default=0.0),
        }
        for name, nfas in columns.items()
    }
