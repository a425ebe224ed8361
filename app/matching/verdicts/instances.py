"""What is said of a match, in the pixels of the pages as they are displayed."""

import math

import cv2
import numpy as np

from app.matching.nfa.background import Background
from app.matching.nfa.codes import best_elements
from app.matching.pose.homographies import carried, inverse
from app.matching.records import Corpus, ElementMatch, Instance, Options
from app.matching.verdicts.fits import Fit, Place
from app.shapes import Shapes

OUTLINE_SLACK = 0.002  # of its perimeter; keeps an outline to a few dozen corners


def instance_of(
    query: Shapes, stored: Shapes, place: Place, log10_nfa: float, elements: list[ElementMatch]
) -> Instance:
    homography = stored.to_page @ inverse(query.to_page @ place.pose)
    hull = cv2.convexHull(place.agreeing)
    hull = cv2.approxPolyDP(hull, OUTLINE_SLACK * cv2.arcLength(hull, True), True)
    query_outline = query.on_page(hull[:, 0])
    image_outline = carried(query_outline, homography)
    coverages = _share_of_window(query_outline, query), _share_of_window(image_outline, stored)
    return Instance(
        log10_nfa=log10_nfa,
        homography=homography / abs(homography[2, 2]),
        query_outline=query_outline,
        image_outline=image_outline,
        query_coverage=coverages[0],
        image_coverage=coverages[1],
        relation=place.relation,
        mirrored=bool(np.linalg.det(homography) < 0),
        inverted=place.inverted,
        elements=elements,
    )


def elements_of(
    query: Shapes, fit: Fit, background: Background, corpus: Corpus, options: Options
) -> list[ElementMatch]:
    """The surest few of the fit's pairs, each with Musé's own NFA."""
    if not len(fit.overlay.paired.pairs):
        return []
    log10_tests = log10_element_tests(query, corpus.element_count, options)
    return best_elements(query, fit.stored, fit.overlay.paired.pairs, background.codes, log10_tests)


def log10_element_tests(query: Shapes, stored_elements: int, options: Options) -> float:
    """Musé's N_Q · N_B. A query element is tried both ways round if mirrors are wanted."""
    return math.log10(len(query) * (1 + options.mirror) * stored_elements)


def _share_of_window(outline: np.ndarray, shapes: Shapes) -> float:
    area = cv2.contourArea(outline.astype(np.float32))
    return min(1.0, area / (shapes.window.width * shapes.window.height))
