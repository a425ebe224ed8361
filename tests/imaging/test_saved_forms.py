import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from app.errors import InvalidRequest
from app.imaging import encode_picture, open_document
from app.imaging.png import _decode_plain
from tests.imaging.saved_forms import FORMS, on_transparency, saved, tinted, vector_pdf


def drawing(width=240, height=160):
    """Unlike itself under every turn and flip."""
    picture = np.full((height, width), 255, np.uint8)
    corners = np.array([[0.1, 0.1], [0.7, 0.15], [0.4, 0.4], [0.15, 0.8]]) * (width, height)
    cv2.fillPoly(picture, [corners.astype(np.int32)], 0, cv2.LINE_AA)
    cv2.circle(picture, (width * 4 // 5, height * 2 // 3), height // 7, 0, -1, cv2.LINE_AA)
    return picture


def read(data, max_side=10_000, region=None):
    with open_document(data) as document:
        return document.render(1, max_side, region)


def likeness(pixels, expected):
    """Correlation, which ignores colours and the sign of the contrast."""
    red = pixels[..., 0] if pixels.ndim == 3 else pixels
    red = cv2.resize(red, expected.shape[::-1], interpolation=cv2.INTER_AREA)
    return abs(np.corrcoef(red.ravel(), expected.ravel())[0, 1])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_shows_the_same_drawing(form):
    with open_document(FORMS[form](drawing())) as document:
        [(width, height)] = document.page_sizes
        whole = document.render(1, 10_000)
        small = document.render(1, 60)
        corner = document.render(1, 500, (width / 2, height / 4, width / 2, height * 3 / 4))
    assert width / height == pytest.approx(1.5, abs=0.01)
    assert whole.dtype == np.uint8 and whole.shape[2:] in [(), (3,)]
    assert whole.flags.c_contiguous and whole.flags.writeable and corner.flags.c_contiguous
    assert likeness(whole, drawing()) > 0.98
    assert likeness(corner, drawing()[40:, 120:]) > 0.97
    assert small.shape[:2] == (40, 60)


def test_heic_with_the_extra():
    pytest.importorskip("pillow_heif")
    assert likeness(read(saved(drawing(), "HEIF", "RGB")), drawing()) > 0.98


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", "RGB"), ("JPEG", "CMYK"), ("TIFF", "CMYK"), ("TIFF", "LAB"), ("PDF", "RGB")],
)
def test_colours_keep_their_order(format, mode):
    pixels = read(saved(tinted(drawing(), (200, 90, 30), (255, 255, 255)), format, mode))
    assert_allclose(pixels[40, 60], (200, 90, 30), atol=12)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", range(9))
def test_orientation_agrees_with_pillow(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(drawing(), format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert open_document(data).page_sizes == [expected.size]
    assert_allclose(read(data), expected, atol=2)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("orientation", [6, 8])
def test_a_turned_palette_tiff_is_the_same_by_path(compression, orientation, tmp_path):
    sideways = np.rot90(drawing(), 1 if orientation == 6 else -1)
    data = saved(sideways, "TIFF", "P", compression=compression, tiffinfo={274: orientation})
    (tmp_path / "scan.tif").write_bytes(data)
    assert_array_equal(read(tmp_path / "scan.tif")[..., 0], drawing())


def test_damaged_exif_is_ignored():
    assert likeness(read(saved(drawing(), "JPEG", exif=b"Exif\0\0nonsense")), drawing()) > 0.98


def test_megabytes_of_xmp_are_no_obstacle():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    assert_array_equal(read(saved(drawing(), "PNG", pnginfo=text)), drawing())


@pytest.mark.parametrize("channels", [1, 2, 3, 4, "grey as RGB"])
@pytest.mark.parametrize("row_filter", ["NONE", "SUB", "UP", "AVG", "PAETH", "ALL"])
def test_png_short_cut_is_lossless(channels, row_filter):
    depth = 1 if channels == "grey as RGB" else channels
    samples = np.random.default_rng(1).integers(0, 256, (90, 71, depth), np.uint8)
    samples[45:] //= 64  # ties, which Paeth's predictor breaks in a fixed order
    stored = np.dstack([samples] * 3) if channels == "grey as RGB" else samples
    data = imagecodecs.png_encode(stored, filter=imagecodecs.PNG.FILTER[row_filter])
    assert_array_equal(_decode_plain(data), samples)


def test_what_alpha_hides_changes_nothing():
    clean = np.dstack([np.zeros((160, 240, 3), np.uint8), 255 - drawing()])
    assert_array_equal(read(saved(on_transparency(drawing(), 0), "PNG")), read(saved(clean, "PNG")))
    assert_allclose(read(saved(clean, "PNG"))[..., 0], drawing(), atol=1)


@pytest.mark.parametrize(
    "inks", [(255,), (0, 255), (0, 128, 255), (255, 255, 255, 255, 0), (0, 64, 128, 192, 255)]
)
def test_every_part_of_transparent_art_stands_out(inks):
    art = np.zeros((60, 60 * len(inks), 2), np.uint8)
    for number, ink in enumerate(inks):
        art[10:50, 60 * number + 10 : 60 * number + 50] = ink, 255
    pixels = read(saved(art, "PNG")).astype(int)
    assert abs(pixels[30, 30::60] - pixels[0, 0]).min() >= 30


def test_a_pale_fringe_does_not_turn_the_ground_dark():
    assert_array_equal(read(saved(drawing(), "PNG", transparency=255)), drawing())


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("max_side", [30, 170, 450, 900])
def test_reduced_decoding_still_fills_the_size_asked(mode, max_side):
    large = drawing(1803, 1201)
    pixels = read(saved(large, "JPEG", mode), max_side)
    assert pixels.shape[1] == max_side
    assert likeness(pixels, cv2.resize(large, (30, 20), interpolation=cv2.INTER_AREA)) > 0.99


@pytest.mark.parametrize(("format", "mode"), [("PDF", "L"), ("TIFF", "L"), ("TIFF", "1")])
def test_pages_of_a_file_on_disk_from_several_threads(format, mode, tmp_path):
    pages = [np.roll(drawing(240, 160 + 20 * n), 30 * n, axis=1) for n in range(6)]
    first, *rest = (Image.fromarray(page).convert(mode, dither=0) for page in pages)
    path = tmp_path / "book.jpg"
    path.write_bytes(saved(first, format, save_all=True, append_images=rest))
    with open_document(path) as document, ThreadPoolExecutor(4) as pool:
        assert document.media_type.endswith(format.lower())
        rendered = list(pool.map(lambda n: document.render(n, 1000), range(6, 0, -1)))[::-1]
        with pytest.raises(InvalidRequest, match="no page 7"):
            document.render(7, 1000)
    assert [pixels.shape[:2] for pixels in rendered] == [page.shape for page in pages]
    assert min(map(likeness, rendered, pages, strict=True)) > 0.98


def test_a_tiff_thumbnail_is_not_a_page():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(drawing(24, 16), subfiletype=1)
        writer.write(drawing())
    assert open_document(file.getvalue()).page_sizes == [(240, 160)]


def test_a_rotated_pdf_page_is_shown_rotated():
    pdf, file = pdfium.PdfDocument(saved(drawing(), "PDF")), io.BytesIO()
    pdf[0].set_rotation(90)
    pdf.save(file)
    pdf.close()
    pixels = read(file.getvalue())
    assert pixels.shape[:2] == (240, 160)
    assert likeness(pixels, np.rot90(drawing(), -1)) > 0.98


def test_encoded_pictures_read_back():
    picture = tinted(drawing(), (200, 90, 30), (0, 0, 255))
    assert_array_equal(read(encode_picture(picture, "png")), picture)
    assert likeness(read(encode_picture(drawing(), "jpeg")), drawing()) > 0.99


def test_a_region_of_a_drawn_pdf_page_is_in_pixels_at_300_dpi():
    inch_square_at_top_left = vector_pdf(b"0 288 72 72 re f")
    pixels = read(inch_square_at_top_left, region=(200, 100, 400, 400))
    assert pixels.shape == (400, 400, 3)
    assert pixels[:199, :99].max() == 0
    assert pixels[201:].min() == pixels[:, 101:].min() == 255
