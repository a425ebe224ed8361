"""Queries that are drawn here, and so are in no collection. What they match is a false alarm."""

from functools import cache

from app import synthetic
from app.shapes import Shapes, Window, extract

FIRST_SEED = 1 << 50  # far from the seeds of training, tests and benchmarks


@cache
def decoy(number: int) -> Shapes:
    """Mostly plain marks, which have the most look-alikes."""
    seed = FIRST_SEED + number
    picture = synthetic.mark(seed, 256, plain=number % 4 > 0)
    if number % 8 == 4:
        picture, _ = synthetic.photograph(picture, synthetic.scene(seed, 256, 256), 170, seed)
    return extract(picture, Window(0, 0, *picture.shape[1::-1]))
