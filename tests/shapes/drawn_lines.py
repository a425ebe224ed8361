"""`Shapes` made from given curves and frames, with no image behind them."""

import dataclasses
from functools import cache

import numpy as np

from app.shapes import Window, extract
from app.shapes.record import ANCHOR, LINE, POINT, STEPS_PER_PX

SIDE = 2000


def shapes_of(pixels):
    return extract(pixels, Window(0, 0, pixels.shape[1], pixels.shape[0]))


@cache
def _blank():
    return shapes_of(np.zeros((8, 8), np.uint8))


def one_element(xy, closed, frame, middle, octave=0, window=None):
    """`xy` and `frame` (centre, unit x, unit y) are in working pixels."""
    points = np.zeros(len(xy), POINT)
    points["x"], points["y"] = np.rint(np.asarray(xy) * STEPS_PER_PX / 2**octave).T
    arrays = {
        "points": points,
        "frames": np.array(frame, np.float32).reshape(1, 6),
        "anchors": np.array([(0, middle, 0)], ANCHOR),
        "lines": np.array([(0, len(xy), closed, octave)], LINE),
    }
    for array in arrays.values():
        array.flags.writeable = False  # as in a blob, so that no kernel compiles again
    return dataclasses.replace(
        _blank(), window=window or Window(0.0, 0.0, SIDE, SIDE), size=(SIDE, SIDE), **arrays
    )
