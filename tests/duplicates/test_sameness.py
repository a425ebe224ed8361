import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from app.matching.differences.padding import fitted_frame
from app.matching.differences.residual import TILE_PX, residual
from app.matching.differences.sameness import sameness
from app.matching.grouping.sketches import SIDE_PX, alike_boxes, sketch
from tests.duplicates.guises import (
    COPIES,
    NEAR_COPIES,
    Files,
    form,
    jpeg,
    mark,
    opened,
    photo,
    pixels,
    saved,
    zoomed,
)

ORIGINALS = {"photo": photo, "mark": mark, "form": form}
SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
<path d="M3 4h9l8 7-5 9H6z"/><circle cx="11" cy="11" r="3" fill="#fff"/></svg>"""


def judged(a, b):
    files = Files([a, b])
    boxes = alike_boxes(*(sketch(next(files.pictures(file, SIDE_PX))) for file in (0, 1)))
    return sameness(next(files.pages(0)), next(files.pages(1)), boxes)


@pytest.mark.parametrize("kind", ORIGINALS)
def test_a_copy_is_the_same_picture_and_its_master_leads(kind):
    original = ORIGINALS[kind]()
    found = {name: judged(make(original), saved(original)) for name, (make, _) in COPIES.items()}
    assert {name: same and same.reason for name, same in found.items()} == {
        name: reason for name, (_, reason) in COPIES.items()
    }
    assert [name for name, same in found.items() if same.first_leads] == ["tiff"]


@pytest.mark.parametrize("kind", ORIGINALS)
def test_a_near_copy_is_not(kind):
    original = ORIGINALS[kind]()
    made = {name: jpeg(make(original), 80) for name, make in NEAR_COPIES.items()}
    assert [name for name, content in made.items() if judged(content, saved(original))] == []


@pytest.mark.parametrize("amount", [850, 550, 356])
def test_one_digit_tells_even_at_half_the_size(amount):
    assert not judged(jpeg(form(350), 60), jpeg(form(amount), 60))
    assert not judged(saved(form(350)), jpeg(zoomed(form(amount), 0.5)))


def test_a_drawing_leads_its_export_of_any_size():
    drawn = Image.fromarray(next(Files([SVG]).pictures(0, 1024)))
    for export in drawn, zoomed(drawn, 0.25), zoomed(drawn, 2):
        assert judged(saved(export), SVG)[1:3] == (False, "vector")


def test_transparency_is_not_deleted_in_favour_of_a_flattened_copy():
    def cut_out(picture):
        return Image.merge("LA", [Image.new("L", picture.size), ImageOps.invert(picture)])

    flat = mark().convert("L")
    assert judged(saved(flat), saved(cut_out(flat)))[1:3] == (False, "transparent")
    assert not judged(saved(flat), saved(cut_out(zoomed(flat, 0.5))))
    assert judged(saved(flat), saved(zoomed(flat, 0.5).convert("RGBA"))).first_leads


def test_sixteen_bits_lead_eight():
    grey = pixels(photo().convert("L"))
    deep = saved(Image.fromarray(grey.astype(np.uint16) * 257))
    assert judged(saved(Image.fromarray(grey)), deep)[1:3] == (False, "more_bits")


def test_a_good_jpeg_leads_a_png_that_was_made_from_a_poor_one():
    found = judged(saved(opened(jpeg(photo(), 25))), jpeg(photo(), 95))
    assert found[1:3] == (False, "less_compressed")


def test_flat_colours_that_differ_a_little_are_two_pictures():
    def swatch(red, side):
        return saved(Image.new("RGB", (side, side), (red, 40, 40)))

    assert judged(swatch(200, 64), swatch(200, 32))
    assert not judged(swatch(200, 64), swatch(206, 64))


def test_every_pixel_of_a_large_picture_counts():
    blank = np.full((40, 3 * TILE_PX), 255, np.uint8)
    marked = blank.copy()
    marked[20, -50] = 0
    assert residual(blank, blank, False, False).excess == 0
    assert residual(blank, marked, False, False).excess > 1


def test_a_picture_is_placed_in_its_padding_to_a_fraction_of_a_pixel():
    padded = Image.new("RGB", (900, 700))
    padded.paste(photo().resize((720, 540), Image.BICUBIC), (61, 93))
    truth = np.array([61, 93, 781, 633])
    guess = (truth + np.array([3, -2, -3, 4])) / (900, 700, 900, 700)
    assert fitted_frame(pixels(photo()), pixels(padded), guess) == pytest.approx(truth, abs=0.3)


def test_the_noise_of_a_jpeg_is_not_taken_for_detail_that_a_soft_master_lacks():
    soft = form().filter(ImageFilter.GaussianBlur(1.6))
    for quality in 30, 45, 60, 75:
        assert judged(saved(soft), jpeg(soft, quality))[1:3] == (True, "lossless")


def test_a_sharpened_copy_does_not_take_the_place_of_its_master():
    a_little, much = (photo().filter(ImageFilter.UnsharpMask(1, gain, 0)) for gain in (60, 200))
    assert judged(saved(photo()), jpeg(a_little, 92)).first_leads
    assert not judged(saved(photo()), jpeg(much, 92))
