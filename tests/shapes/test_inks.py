import cv2
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from app.shapes.frames.curves import find_frames
from app.shapes.layers import find_layers
from app.shapes.lines import inks
from app.shapes.potential.edge_potential import edge_field
from tests.shapes.curves import circle, evenly, level_lines, split

INK = 128


def grey_disc_on_checks():
    """The ink is lighter than half of its ground and darker than the rest."""
    rng = np.random.default_rng(0)
    y, x = np.indices((240, 240)) // 24
    ground = rng.integers(0, 256, (10, 10, 3))[y, x]
    ground[..., 0] = np.where((x + y) % 2, INK - 70, INK + 70)
    picture = cv2.circle(ground.astype(np.uint8), (120, 120), 70, [INK] * 3, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (3, 3), 0).transpose(2, 0, 1).copy()


def test_ink_layer_goes_round_a_mark_that_no_level_line_does():
    def goes_round(layer):
        return any(
            len(xy) > 200 and np.abs(np.linalg.norm(xy - 120, axis=1) - 70).mean() < 2
            for xy in split(layer.lines)
        )

    layers = find_layers([grey_disc_on_checks()], as_query=False)
    assert not any(goes_round(layer) for layer in layers if not layer.is_ink)
    assert any(goes_round(layer) for layer in layers if layer.is_ink)


def test_flat_ink_is_the_colour_beside_the_most_edges():
    planes = grey_disc_on_checks()
    lines = find_layers([planes], as_query=False)[0].lines
    found = inks.flat_inks(planes, lines.xy, lines.contrast)
    assert np.abs(found[0] - INK).max() < 3


def test_clean_mark_needs_no_ink_layer():
    planes = cv2.circle(np.full((240, 240), 255, np.uint8), (120, 120), 70, 0, -1)[None]
    assert [layer.is_ink for layer in find_layers([planes], as_query=False)] == [False]


def test_ink_plane_is_the_distance_to_the_colour():
    planes = np.random.default_rng(0).integers(60, 180, (3, 20, 37), np.uint8)
    ink = np.float32([100, 120.5, 140])
    distances = np.linalg.norm(planes - ink[:, None, None], axis=0)
    expected = np.minimum(distances / inks.INK_RANGE, 1) * 255
    assert_allclose(inks.ink_plane(planes, ink)[0], expected, atol=1.001)


def test_contrast_is_measured_on_all_planes_and_stays_zero_where_it_was():
    y, x = np.indices((20, 20))
    xy, found = np.float32([[10, 10], [0, 19], [5, 5]]), []
    for planes in ([10 * x, 0 * x, 0 * x], [6 * x, 8 * y, 0 * x], [5 * y, 0 * x, 0 * x]):
        found.append(np.uint8([200, 200, 0]))
        inks.measure_contrast(np.array(planes, np.uint8), xy, found[-1])
    assert_array_equal(found[0], found[1])
    assert_allclose([found[0], found[2]], [[10, 10, 0], [5, 5, 0]], rtol=0.4)


def test_edge_that_the_main_layer_has_is_not_new():
    main = level_lines(evenly(circle(50)))
    field = edge_field(np.zeros((1, 240, 240), np.uint8), main, find_frames(main)[1])
    crossing = np.stack([np.arange(100, 200, 2.0), np.full(50, 100)], axis=1)
    inked = level_lines(evenly(circle(50.8)), evenly(circle(60)), crossing, closed=False)
    kept = inks.new_edges(inked.xy, inked.contrast, find_frames(inked)[1], *field[:3])
    assert not kept[: inked.starts[1]].any()
    assert kept[inked.starts[1] :].all()
