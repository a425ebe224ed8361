"""One drawing, saved in the ways that people save it. Each form takes uint8 ink on white."""

import base64
import io
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image


def saved(picture, format, mode=None, **settings):
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, format, **settings)
    return file.getvalue()


def tiff(samples, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **settings)
    return file.getvalue()


def svg(body, attributes='viewBox="0 0 100 50"', prologue=""):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"{prologue}<svg {namespaces} {attributes}>{body}</svg>".encode()


def pdf_stream(content, entries=b""):
    packed = zlib.compress(content)
    head = b"<<%s/Filter/FlateDecode/Length %d>>" % (entries, len(packed))
    return b"%s stream\n%s\nendstream" % (head, packed)


def vector_pdf(content, size=(720, 360), page=b"", catalog=b"", objects=()):
    """One page; `objects` are numbered from 5. Readers rebuild the cross-reference table."""
    every = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %d %d]/Contents 4 0 R%s>>" % (*size, page),
        pdf_stream(content),
        *objects,
    ]
    body = b"".join(b"%d 0 obj %s endobj\n" % numbered for numbered in enumerate(every, 1))
    return b"%%PDF-1.4\n%strailer <</Root 1 0 R>>" % body


def tinted(grey, ink, paper):
    share = grey[..., None] / 255
    return (share * paper + (1 - share) * ink).round().astype(np.uint8)


def on_transparency(grey, ink):
    """With noise hidden wherever nothing shows."""
    noise = np.random.default_rng(0).integers(0, 256, (*grey.shape, 3), np.uint8)
    return np.dstack([np.where(grey[..., None] == 255, noise, np.uint8(ink)), 255 - grey])


def keyed_palette(grey):
    """Ink and transparency are the same black."""
    image = Image.fromarray((grey > 127).astype(np.uint8), "P")
    image.putpalette([0] * 6)
    image.info["transparency"] = 1
    return image


def turned(grey, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(np.rot90(grey), format, "RGB", exif=exif)


def embedded_in_svg(grey):
    size = f'width="{grey.shape[1]}" height="{grey.shape[0]}"'
    payload = base64.encodebytes(saved(grey, "PNG")).decode()
    return svg(f'<image {size} xlink:href="data:image/png;base64,{payload}"/>', size)


def with_hot_pixel_and_gap(grey):
    samples = grey.astype(np.float32) / 1000 - 3
    samples[0, :2] = 1e9, np.nan
    return tiff(samples)


def deep(grey, bits=16):
    return (grey / 255 * (2**bits - 1)).astype(np.uint16)


def with_bad_checksum_in_a_side_chunk(grey):
    data = saved(grey, "PNG", dpi=(72, 72))
    checksum = data.index(b"pHYs") + 13
    return data[:checksum] + bytes(4) + data[checksum + 4 :]


def under_a_thumbnail(samples, **settings):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.zeros((4, 4), np.uint8), subfiletype=1, subifds=1)
        writer.write(samples, **settings)
    return file.getvalue()


FORMS = {
    "png": lambda g: saved(g, "PNG"),
    "png, grey as RGB": lambda g: saved(g, "PNG", "RGB"),
    "png, 1 bit": lambda g: saved(g > 127, "PNG"),
    "png, 16 bits": lambda g: saved(deep(g), "PNG"),
    "png, 12 bits in 16": lambda g: saved(deep(g, 12), "PNG"),
    "png, RGB of 8 bits in 16": lambda g: imagecodecs.png_encode(np.dstack([deep(g, 8)] * 3)),
    "png, black on transparency": lambda g: saved(on_transparency(g, 0), "PNG"),
    "png, white on transparency": lambda g: saved(on_transparency(g, 255), "PNG"),
    "png, grey with alpha": lambda g: saved(on_transparency(g, 128), "PNG", "LA"),
    "png, 16 bits with alpha": lambda g: imagecodecs.png_encode(deep(on_transparency(g, 255))),
    "png, transparent palette colour": lambda g: saved(keyed_palette(g), "PNG"),
    "png, transparent RGB colour": lambda g: saved(
        np.where(g > 127, 1, 0).astype(np.uint8), "PNG", "RGB", transparency=(1, 1, 1)
    ),
    "png, a dozen grey levels": lambda g: saved(g // 22 + 180, "PNG"),
    "png, red on green": lambda g: saved(tinted(g, (255, 0, 0), (0, 130, 0)), "PNG"),
    "png, turned": lambda g: turned(g, "PNG"),
    "png, bad checksum in a side chunk": with_bad_checksum_in_a_side_chunk,
    "jpeg": lambda g: saved(g, "JPEG"),
    "jpeg, progressive": lambda g: saved(g, "JPEG", "RGB", progressive=True),
    "jpeg, CMYK": lambda g: saved(g, "JPEG", "CMYK"),
    "jpeg, turned": lambda g: turned(g, "JPEG"),
    "jpeg, with a second picture": lambda g: saved(
        g, "MPO", "RGB", save_all=True, append_images=[Image.new("RGB", (8, 8))]
    ),
    "gif": lambda g: saved(g, "GIF"),
    "gif, transparent": lambda g: saved(keyed_palette(g), "GIF", optimize=False),
    "bmp": lambda g: saved(g, "BMP", "RGB"),
    "bmp, 1 bit": lambda g: saved(g > 127, "BMP"),
    "webp": lambda g: saved(g, "WEBP"),
    "webp, white on transparency": lambda g: saved(on_transparency(g, 255), "WEBP"),
    "webp, turned": lambda g: turned(g, "WEBP"),
    "avif, turned": lambda g: turned(g, "AVIF"),
    "jpeg 2000": lambda g: saved(g, "JPEG2000", "RGB"),
    "jpeg 2000, 12 bits in 16": lambda g: saved(deep(g, 12), "JPEG2000", no_jp2=True),
    "jpeg 2000, RGB of 16 bits": lambda g: imagecodecs.jpeg2k_encode(np.dstack([deep(g)] * 3)),
    "jpeg 2000, 12 bits with alpha": lambda g: imagecodecs.jpeg2k_encode(
        deep(on_transparency(g, 255), 12), bitspersample=12
    ),
    "tiff, under its thumbnail": under_a_thumbnail,
    "tiff, 1 bit, under its thumbnail": lambda g: under_a_thumbnail(g > 127, compression="zlib"),
    "tiff, LZW": lambda g: saved(g, "TIFF", "RGB", compression="tiff_lzw"),
    "tiff, JPEG": lambda g: saved(g, "TIFF", "YCbCr", compression="jpeg"),
    "tiff, fax": lambda g: saved(g > 127, "TIFF", compression="group4"),
    "tiff, fax, turned": lambda g: saved(
        np.rot90(g) > 127, "TIFF", compression="group3", tiffinfo={274: 6}
    ),
    "tiff, palette": lambda g: saved(g, "TIFF", "P"),
    "tiff, turned": lambda g: turned(g, "TIFF"),
    "tiff, white is zero": lambda g: tiff(deep(255 - g), photometric="miniswhite", byteorder=">"),
    "tiff, float": with_hot_pixel_and_gap,
    "tiff, float RGB in planes": lambda g: tiff(
        np.stack([g / 255] * 3), photometric="rgb", planarconfig="separate", bigtiff=True
    ),
    "tiff, CMYK": lambda g: saved(g, "TIFF", "CMYK"),
    "tiff, CMYK of 16 bits": lambda g: tiff(
        np.dstack([deep(g * 0)] * 3 + [deep(255 - g)]), photometric="separated"
    ),
    "tiff, Lab": lambda g: saved(Image.fromarray(g).convert("RGB"), "TIFF", "LAB"),
    "tiff, premultiplied white": lambda g: tiff(
        np.dstack([255 - g] * 4), photometric="rgb", extrasamples=["assocalpha"]
    ),
    "tiff, with a saved selection": lambda g: tiff(
        np.dstack([g, g, g, g * 0]), photometric="rgb", extrasamples=["unspecified"]
    ),
    "svg": embedded_in_svg,
    "pdf": lambda g: saved(g, "PDF", "RGB"),
    "pdf, fax": lambda g: saved(g > 127, "PDF", resolution=600),
}
