"""Two pictures in one frame and in the same tones, so that only their content tells them apart."""

from typing import NamedTuple

import cv2
import numpy as np

from app.imaging.pictures import View, frame_to_page
from app.matching.differences.planes import (
    blurred,
    disc,
    gradients,
    luma_and_chroma,
    resized,
    sample,
    size_of,
)

MIN_SIDE_PX, FAR_PX = 16, 30_000
FLOW_SIDE_PX = 640
BENDING_REACH = 1 / 14  # of the longer side: paper and lenses bend no more sharply than that
MAX_SPREAD_PX, SPREAD_GAIN = 3, 0.95
TONE_QUANTILES = np.r_[0.0005, 0.002, 0.006, np.linspace(0.02, 0.98, 25), 0.994, 0.998, 0.9995]


class Overlay(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    reach: np.ndarray  # uint8: 1 where both have pixels
    to_page: np.ndarray  # 3x3, to the page of `a`


class Toned(NamedTuple):
    a: np.ndarray  # float32 luma and chroma
    b: np.ndarray
    spread_px: int  # how much further the ink of one had spread


def carried(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.asarray(points, np.float64)[None], homography)[0]


def corners(window: tuple[float, ...]) -> np.ndarray:
    x, y, width, height = window
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height) + np.array([x, y]) - 0.5


def jacobian(homography: np.ndarray, at: np.ndarray) -> np.ndarray:
    centre, *moved = carried(at + np.array([[0, 0], [1, 0], [0, 1]]), homography)
    return (np.array(moved) - centre).T


def lay(a: View, b: View, homography: np.ndarray, at: np.ndarray, side_px: int) -> Overlay | None:
    """Where they overlap, at the coarser one's resolution, and at most `side_px` across.

    The homography leads from the page of `a` to that of `b`. `at` is a point that both show.
    """
    a_to_b = np.linalg.inv(b.to_page) @ homography @ a.to_page
    at = carried(at[None], np.linalg.inv(a.to_page))[0]
    if not (depth := a_to_b[2] @ (*at, 1)):
        return None
    a_to_b /= depth
    b_per_a = abs(np.linalg.det(jacobian(a_to_b, at))) ** 0.5
    low, high = np.zeros(2, int), np.array(size_of(a.pixels))
    edge, b_to_a = corners((0, 0, *size_of(b.pixels))), np.linalg.inv(a_to_b)
    if (edge @ b_to_a[2, :2] + b_to_a[2, 2] > 0).all():  # none of it is beyond the horizon
        edge = carried(edge, b_to_a) + 0.5
        low, high = (np.rint(end).clip(0, high).astype(int) for end in (edge.min(0), edge.max(0)))
    zoom = min(1, b_per_a, side_px / max(*(high - low), 1))
    width, height = np.rint((high - low) * zoom).astype(int).tolist()
    if min(width, height) < MIN_SIDE_PX:
        return None
    to_a = frame_to_page((*low, *(high - low)), (width, height))

    shrink = min(1, zoom / b_per_a)
    b_size = np.maximum(np.rint(np.multiply(size_of(b.pixels), shrink)), 1).astype(int).tolist()
    small = resized(b.pixels, (b_size[0], b_size[1]))
    to_b = np.linalg.inv(frame_to_page((0, 0, *size_of(b.pixels)), size_of(small))) @ a_to_b @ to_a
    inverse, size = cv2.WARP_INVERSE_MAP, (width, height)
    return Overlay(
        resized(a.pixels[low[1] : high[1], low[0] : high[0]], size),
        cv2.warpPerspective(
            small, to_b, size, flags=inverse | cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        ),
        cv2.warpPerspective(np.ones(small.shape[:2], np.uint8), to_b, size, flags=inverse),
        a.to_page @ to_a,
    )


def inside_of(overlay: Overlay, outline: np.ndarray) -> np.ndarray:
    """uint8: 1 within an outline that is given on the page of `a`."""
    points = carried(outline, np.linalg.inv(overlay.to_page)).clip(-FAR_PX, FAR_PX)
    return cv2.fillPoly(np.zeros_like(overlay.reach), [np.rint(points).astype(int)], 1)


def in_same_tones(overlay: Overlay, trusted: np.ndarray) -> Toned:
    """Luma and chroma of both, a little blurred, with those of `b` made like those of `a`.

    Learnt where `trusted`: a mix of the channels under light that varies evenly, and then one
    curve for the luma. Last, the ink is made to spread equally far.
    """
    a, b = (blurred(luma_and_chroma(pixels), 1) for pixels in overlay[:2])
    height, width = trusted.shape
    x, y = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in (width, height)))
    luma, *chroma = cv2.split(b - 128)
    terms = [luma, *chroma, np.full_like(x, 128), 32 * x, 32 * y, luma * x, luma * y]
    terms.append(luma * luma / 128)
    chosen = sample(trusted) > 0
    design = np.array([sample(term)[chosen] for term in terms], np.float64).T
    wanted = np.array([sample(plane)[chosen] for plane in cv2.split(a)], np.float64).T
    weights = np.ones(len(design))
    for _ in range(4):  # reweighted, so that what differs is not learnt
        normal = design.T * weights @ design + np.eye(len(terms)) * (weights.sum() + 1) / 2
        mix = np.linalg.solve(normal, design.T * weights @ wanted)
        errors = np.linalg.norm(design @ mix - wanted, axis=1)
        weights = 1 / (1 + (errors / (3 * np.percentile(errors, 75) + 4)) ** 2) ** 2
    planes = list(np.tensordot(mix.T.astype(np.float32), terms, 1))

    own, other = (
        np.quantile(values, TONE_QUANTILES, weights=weights + 0.1, method="inverted_cdf")
        for values in (design @ mix[:, 0], wanted[:, 0])
    )
    levels = np.arange(256.0)
    curve = blurred(np.interp(levels, own, other - own)[None], 3)[0]
    planes[0] += curve[planes[0].clip(0, 255).astype(np.uint8)]
    return _inked_alike(a, cv2.merge(planes), trusted)


def _inked_alike(a: np.ndarray, b: np.ndarray, trusted: np.ndarray) -> Toned:
    """With the ink of the lighter one spread, for as long as that brings it nearer the other."""
    lighter, heavier = sorted((a, b), key=lambda planes: -cv2.mean(planes, trusted)[0])
    light, heavy = lighter[..., 0].copy(), heavier[..., 0].copy()
    spread_px, least = 0, cv2.norm(light, heavy, cv2.NORM_L2, trusted)
    while spread_px < MAX_SPREAD_PX:
        spread = cv2.erode(light, disc(spread_px + 1))
        if (error := cv2.norm(spread, heavy, cv2.NORM_L2, trusted)) >= SPREAD_GAIN * least:
            break
        lighter[..., 0], spread_px, least = spread, spread_px + 1, error
    return Toned(a, b, spread_px)


def unbent(overlay: Overlay, trusted: np.ndarray) -> Overlay:
    """With `b` bent gently onto `a`, as damp paper, a lens or a rough pose has bent it away."""
    size = size_of(overlay.a)
    zoom = min(1, FLOW_SIDE_PX / max(size))
    small_size = max(round(size[0] * zoom), MIN_SIDE_PX), max(round(size[1] * zoom), MIN_SIDE_PX)
    a, b, reach = (resized(part, small_size) for part in overlay[:3])
    small = Overlay(a, b, reach, overlay.to_page)
    trusted = resized(trusted, small_size)
    if not trusted.any():
        return overlay
    a, b = (cv2.convertScaleAbs(planes[..., 0]) for planes in in_same_tones(small, trusted)[:2])
    flow = cv2.resize(smooth_flow(a, b, trusted), size) * np.divide(size, small_size)
    return overlay._replace(
        b=_along(overlay.b, flow), reach=_along(overlay.reach, flow, cv2.INTER_NEAREST)
    )


def smooth_flow(a: np.ndarray, b: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """(h, w, 2): where each pixel of `a` is in `b`, by the edges near it.

    An edge says how far it has moved across itself, and nothing of a move along itself.
    """
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setFinestScale(0 if max(a.shape) < FLOW_SIDE_PX / 2 else 1)
    flow = finder.calc(a, b, np.zeros((*a.shape, 2), np.float32))
    moved, stayed = (cv2.blur(cv2.absdiff(a, seen), (9, 9)) for seen in (_along(b, flow), b))
    flow[moved >= stayed] = 0
    x, y = gradients(a)
    across = x * flow[..., 0] + y * flow[..., 1]
    terms = x * x, x * y, y * y, x * across, y * across
    sigma, smooth = BENDING_REACH * max(a.shape), np.zeros_like(flow)
    for tolerance_px in np.inf, 3, 1.5:  # a part that has moved must not take the rest along
        kept = trusted / (1 + np.square((flow - smooth) / tolerance_px).sum(axis=2)) ** 2
        xx, xy, yy, along_x, along_y = (_widely_blurred(term * kept, sigma) for term in terms)
        damping = 0.01 * np.mean(xx + yy) + 1e-6
        xx, yy = xx + damping, yy + damping
        smooth = np.dstack([yy * along_x - xy * along_y, xx * along_y - xy * along_x])
        smooth = smooth / (xx * yy - xy * xy)[..., None]
    return smooth


def _along(pixels: np.ndarray, flow: np.ndarray, method: int = cv2.INTER_CUBIC) -> np.ndarray:
    places = flow + np.dstack(np.meshgrid(*map(np.arange, size_of(pixels))))
    return cv2.remap(pixels, places.astype(np.float32), None, method, None, cv2.BORDER_REPLICATE)


def _widely_blurred(planes: np.ndarray, sigma_px: float) -> np.ndarray:
    width, height = size_of(planes)
    step = max(sigma_px / 3, 1)
    small = resized(planes, (max(round(width / step), 1), max(round(height / step), 1)))
    return cv2.resize(blurred(small, sigma_px / step), (width, height))
