"""How frames are kept.

A frame is a row of `COLUMNS` numbers: its centre, the images of the unit x and y vectors, then
the fields named below. y points to the side where the curve lies, never to the brighter one.
"""

import numpy as np

from app.runtime.kernel import helper, int64

X, Y, UX, UY, VX, VY = range(6)
ANGLE = 2  # in a row of a curve, after X and Y: its tangent's, unwrapped
LINE, MIDDLE, KIND, CONTRAST, COLUMNS = 6, 7, 8, 9, 10  # MIDDLE: the point that centres the code
BITANGENT, FLAT_PART, INFLEXION, POCKET, WHOLE_AFFINE, WHOLE_SIMILAR, UPRIGHT = map(int64, range(7))


@helper
def put_frame(
    frames: np.ndarray,
    total: int,
    x: float,
    y: float,
    ux: float,
    uy: float,
    vx: float,
    vy: float,
    middle: int,
    kind: int,
) -> int:
    if total == len(frames):
        return total
    row = frames[total]
    row[X], row[Y], row[UX], row[UY], row[VX], row[VY] = x, y, ux, uy, vx, vy
    row[MIDDLE], row[KIND] = middle, kind
    return total + 1
