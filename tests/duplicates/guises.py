"""Pictures, true copies of them, and near-copies that must not be taken for copies."""

import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from app import synthetic
from app.imaging import open_document
from app.imaging.encodings import encoding_of
from app.matching.differences.sameness import Page


@cache
def photo(seed=1):
    return Image.fromarray(synthetic.scene(seed))


@cache
def mark(seed=2):
    return Image.fromarray(synthetic.mark(seed))


def form(amount=350):
    page = Image.fromarray(synthetic.text_page(3)).convert("RGB").crop((0, 0, 700, 500))
    page.paste("white", (0, 0, 700, 60))
    return written(page, f"To pay: {amount} a month", (60, 20), 22)


def written(picture, text, xy, size, colour="black"):
    picture = picture.copy()
    ImageDraw.Draw(picture).text(xy, text, colour, ImageFont.load_default(size))
    return picture


def saved(picture, kind="PNG", *more_pages, **options):
    file = io.BytesIO()
    if more_pages:
        options |= {"save_all": True, "append_images": [page.copy() for page in more_pages]}
    picture.copy().save(file, kind, **options)
    return file.getvalue()


def jpeg(picture, quality=85):
    return saved(picture, "JPEG", quality=quality)


def opened(content):
    return Image.open(io.BytesIO(content)).convert("RGB")


def zoomed(picture, zoom, method=Image.LANCZOS):
    return picture.resize((round(picture.width * zoom), round(picture.height * zoom)), method)


def retouched(picture, change):
    box = (200, 150, 240, 190)
    picture = picture.copy()
    picture.paste(change(picture.crop(box)), box)
    return picture


# With why the master is kept rather than each.
COPIES = {
    "tiff": (lambda p: saved(p, "TIFF", compression="tiff_lzw"), "equal"),
    "poor jpeg": (lambda p: jpeg(p, 25), "lossless"),
    "webp": (lambda p: saved(p, "WEBP", quality=75), "lossless"),
    "pdf": (lambda p: saved(p, "PDF", resolution=100), "lossless"),
    "png of a jpeg": (lambda p: saved(opened(jpeg(p, 30))), "less_compressed"),
    "half": (lambda p: jpeg(zoomed(p, 0.5)), "more_detail"),
    "thumbnail": (lambda p: saved(zoomed(p, 0.2, Image.BILINEAR)), "more_detail"),
    "pixels skipped": (lambda p: saved(zoomed(p, 0.7, Image.NEAREST)), "more_detail"),
    "enlarged": (lambda p: saved(zoomed(p, 1.6, Image.BICUBIC)), "not_enlarged"),
    "halved and enlarged": (lambda p: saved(zoomed(zoomed(p, 0.5), 2)), "more_detail"),
    "framed": (lambda p: saved(ImageOps.expand(p, 40, "grey")), "not_padded"),
    "letterboxed": (lambda p: jpeg(ImageOps.pad(p, (900, 900), color="black")), "not_enlarged"),
}
NEAR_COPIES = {
    "a full stop": lambda p: written(p, ".", (300, 5), 30, "red"),
    "a faint watermark": lambda p: Image.blend(p, written(p, "COPY", (90, 90), 60, "red"), 0.25),
    "a blurred spot": lambda p: retouched(p, lambda part: part.filter(ImageFilter.BoxBlur(6))),
    "darker": lambda p: ImageEnhance.Brightness(p).enhance(0.9),
    "tinted": lambda p: Image.blend(p, Image.new("RGB", p.size, "orange"), 0.1),
    "cropped at one side": lambda p: p.crop((0, 0, p.width * 96 // 100, p.height)),
    "turned by a degree": lambda p: p.rotate(1, Image.BICUBIC, fillcolor="white"),
    "stretched": lambda p: p.resize((p.width * 21 // 20, p.height)),
    "captioned below": lambda p: written(
        ImageOps.expand(p, 40, "white"), "Fig. 1", (100, p.height + 55), 14
    ),
}


class Files:
    """A `Library` of files in memory."""

    def __init__(self, contents):
        self.contents = list(contents)
        self.page_sizes = [open_document(content).page_sizes for content in self.contents]
        self.full_reads = 0

    def pictures(self, file, side_px, numbers=None):
        with open_document(self.contents[file]) as document:
            for number in numbers or range(1, len(document.page_sizes) + 1):
                yield document.render(number, side_px)

    def pages(self, file, numbers=None):
        self.full_reads += 1
        with tempfile.NamedTemporaryFile() as copy:
            path = Path(copy.name)
            path.write_bytes(self.contents[file])
            with open_document(path) as document:
                for number in numbers or range(1, len(document.page_sizes) + 1):
                    yield Page(document.render(number, 9999), encoding_of(document, path, number))

    def each(self, work, items, until):
        return map(work, items)

    def go_on(self):
        pass


def pixels(picture):
    return np.asarray(picture)
