"""The box of a sighted mark. What matched is often only a part of the mark."""

import cv2
import numpy as np

from app.catalog.findings.boxes import bounds_of
from app.catalog.models import Instance
from app.imaging import Document

MARGIN = 0.04  # of a box's longer side, so that a crop does not cut the mark's own edge
REACH = 0.5  # likewise: how far beyond what matched a pose is trusted
INK_SIDE_PX = 256
INK_CONTRAST = 24  # grey levels from the paper, which is well above a JPEG's ringing


def ink_hull(document: Document, page: int) -> np.ndarray:
    """(n, 2) points round all that is not plain padding, in the page's pixels."""
    pixels = np.atleast_3d(document.render(page, INK_SIDE_PX)).astype(int)
    paper = np.median(np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    is_ink = (abs(pixels - paper) > INK_CONTRAST).any(axis=2)
    rows, columns = np.nonzero(is_ink if is_ink.any() else ~is_ink)
    hull = cv2.convexHull(np.column_stack([columns, rows]).astype(np.float32))[:, 0]
    return (hull + 0.5) * np.divide(document.page_sizes[page - 1], is_ink.shape[::-1])


def box_in_query(place: Instance, ink: np.ndarray) -> list[float]:
    """Round the stored page's ink as it lies in the query, unless only a detail of it matched."""
    projected = np.linalg.solve(place.homography, np.vstack([ink.T, np.ones(len(ink))]))
    x, y, width, height = bounds_of(place.query_outline, REACH)
    if (projected[2] > 0).all() or (projected[2] < 0).all():  # none is beyond the horizon
        points = (projected[:2] / projected[2]).T
        if ((points >= (x, y)) & (points <= (x + width, y + height))).all():
            return bounds_of([*points.tolist(), *place.query_outline], MARGIN)
    return bounds_of(place.query_outline, MARGIN)


def box_in_image(place: Instance, ink: np.ndarray) -> list[float]:
    """All of a mark that was seen in a photo, but only the figure on a page that a crop found."""
    is_mark = place.image_coverage >= place.query_coverage
    return bounds_of(ink.tolist() if is_mark else place.image_outline, MARGIN)
