"""Draws the pictures of docs/method.md with the product's code."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from app import synthetic
from app.matching import Options, builtin_background, compare
from app.shapes import Shapes, Window, extract
from app.shapes.extraction import find_elements
from app.shapes.frames.rows import FLAT_PART, POCKET, WHOLE_AFFINE
from app.shapes.potential.edge_potential import HALF_SPANS
from app.shapes.record import STEPS_PER_PX, places

SIDE = 300
BLUE, ORANGE, GREY = (0, 100, 200), (230, 100, 0), (150, 150, 150)
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])


def shapes_of(picture: np.ndarray, as_query: bool = False) -> Shapes:
    return extract(picture, Window(0, 0, *picture.shape[1::-1]), as_query)


def drawn(canvas: np.ndarray, curves: list, colour: tuple, width: int = 1) -> np.ndarray:
    sixteenths = [np.rint(16 * curve).astype(np.int32) for curve in curves]
    return cv2.polylines(canvas, sixteenths, False, colour, width, cv2.LINE_AA, 4)


def pale(picture: np.ndarray) -> np.ndarray:
    return 255 - (255 - picture) // 6


def lines_panels(scene: np.ndarray) -> list[np.ndarray]:
    shapes = shapes_of(scene)
    panels = [scene]
    for wanted in (0, 1):
        curves = [
            places(shapes.points[start:end]) * (2**octave / STEPS_PER_PX)
            for start, end, _, octave in shapes.lines
            if octave == wanted
        ]
        panels.append(drawn(np.full_like(scene, 255), curves, BLUE))
    return panels


def potential_panel(potential: np.ndarray) -> np.ndarray:
    """A dash at each node of one grid: as dark as Φ, and at the angle β."""
    panel = np.full((SIDE, SIDE, 3), 255, np.uint8)
    step = SIDE / (potential.shape[-1] + 1)
    for (row, column), value in np.ndenumerate(potential[0] + 1j * potential[1]):
        beta = np.angle(value) / 2
        dash = np.outer([-0.4, 0.4], [np.cos(beta), np.sin(beta)]) + np.array([column, row]) + 1
        drawn(panel, [step * dash], (int(235 * (1 - min(abs(value), 1))),) * 3, 3)
    return panel


def element_panels(mark: np.ndarray) -> list[np.ndarray]:
    elements = find_elements(mark)
    frames = elements.frames.reshape(-1, 3, 2)
    areas = np.abs(np.linalg.det(frames[:, 1:]))
    off_size = np.abs(np.log(areas / (SIDE / 4) ** 2))
    chosen = [
        np.argmin(np.where(elements.anchors["kind"] == kind, off_size, np.inf))
        for kind in (WHOLE_AFFINE, FLAT_PART, POCKET)
    ]
    whole = drawn(pale(mark), shapes_of(mark).polylines(), GREY)
    for element, colour in zip(chosen, (BLUE, BLUE, ORANGE), strict=True):
        centre, axes = frames[element, 0], frames[element, 1:]
        drawn(whole, [centre + HALF_SPANS[0] * SQUARE @ axes], colour, 2)
    grid = elements.potential().shape[-1]
    reach = HALF_SPANS[0] * (grid + 1) / (grid - 1)
    to_mark = np.column_stack([axes.T * 2 * reach / SIDE, centre - reach * axes.sum(axis=0)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    in_frame = cv2.warpAffine(pale(mark), to_mark, (SIDE, SIDE), flags=flags, borderValue=[255] * 3)
    drawn(in_frame, [SIDE / 2 * (1 + HALF_SPANS[0] / reach * SQUARE)], ORANGE, 2)
    return [whole, in_frame, *map(potential_panel, elements.potential()[element])]


def match_panels(mark: np.ndarray, scene: np.ndarray) -> list[np.ndarray]:
    query = shapes_of(mark, as_query=True)
    ranking = compare(query, shapes_of(scene), builtin_background(), Options())
    instance = ranking.matches[0].instances[0]
    carried = [
        cv2.perspectiveTransform(xy[None], instance.homography)[0] for xy in query.polylines()
    ]
    outline = np.vstack([instance.image_outline, instance.image_outline[:1]])
    elements = instance.elements
    return [
        drawn(pale(mark), [element.query_curve for element in elements], ORANGE, 2),
        drawn(pale(scene), [element.image_curve for element in elements], ORANGE, 2),
        drawn(drawn(pale(scene), carried, BLUE), [outline], ORANGE),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7001)
    parser.add_argument("--folder", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    seed = arguments.seed
    mark = synthetic.mark(seed, SIDE)
    scene, _ = synthetic.paste(mark, synthetic.scene(seed, SIDE, SIDE), seed)
    pictures = {
        "lines": lines_panels(scene),
        "element": element_panels(mark),
        "match": match_panels(mark, scene),
    }
    arguments.folder.mkdir(exist_ok=True)
    for name, panels in pictures.items():
        ruled = [np.pad(panel, ((1, 1), (1, 1), (0, 0)), constant_values=200) for panel in panels]
        picture = Image.fromarray(np.hstack(ruled)).quantize(128)
        picture.save(arguments.folder / f"method-{name}.png", optimize=True)


if __name__ == "__main__":
    main()
