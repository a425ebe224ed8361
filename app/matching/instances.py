"""What is said of a match, in the pixels of the pages as they are displayed."""

import math

import cv2
import numpy as np

from app.matching.duplicate import is_duplicate
from app.matching.overlay import Overlay
from app.matching.poses import carried, inverse
from app.matching.records import ElementMatch, Instance, Options
from app.shapes import Shapes

OUTLINE_SLACK = 0.002  # of its perimeter; keeps an outline to a few dozen corners


def instance_of(
    query: Shapes, stored: Shapes, laid: Overlay, log10_nfa: float, elements: list[ElementMatch]
) -> Instance:
    homography = stored.to_page @ inverse(query.to_page @ laid.pose)
    hull = cv2.convexHull(laid.agreeing)
    hull = cv2.approxPolyDP(hull, OUTLINE_SLACK * cv2.arcLength(hull, True), True)
    query_outline = query.on_page(hull[:, 0])
    image_outline = carried(query_outline, homography)
    coverages = _share_of_window(query_outline, query), _share_of_window(image_outline, stored)
    sides_px = [float(np.ptp(xy, axis=0).max()) for xy in (query_outline, image_outline)]
    return Instance(
        log10_nfa=log10_nfa,
        homography=homography / abs(homography[2, 2]),
        query_outline=query_outline,
        image_outline=image_outline,
        query_coverage=coverages[0],
        image_coverage=coverages[1],
        is_duplicate=is_duplicate(laid, coverages, sides_px),
        mirrored=bool(np.linalg.det(homography) < 0),
        inverted=laid.inverted,
        elements=elements,
    )


def log10_element_tests(query: Shapes, stored_elements: int, options: Options) -> float:
    """Musé's N_Q · N_B. A query element is tried both ways round if mirrors are wanted."""
    return math.log10(len(query) * (1 + options.mirror) * options.query_count * stored_elements)


def _share_of_window(outline: np.ndarray, shapes: Shapes) -> float:
    area = cv2.contourArea(outline.astype(np.float32))
    return min(1.0, area / (shapes.window.width * shapes.window.height))
