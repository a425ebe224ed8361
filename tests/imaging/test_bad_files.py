import contextlib
import io
import struct
import zlib

import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
from PIL import Image

from app.errors import TooLarge, UnreadableImage
from app.imaging import MAX_PAGES, open_document
from tests.imaging.saved_forms import FORMS, saved

NOISE = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)


def read_all(data):
    with open_document(data) as document:
        return [document.render(n + 1, 100) for n in range(len(document.page_sizes))]


def png_claiming(width, height):
    data = saved(NOISE, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"BMW's logo", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "not an image"),
        (b"<!DOCTYPE html><html>Not found</html>", "<html>"),
        (b"\x89PNG\r\n\x1a\n", "PNG file is damaged"),
        (b"%PDF-1.7\n", "PDF file is damaged"),
    ],
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(UnreadableImage, match=cause):
        read_all(data)


@pytest.mark.parametrize("form", FORMS)
def test_half_a_file_is_refused(form):
    data = FORMS[form](NOISE)
    with pytest.raises(UnreadableImage):
        read_all(data[: len(data) * 2 // 5])


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(options):
    data = saved(NOISE, "JPEG", **options)
    np.testing.assert_array_equal(read_all(data[:-2]), read_all(data))
    for length in range(len(data) - 40):
        with pytest.raises(UnreadableImage):
            read_all(data[:length])


def test_a_tiff_that_lost_its_last_pages_is_refused():
    page = Image.fromarray(NOISE)
    data = saved(page, "TIFF", save_all=True, append_images=[page] * 3)
    third = tifffile.TiffFile(io.BytesIO(data)).pages[2].offset
    for cut in (third, third + 30):
        with pytest.raises(UnreadableImage):
            read_all(data[:cut])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [form for form in FORMS if form != "svg"])
def test_flipped_bytes_give_pixels_or_one_of_our_errors(form):
    data = np.frombuffer(FORMS[form](NOISE), np.uint8)
    random = np.random.default_rng(2)
    for _ in range(8):
        damaged = data.copy()
        damaged[random.integers(min(len(data), 300), size=2)] = random.integers(256, size=2)
        with contextlib.suppress(UnreadableImage, TooLarge):
            assert read_all(damaged.tobytes())[0].dtype == np.uint8


@pytest.mark.parametrize("size", [(12_300, 12_300), (100_000, 100_000), (70_000, 1)])
def test_too_many_pixels_are_refused_from_the_header(size):
    with pytest.raises(TooLarge, match="150 megapixels"):
        open_document(png_claiming(*size))


def test_the_largest_size_is_admitted():
    assert open_document(png_claiming(15_000, 10_000)).page_sizes == [(15_000, 10_000)]


def test_a_later_tiff_page_is_held_to_the_limit():
    page = Image.fromarray(NOISE)
    file = io.BytesIO(saved(page, "TIFF", save_all=True, append_images=[page]))
    tifffile.TiffFile(file).pages[1].tags["ImageWidth"].overwrite(10**7)
    with pytest.raises(TooLarge):
        open_document(file.getvalue())


def blank_pdf(pages, side_pt):
    file = io.BytesIO()
    with contextlib.closing(pdfium.PdfDocument.new()) as pdf:
        for _ in range(pages):
            pdf.new_page(side_pt, side_pt).close()
        pdf.save(file)
    return file.getvalue()


def test_too_many_pages():
    with pytest.raises(TooLarge, match="5,000 pages"):
        open_document(blank_pdf(MAX_PAGES + 1, 100))


@pytest.mark.parametrize(("side_pt", "side_px"), [(20, 1024), (720, 3000), (14_400, 8192)])
def test_pdf_pages_have_300_dpi_within_bounds(side_pt, side_px):
    with open_document(blank_pdf(1, side_pt)) as document:
        assert document.page_sizes == [(side_px, side_px)]


def test_a_huge_image_inside_a_pdf_is_refused():
    data = saved(NOISE, "PDF").replace(b"/Width 60\n/Height 40", b"/Width 60000/Height 40000")
    with pytest.raises(TooLarge):
        read_all(data)


def test_a_pdf_with_a_password_says_so():
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"o" * 32, b"u" * 32)
    with pytest.raises(UnreadableImage, match="password"):
        open_document(saved(NOISE, "PDF").replace(b"/Root", lock + b"/Root"))
