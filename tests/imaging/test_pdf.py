"""What a page shows besides a lone image, and the processes that draw it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from app.errors import TooLarge
from app.imaging import drawn, open_document
from app.imaging import pdf as pdf_reader
from app.limits import MB
from tests.imaging.saved_forms import pdf_stream, vector_pdf
from tests.imaging.test_saved_forms import drawing, likeness, read
from tests.serving import wait_for

SIZE = (240, 160)
SHOW_IMAGE = b"240 0 0 160 0 0 cm /I Do"
RESOURCES = b"/Resources<</XObject<</I 5 0 R>>/ExtGState<</G<</SMask<</S/Luminosity/G 6 0 R>>>>>>>>"
STROKES = b"0 0 m 9 9 l S "


def image(grey, entries=b""):
    head = b"/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceGray/BitsPerComponent 8"
    return pdf_stream(grey.tobytes(), head % grey.shape[::-1] + entries)


def plain(level, entries=b""):
    return image(np.full((2, 2), level, np.uint8), entries)


def form(content, entries=b""):
    return pdf_stream(content, b"/Subtype/Form/BBox[0 0 240 160]" + entries)


def outline():
    """The drawing as a path."""
    rows, columns = np.nonzero(np.diff(drawing() < 128, axis=1))
    runs = zip(rows[::2], columns[::2], columns[1::2], strict=True)
    return b"".join(b"%d %d %d 1 re " % (x + 1, 159 - y, end - x) for y, x, end in runs)


def page(content, objects, entries=b"", catalog=b""):
    return vector_pdf(content, SIZE, RESOURCES + entries, catalog, objects)


def annotated(kind, catalog=b""):
    annotation = b"<</Type/Annot%s/F 4/Rect[0 0 240 160]/AP<</N 7 0 R>>>>" % kind
    objects = [plain(255), annotation, form(outline() + b"f")]
    return page(SHOW_IMAGE, objects, b"/Annots[6 0 R]", catalog)


FIELDS = b"/AcroForm<</Fields[6 0 R]>>"
PAGES = {
    "soft mask": page(SHOW_IMAGE, [plain(0, b"/SMask 6 0 R"), image(255 - drawing())]),
    "mask of the graphics state": page(
        b"/G gs " + SHOW_IMAGE,
        [plain(0), form(b"1 g " + outline() + b"f", b"/Group<</S/Transparency/CS/DeviceGray>>")],
    ),
    "clipping path": page(outline() + b"W n " + SHOW_IMAGE, [plain(0)]),
    "stamp": annotated(b"/Subtype/Stamp"),
    "signature": annotated(b"/Subtype/Widget/FT/Sig/T(s)", FIELDS),
    "text field": annotated(b"/Subtype/Widget/FT/Tx/T(t)/V(x)", FIELDS),
    "signature that no form lists": annotated(b"/Subtype/Widget/FT/Sig/T(s)"),
}


@pytest.mark.parametrize("kind", PAGES)
def test_what_is_finer_than_the_lone_image_is_drawn(kind):
    pixels = read(PAGES[kind], 960)
    assert pixels.shape == (640, 960, 3) and (pixels[-1, -1] == 255).all()
    assert likeness(pixels, drawing()) > 0.98


def test_a_scan_keeps_its_resolution_under_a_link_and_a_clip_that_cuts_nothing():
    link = b"<</Type/Annot/Subtype/Link/Rect[0 0 9 9]/Border[0 0 0]>>"
    data = page(b"0 0 240 160 re W n " + SHOW_IMAGE, [image(drawing()), link], b"/Annots[6 0 R]")
    assert read(data).shape == (160, 240, 3)


def test_a_scan_with_oblong_pixels_is_drawn_at_its_finer_resolution():
    assert read(page(SHOW_IMAGE, [image(drawing()[::4])])).shape == (160, 240, 3)


def drawing_processes():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "app.drawing" in c.cmdline()]


def test_a_page_that_takes_too_long_is_stopped_while_other_files_go_on(monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_DRAWING_S", 1)
    has_begun = threading.Event()

    def read_slow_page():
        with open_document(vector_pdf(b"0 0 m 720 360 l 0 360 l f " * 50_000)) as document:
            has_begun.set()
            document.render(1, 3000)

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(read_slow_page)
        wait_for(has_begun.is_set)
        assert likeness(read(PAGES["stamp"], 240), drawing()) > 0.98
        assert not slow.done()
        with pytest.raises(TooLarge, match="seconds to draw"):
            slow.result()


def test_a_page_is_given_more_memory_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(drawn, "LIGHT_BYTES", 48 * MB)
    monkeypatch.setattr(drawn, "MAX_DRAWING_BYTES", 160 * MB)
    assert read(vector_pdf(STROKES * 100_000), 720).min() < 128
    with pytest.raises(TooLarge, match="160 MB of memory"):
        read(vector_pdf(STROKES * 2_000_000))


def test_a_drawing_process_that_died_while_idle_is_replaced():
    with open_document(PAGES["stamp"]) as document:
        for process in drawing_processes():
            process.kill()
        wait_for(lambda: not drawing_processes())
        assert likeness(document.render(1, 240), drawing()) > 0.98


def test_a_closed_file_is_held_open_by_no_process(tmp_path):
    (path := tmp_path / "book.pdf").write_bytes(PAGES["stamp"])

    def is_open():
        return any(file.path == str(path) for p in drawing_processes() for file in p.open_files())

    with open_document(path):
        assert is_open()
    wait_for(lambda: not is_open(), 30)


def test_a_file_too_large_to_pipe_is_read_alike(monkeypatch):
    expected = read(PAGES["stamp"], 240)
    monkeypatch.setattr(pdf_reader, "MAX_PIPED_BYTES", 0)
    np.testing.assert_array_equal(read(PAGES["stamp"], 240), expected)
