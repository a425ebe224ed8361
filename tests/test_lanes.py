"""Lanes give what numpy gives."""

import math

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from app.runtime import lanes
from app.runtime.lanes import LANES, SPAN, bits, counting, load, store, where

RNG = np.random.default_rng(0)
FLOATS = RNG.uniform(-9, 9, 40).astype(np.float32)
ROWS = RNG.integers(0, 40, LANES).astype(np.int32)


def test_operators_mix_floats_integers_and_plain_numbers():
    @njit
    def mixed(floats, integers):
        a, n, out = load(floats, 3), load(integers, 0), np.empty((3, LANES), np.float32)
        store(out[0], 0, math.sqrt(abs(a)) * n - 2 / (a + 20) + round(a))
        store(out[1], 0, where((a < 0) | (n >= 30), min(a, -3), max(n >> 1 & 7, 2)))
        store(out[2], 0, lanes.truncated(a) + counting(5) + 0.0)
        return out, bits((a > 0) & (n != integers[0])), lanes.total_of(a), lanes.least_of(n)

    out, mask, total, least = mixed(FLOATS, ROWS)
    a, n = FLOATS[3 : 3 + LANES], ROWS
    assert_allclose(out[0], np.sqrt(abs(a)) * n - 2 / (a + 20) + np.rint(a), rtol=1e-5)
    assert_array_equal(out[1], np.where((a < 0) | (n >= 30), a.clip(max=-3), (n >> 1 & 7).clip(2)))
    assert_array_equal(out[2], np.trunc(a) + np.arange(5, 5 + LANES))
    assert mask == np.packbits((a > 0) & (n != n[0]), bitorder="little")[0]
    assert (total, least) == (pytest.approx(a.sum(), abs=1e-5), n.min())


def test_look_ups_by_index_and_by_step():
    @njit
    def looked_up(floats, rows, octets):
        taken, stepped = np.empty(LANES, np.float32), np.empty(LANES, np.int32)
        store(taken, 0, lanes.take(floats, load(rows, 0)))
        store(stepped, 0, lanes.load_bytes(octets, 5, 4))
        return taken, stepped, lanes.lane(load(rows, 0), 6), lanes.lowest_bit(40)

    octets = RNG.integers(0, 256, 40).astype(np.uint8)
    taken, stepped, sixth, lowest = looked_up(FLOATS, ROWS, octets)
    assert_array_equal(taken, FLOATS[ROWS])
    assert_array_equal(stepped, octets[5:37:4])
    assert (sixth, lowest) == (ROWS[6], 3)


def test_fields_are_rewritten_in_every_record_and_no_further():
    @njit
    def reverse(records):
        for first in range(0, len(records), LANES):
            rows = lanes.rows_from(first, len(records))
            b, c, d, e = lanes.take_fields(records, rows, "b")
            lanes.put_fields(records, rows, "b", (e, d, c, b))

    before = RNG.random((12, 6), np.float32)
    after = before.copy()
    reverse(after.view([(name, "f4") for name in "abcdef"]).ravel()[:11])
    assert_array_equal(after[:11], before[:11, [0, 4, 3, 2, 1, 5]])
    assert_array_equal(after[11], before[11])


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_squared_distances_hold_over_the_whole_range_of_a_byte(dtype):
    @njit
    def distances(vectors, rows):
        out = np.empty(LANES, np.int32)
        store(out, 0, lanes.squared_distances(vectors, 2, vectors, load(rows, 0), SPAN))
        return out

    vectors = RNG.integers(-128, 128, (40, 2 * SPAN))
    expected = ((vectors[ROWS] - vectors[2])[:, SPAN:] ** 2).sum(axis=1)
    assert_array_equal(distances(vectors.astype(dtype), ROWS), expected)
