"""From pixels to `Shapes`: octaves, the budget of elements, and the blob."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app import synthetic
from app.shapes import MAX_SIDE_PX, Shapes, Window, extract
from app.shapes.extraction import FIRST_ELEMENTS, PIXELS_PER_ELEMENT
from app.shapes.frames.rows import CONTRAST
from app.shapes.frames.selection import select
from app.shapes.layers import find_layers
from app.shapes.lines.pyramid import MIN_SIDE_PX, octaves, working_size
from app.shapes.packing import CONTRAST_SLACK, DESCRIPTOR_STEP
from app.shapes.record import HEAD_BYTES, MAX_QUERY_ELEMENTS, STEPS_PER_PX, places
from tests.shapes.curves import disc_image
from tests.shapes.drawn_lines import shapes_of

SIZE = 480, 360


@pytest.fixture(scope="module")
def layers():
    return find_layers(octaves(synthetic.scene(1, *SIZE)), as_query=False)


def rows(chosen):
    return {(layer, *row) for layer, frames in enumerate(chosen) for row in frames.tolist()}


def test_selection_fills_its_budget_and_a_larger_one_only_adds(layers):
    few, more = (rows(select(layers, SIZE, budget)) for budget in (40, 120))
    assert (len(few), len(more)) == (40, 120)
    assert few < more < rows(layer.frames for layer in layers)


def test_selection_keeps_the_more_contrasted_of_two_repeats(layers):
    faint = layers[0].frames.copy()
    faint[:, CONTRAST] /= 2
    alone = select(layers[:1], SIZE, 10_000)
    doubled = select([layers[0]._replace(frames=faint), layers[0]], SIZE, 10_000)
    assert len(doubled[0]) == 0
    assert len(doubled[1]) == pytest.approx(len(alone[0]), rel=0.02)  # ties fall either way


def test_budget_grows_with_the_area_but_a_query_is_bounded():
    page = synthetic.text_page(0, 1000, 1400)
    whole = shapes_of(page)
    assert len(whole) > 4 * len(shapes_of(page[:350, :500].copy()))
    assert len(extract(page, whole.window, as_query=True)) <= MAX_QUERY_ELEMENTS
    assert MAX_QUERY_ELEMENTS / 2 <= len(whole.as_query()) <= MAX_QUERY_ELEMENTS


def test_working_size_keeps_the_proportions_within_its_bounds():
    assert working_size(48, 24) == (MIN_SIDE_PX, MIN_SIDE_PX // 2)
    assert working_size(500, 300) == (500, 300)
    assert working_size(3000, 6000) == (MAX_SIDE_PX // 2, MAX_SIDE_PX)


def test_lines_of_every_octave_lie_on_the_edge():
    shapes = shapes_of(disc_image(150, 20, 230, side=640))
    assert len(shapes.lines) == len(shapes.octave_starts) - 1 > 2
    for start, end, is_closed, octave in shapes.lines:
        assert is_closed
        assert (start, end) == tuple(shapes.octave_starts[octave : octave + 2])
        xy = places(shapes.points[start:end]) / STEPS_PER_PX * 2**octave
        assert_allclose(xy.mean(axis=0), 320, atol=0.1 * 2**octave)
        assert_allclose(np.linalg.norm(xy - 320, axis=1), 150, atol=0.8 * 2**octave)


@pytest.mark.parametrize("side", [60, 300])
def test_polylines_are_in_the_pixels_of_the_page(side):
    shapes = extract(disc_image(side / 4, 20, 230, side), Window(1000, 500, 2 * side, 2 * side))
    xy = shapes.polylines()[0]
    assert_array_equal(xy[0], xy[-1])
    centre = np.array([1000, 500]) + side + 0.5
    assert_allclose(xy[1:].mean(axis=0), centre, atol=0.2)
    assert_allclose(np.linalg.norm(xy - centre, axis=1), side / 2, atol=1)


def assert_same(one, other):
    for field in dataclasses.fields(Shapes):
        assert_array_equal(getattr(one, field.name), getattr(other, field.name), strict=True)


@pytest.mark.parametrize("picture", [synthetic.scene(2), np.zeros((9, 9), np.uint8)], ids="AB")
def test_blob_gives_back_every_field(picture):
    shapes = extract(picture, Window(3.5, 4, 960, 720))
    blob = shapes.to_bytes()
    assert len(blob) == shapes.nbytes
    assert_same(Shapes.from_bytes(blob), shapes)


def test_a_page_of_text_is_packed_and_keeps_its_contours():
    page = shapes_of(synthetic.text_page(0, 1434, 2048))
    read = Shapes.from_bytes(blob := page.to_bytes())
    assert len(blob) < 600_000 and page.nbytes > 1_500_000
    for name in ("anchors", "lines", "octave_starts", "figure_vectors", "figure"):
        assert_array_equal(getattr(read, name), getattr(page, name), strict=True)
    assert_array_equal(places(read.points), places(page.points))
    turned = (read.points["angle"] - page.points["angle"]).astype(np.int8)
    assert turned.std() < 1 and np.abs(turned.astype(int)).max() < 32  # 256ths of a turn
    assert_allclose(read.points["contrast"], page.points["contrast"], rtol=CONTRAST_SLACK)
    assert_allclose(read.frames, page.frames, rtol=1e-3, atol=1 / 16)
    assert_allclose(read.descriptors, page.descriptors, atol=DESCRIPTOR_STEP / 2)


def test_memory_order_of_the_pixels_does_not_matter():
    picture = synthetic.scene(2)
    assert_same(shapes_of(np.asfortranarray(picture)), shapes_of(picture))


def test_the_head_of_a_blob_gives_a_small_page_whole_and_the_frames_of_the_largest():
    small, large = shapes_of(synthetic.mark(1)), shapes_of(synthetic.text_page(1, 2048, 2048))
    assert Shapes.from_head(small.to_bytes()[:HEAD_BYTES]).to_bytes() == small.to_bytes()
    head = Shapes.from_head(large.to_bytes()[:HEAD_BYTES])
    assert not head.is_whole and head.fingerprint == Shapes.from_bytes(large.to_bytes()).fingerprint
    assert len(head) == FIRST_ELEMENTS + np.prod(large.size) // PIXELS_PER_ELEMENT
