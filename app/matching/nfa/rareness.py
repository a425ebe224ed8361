"""How close the background comes to a descriptor by chance.

It depends on the descriptor and on a bounded sample of unrelated pages alone, so it neither falls
when a mark is stored again nor goes stale as pages arrive.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.runtime.kernel import brief, helper, int64
from app.runtime.lanes import (
    LANES,
    bits,
    counting,
    lane,
    least_of,
    lowest_bit,
    rows_from,
    squared_distances,
    where,
)
from app.shapes.potential.descriptors import NORM

NOBODY = int64(-1)
FAR = 1 << 30


class Sample(NamedTuple):
    """Descriptors grouped by their nearest centre. An owner stands for the page they came from."""

    starts: np.ndarray
    descriptors: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, descriptors: np.ndarray, owners: np.ndarray, centres: np.ndarray) -> Sample:
        cells = nearest_centres(descriptors, centres)
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], np.arange(len(centres) + 1))
        return cls(starts, descriptors[order], owners[order].astype(np.int16))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Sample:
        return cls(*(arrays[name] for name in cls._fields))


class Rareness(NamedTuple):
    centres: np.ndarray
    builtin: Sample
    own: Sample  # of the collection
    ignored: int = NOBODY  # an owner in it, whose page is the query


@brief
def nearest_centres(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    cells = np.empty(len(descriptors), np.int64)
    for row in range(len(descriptors)):
        cells[row] = _nearest_centre(descriptors, row, centres)
    return cells


@helper
def recalled(chances: np.ndarray, descriptors: np.ndarray, row: int, rareness: Rareness) -> float:
    """`chances` holds the chance distances that are known, and NaN for the others."""
    if np.isnan(chances[row]):
        chances[row] = chance_distance(descriptors, row, rareness)
    return chances[row]


@helper
def chance_distance(descriptors: np.ndarray, row: int, rareness: Rareness) -> float:
    """The squared distance, the norm being 1, to the second nearest page.

    The nearest may be the very page that the query is looking for.
    """
    cell = _nearest_centre(descriptors, row, rareness.centres)
    far = int64(NORM**2)
    first, second = _two_nearest(descriptors, row, rareness.builtin, cell, NOBODY, far, far)
    _, second = _two_nearest(descriptors, row, rareness.own, cell, rareness.ignored, first, second)
    return second / NORM**2


@helper
def _nearest_centre(descriptors: np.ndarray, row: int, centres: np.ndarray) -> int:
    cells = counting(0) * 0
    least = cells + FAR
    for first in range(0, len(centres), LANES):
        rows = rows_from(first, len(centres))
        distances = squared_distances(descriptors, row, centres, rows, 0)
        cells, least = where(distances < least, rows, cells), min(distances, least)
    return least_of(where(least <= least_of(least), cells, FAR))


@helper
def _two_nearest(
    asked: np.ndarray, row: int, sample: Sample, cell: int, ignored: int, first: int, second: int
) -> tuple[int, int]:
    """The distances to the two nearest owners, counting the two that are known."""
    owner, end = NOBODY, sample.starts[cell + 1]
    for start in range(sample.starts[cell], end, LANES):
        rows = rows_from(start, end)
        distances = squared_distances(asked, row, sample.descriptors, rows, 0)
        nearer = bits(distances < second)
        while nearer:
            at, nearer = lowest_bit(nearer), nearer & nearer - 1
            distance, its_owner = lane(distances, at), sample.owners[lane(rows, at)]
            if distance >= second or its_owner == ignored:
                continue
            if its_owner == owner:
                first = min(first, distance)
            elif distance < first:
                first, second, owner = distance, first, its_owner
            else:
                second = distance
    return first, second
