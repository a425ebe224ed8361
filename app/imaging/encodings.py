"""How a file holds its picture: what a copy in another format would lose."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import tifffile
from PIL import Image, JpegImagePlugin
from tifffile import COMPRESSION, PHOTOMETRIC

from app.imaging.document import Document, decoding
from app.imaging.pdf import Pdf

Kind = Literal["vector", "lossless", "palette", "jpeg", "lossy"]

HEAD_BYTES = 1 << 16
PNG_BIT_DEPTH_AT = 24
LOSSY_TIFF = {
    COMPRESSION.JPEG,
    COMPRESSION.OJPEG,
    COMPRESSION.JPEG_LOSSY,
    COMPRESSION.JPEG_2000_LOSSY,
    COMPRESSION.WEBP,
}
LOSSY_PDF = {"DCTDecode", "JPXDecode"}
JPEG_2000_CODING_STYLE, JPEG_2000_WAVELET_AT, REVERSIBLE = b"\xff\x52", 13, b"\x01"


class Encoding(NamedTuple):
    kind: Kind
    jpeg_step: float = 0.0  # the mean of a JPEG's luma quantisation table
    is_drawn: bool = False  # by a renderer, which rounds its size in its own way
    is_deep: bool = False  # more than 8 bits a sample
    is_transparent: bool = False
    is_animated: bool = False


def encoding_of(document: Document, path: Path, page: int) -> Encoding:
    """`path` is the file that `document` was opened from."""
    with decoding(document.format_name):
        if isinstance(document, Pdf):
            filters = document.scan_filters(page)
            if filters is None:
                return Encoding("vector", is_drawn=True)
            kind: Kind = "lossy" if LOSSY_PDF.intersection(filters) else "lossless"
            return Encoding(kind, is_drawn=True)
        if document.format_name == "SVG":
            return _of_svg(path.read_bytes())
        if document.format_name == "TIFF":
            return _of_tiff(path)
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        with Image.open(path, formats=[document.format_name]) as image:
            return _of_raster(image, head)


def _of_svg(text: bytes) -> Encoding:
    """One that embeds pixels holds no more detail than they do."""
    kind: Kind = "lossy" if b"data:image/" in text else "vector"
    return Encoding(kind, is_drawn=True, is_animated=b"<animate" in text)


def _of_tiff(path: Path) -> Encoding:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        kind: Kind = "palette" if page.photometric == PHOTOMETRIC.PALETTE else "lossless"
        return Encoding(
            "lossy" if page.compression in LOSSY_TIFF else kind,
            is_deep=page.bitspersample > 8,
            is_transparent=bool(page.extrasamples) and _varies(page),
        )


def _varies(page: tifffile.TiffPage) -> bool:
    """Whether its last channel does."""
    return bool(np.ptp(page.asarray().take(-1, page.axes.index("S"))))


def _least_alpha(image: Image.Image) -> int:
    """Many files have an alpha channel that hides nothing."""
    return int(np.asarray(image.convert("RGBA").getchannel("A")).min())


def _of_raster(image: Image.Image, head: bytes) -> Encoding:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return Encoding("jpeg", float(np.mean(next(iter(image.quantization.values())))))
    kind: Kind = "lossy"
    if image.mode == "P" or image.format == "GIF":
        kind = "palette"
    elif _is_lossless(image.format, head):
        kind = "lossless"
    return Encoding(
        kind,
        is_deep=head[PNG_BIT_DEPTH_AT] > 8 if image.format == "PNG" else "16" in image.mode,
        is_transparent=image.has_transparency_data and _least_alpha(image) < 255,
        is_animated=getattr(image, "is_animated", False),
    )


def _is_lossless(format_name: str | None, head: bytes) -> bool:
    if format_name == "WEBP":
        return b"VP8L" in head.partition(b"VP8 ")[0]
    if format_name == "JPEG2000":
        style = head.partition(b"\xff\x4f\xff\x51")[2]  # from the start of the codestream
        at = style.find(JPEG_2000_CODING_STYLE) + JPEG_2000_WAVELET_AT
        return style[at : at + 1] == REVERSIBLE
    return format_name in ("PNG", "BMP")
