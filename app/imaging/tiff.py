"""TIFF, with every page and every depth."""

import io
import struct
import threading
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, cast

import cv2
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from app.drawing.sizes import MAX_PAGES, Size, check_page_count, check_size
from app.errors import TooLarge
from app.imaging.document import DecodedWhole
from app.imaging.pixels import to_8_bits, to_picture, turns_sideways, upright
from app.imaging.raster import PILLOW_BYTES_PER_PIXEL, samples_of

MAX_DECODED_BYTES = 1_200_000_000  # the largest image, at four 16-bit samples a pixel
MAX_SUB_IMAGES = 64
SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)  # of a camera's raw file, not yet a picture
COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
PLAIN_COLOURS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


class Tiff(DecodedWhole):
    format_name = "TIFF"
    media_type = "image/tiff"

    def __init__(self, source: bytes | Path) -> None:
        self._source = source
        self._lock = threading.RLock()
        with ExitStack() as opened:
            file = opened.enter_context(tifffile.TiffFile(opened.enter_context(self._stream())))
            # Each page may be followed by a thumbnail or by the smaller levels of a pyramid.
            every = [_fullest(page.aspage()) for page in islice(file.pages, 2 * MAX_PAGES + 1)]
            self._pages = [page for page in every if not (page.is_reduced or page.is_mask)] or every
            check_page_count(len(self._pages) if len(every) <= 2 * MAX_PAGES else len(every))
            if _is_cut_short(file):
                raise ValueError(f"nothing can be read after page {len(self._pages)}")
            self.page_sizes = [_checked_size(page) for page in self._pages]
            self._opened = opened.pop_all()

    def _stream(self) -> IO[bytes]:
        return (
            io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb")
        )

    def _decoding_bytes(self, index: int, scale: float) -> int:
        page = self._pages[index]
        pixels, packed = page.imagewidth * page.imagelength, sum(page.databytecounts)
        if _needs_libtiff(page):
            return pixels * (4 if page.bitspersample == 1 else PILLOW_BYTES_PER_PIXEL)
        is_plain = not page.extrasamples and page.photometric in PLAIN_COLOURS
        return (2 if is_plain else 4) * page.nbytes + 2 * pixels + min(packed, page.nbytes)

    def _decode(self, index: int, scale: float) -> np.ndarray:
        page = self._pages[index]
        if _needs_libtiff(page):
            return to_picture(self._read_with_pillow(page))
        samples = page.asarray(squeeze=False, lock=self._lock, maxworkers=1)[:, 0]
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        picture = to_picture(_grey_or_rgb(samples, page))
        return upright(np.ascontiguousarray(picture), _orientation(page))

    def _read_with_pillow(self, page: tifffile.TiffPage) -> np.ndarray:
        """Pillow applies a TIFF's orientation itself."""
        with self._stream() as file:
            image = Image.open(cast(IO[bytes], _Repointed(file, page)), formats=["TIFF"])
            check_size(*image.size)
            return samples_of(image)

    def close(self) -> None:
        self._opened.close()


class _Repointed(io.RawIOBase):
    """The file as if `page` were its first. Pillow can reach no other but by walking the chain."""

    def __init__(self, file: IO[bytes], page: tifffile.TiffPage) -> None:
        self._file = file
        link = struct.pack(page.parent.tiff.offsetformat, page.offset)
        self._header = file.read(len(link)) + link

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        data = self._file.read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :] if patch else data

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def fileno(self) -> int:
        """libtiff reads the file itself, from the offset that Pillow has found."""
        return self._file.fileno()


def _fullest(page: tifffile.TiffPage) -> tifffile.TiffPage:
    """Some writers put a thumbnail in the chain of pages, and hang the picture beneath it."""
    beneath = [sub.aspage() for sub in islice(page.pages or (), MAX_SUB_IMAGES)]
    pictures = [sub for sub in beneath if not (sub.is_mask or sub.photometric in SENSOR_DATA)]
    return max([page, *pictures], key=lambda each: each.imagewidth * each.imagelength)


def _is_cut_short(file: tifffile.TiffFile) -> bool:
    """tifffile just stops at a link to a page that lies past the end."""
    file.filehandle.seek(cast(int, file.pages.next_page_offset))
    link = file.filehandle.read(file.tiff.offsetsize)
    return (
        int.from_bytes(link, "little" if file.byteorder == "<" else "big") >= file.filehandle.size
    )


def _needs_libtiff(page: tifffile.TiffPage) -> bool:
    """Fax, palettes and YCbCr. The rest goes to tifffile: Pillow cannot hold deep colour."""
    return (
        page.bitspersample < 8
        or page.photometric not in COLOUR_CHANNELS
        or page.compression == COMPRESSION.OJPEG
    )


def _orientation(page: tifffile.TiffPage) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _checked_size(page: tifffile.TiffPage) -> Size:
    width, height = page.imagewidth, page.imagelength
    check_size(width, height)
    if (
        max(page.nbytes, page.tilewidth * page.tilelength * page.samplesperpixel)
        > MAX_DECODED_BYTES
    ):
        raise TooLarge(f"A page unpacks to more than {MAX_DECODED_BYTES / 1e9} GB.")
    return (height, width) if turns_sideways(_orientation(page)) else (width, height)


def _grey_or_rgb(samples: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """Keeps alpha, and drops other extra channels such as spot colours and saved selections."""
    count = COLOUR_CHANNELS[PHOTOMETRIC(page.photometric)]
    colour, alpha = samples[..., :count], None
    if page.extrasamples and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED:
        alpha = samples[..., count : count + 1]
        if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
            colour = _unpremultiplied(colour, alpha)

    if page.photometric == PHOTOMETRIC.CIELAB:
        lab = (colour >> (page.bitspersample - 8)).astype(np.uint8) ^ np.array([0, 128, 128], "u1")
        colour = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        light = ~to_8_bits(colour)
        colour = cv2.multiply(light.take([0, 1, 2], 2), light.take([3, 3, 3], 2), scale=1 / 255)
    elif page.photometric == PHOTOMETRIC.MINISWHITE:
        colour = ~to_8_bits(colour)
    return colour if alpha is None else np.concatenate([colour, alpha], axis=2)


def _unpremultiplied(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1
    gain = np.divide(opaque, alpha, out=np.zeros(alpha.shape, np.float32), where=alpha > 0)
    straight = np.empty_like(colour)
    for channel in range(colour.shape[2]):
        straight[..., channel] = np.minimum(colour[..., channel] * gain[..., 0], opaque)
    return straight
