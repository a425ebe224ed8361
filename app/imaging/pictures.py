"""The picture of a match: the query, the stored page, and one laid over the other."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from app.imaging.document import Region

PANEL_SIDE_PX = 640
GAP_PX = 12
PAPER = 235
OVERLAY_MARGIN = 0.08  # of the outline's longer side
OUTLINE_COLOUR = (0, 170, 70)
DIFFERENCE_COLOUR = (225, 0, 0)
CURVE_COLOURS = ((235, 30, 90), (0, 130, 255), (255, 150, 0), (160, 60, 230), (0, 195, 195))
SUBPIXEL_BITS = 4


class View(NamedTuple):
    pixels: np.ndarray  # uint8 grey or RGB, at any resolution
    window: Region  # the part of the page that they show

    @property
    def to_page(self) -> np.ndarray:
        return frame_to_page(self.window, (self.pixels.shape[1], self.pixels.shape[0]))


class Place(NamedTuple):
    """One place where two pages agree. Points are (n, 2), pixel centres of a page at integers."""

    homography: np.ndarray  # 3x3, query to stored page
    query_outline: np.ndarray
    image_outline: np.ndarray
    curves: Sequence[tuple[np.ndarray, np.ndarray]]  # on the query, on the stored page


def frame_to_page(window: tuple[float, ...], size: tuple[int, int]) -> np.ndarray:
    """3x3, from the pixels that show a window to those of its page. Centres are at integers."""
    x, y, width, height = window
    zoom_x, zoom_y = width / size[0], height / size[1]
    return np.array(
        [[zoom_x, 0, x + (zoom_x - 1) / 2], [0, zoom_y, y + (zoom_y - 1) / 2], [0, 0, 1]]
    )


def draw_match(
    query: View, image: View, places: Sequence[Place], differences: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """RGB panels in a row. A pair of curves shares a colour; the overlay is of the first place.

    `differences` are outlines on the query. They are drawn on the overlay too.
    """
    query_curves = [pair[0] for place in places for pair in place.curves]
    image_curves = [pair[1] for place in places for pair in place.curves]
    carried = [
        cv2.perspectiveTransform(edge[None], places[0].homography)[0] for edge in differences
    ]
    panels = [
        _annotated(query, [place.query_outline for place in places], query_curves, differences),
        _annotated(image, [place.image_outline for place in places], image_curves, carried),
    ]
    if places:
        panels.append(draw_overlay(query, image, places[0], carried))
    height = max(len(panel) for panel in panels) + 2 * GAP_PX
    row = np.full((height, sum(p.shape[1] + GAP_PX for p in panels) + GAP_PX, 3), PAPER, np.uint8)
    left = GAP_PX
    for panel in panels:
        top = (height - len(panel)) // 2
        row[top : top + len(panel), left : left + panel.shape[1]] = panel
        left += panel.shape[1] + GAP_PX
    return row


def _panel_size(window: Region) -> tuple[int, int]:
    scale = PANEL_SIDE_PX / max(window[2:])
    return max(round(window[2] * scale), 1), max(round(window[3] * scale), 1)


def _annotated(
    view: View,
    outlines: list[np.ndarray],
    curves: list[np.ndarray],
    differences: Sequence[np.ndarray],
) -> np.ndarray:
    size = _panel_size(view.window)
    shrinks = size[0] < view.pixels.shape[1]
    panel = cv2.resize(
        view.pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    )
    if panel.ndim == 2:
        panel = cv2.cvtColor(panel, cv2.COLOR_GRAY2RGB)
    to_panel = np.linalg.inv(frame_to_page(view.window, size))
    for outline in outlines:
        _draw(panel, to_panel, outline, OUTLINE_COLOUR, closed=True)
    for number, curve in enumerate(curves):
        _draw(panel, to_panel, curve, CURVE_COLOURS[number % len(CURVE_COLOURS)], closed=False)
    for outline in differences:
        _draw(panel, to_panel, outline, DIFFERENCE_COLOUR, closed=True)
    return panel


def _draw(
    panel: np.ndarray,
    to_panel: np.ndarray,
    points: np.ndarray,
    colour: tuple[int, int, int],
    closed: bool,
) -> None:
    xy = (points @ to_panel[:2, :2].T + to_panel[:2, 2]) * 2**SUBPIXEL_BITS
    line = [xy.round().astype(np.int32)]
    for ink, width in ((255, 255, 255), 4), (colour, 2):  # the halo shows on any ground
        cv2.polylines(panel, line, closed, ink, width, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_overlay(
    query: View, image: View, place: Place, differences: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Grey where they agree; ink of the query alone is red, and of the stored page alone cyan."""
    shown = np.vstack([place.image_outline, *differences])
    low, high = shown.min(axis=0), shown.max(axis=0)
    margin = OVERLAY_MARGIN * (high - low).max() + 1
    window = (*(low - margin), *(high - low + 2 * margin))
    size = _panel_size(window)
    to_panel = np.linalg.inv(frame_to_page(window, size))

    inside = np.zeros(size[::-1], np.uint8)
    outline = place.image_outline @ to_panel[:2, :2].T + to_panel[:2, 2]
    cv2.fillPoly(inside, [outline.round().astype(np.int32)], 1)
    stored, stored_reach = _warped(image, to_panel, size)
    asked, asked_reach = _warped(query, to_panel @ place.homography, size)
    stored, asked = _levelled(stored, inside > 0), _levelled(asked, inside > 0)
    if np.cov(stored[inside > 0], asked[inside > 0])[0, 1] < 0:
        asked = 255 - asked
    overlay = np.dstack([stored, asked, asked])
    overlay[~(stored_reach & asked_reach)] = PAPER
    for outline in differences:
        _draw(overlay, to_panel, outline, DIFFERENCE_COLOUR, closed=True)
    return overlay


def _warped(
    view: View, page_to_panel: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Its grey levels in the panel, and a mask of how far it reaches."""
    pixels = view.pixels
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    warp = page_to_panel @ view.to_page
    reach = cv2.warpPerspective(np.ones_like(grey), warp, size, flags=cv2.INTER_NEAREST) > 0
    return cv2.warpPerspective(grey, warp, size, borderMode=cv2.BORDER_REPLICATE), reach


def _levelled(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Gives both sides one range within the outline, so that only shape tells them apart."""
    low, high = np.percentile(grey[inside], [0.1, 99.9])
    return ((grey - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)
