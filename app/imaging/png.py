"""PNG: its header, and a short cut for the commonest kind (8 bits, no palette, not interlaced).

libpng spends most of its time in zlib, and libdeflate unpacks the same bytes ten times faster.
That leaves only the row filters (PNG specification, section 9) to undo here. It is worth its lines:
with libpng alone, storing an image of the made set takes 7.4 ms of processor time instead of 6.4.
"""

import logging
import struct
from collections.abc import Iterator
from typing import NamedTuple

import imagecodecs
import numpy as np

from app.runtime.kernel import helper, inlined, kernel

CHANNELS_BY_COLOUR_TYPE = {0: 1, 2: 3, 4: 2, 6: 4}
SUB, UP, AVERAGE, PAETH = 1, 2, 3, 4
MAX_CHUNKS = 100_000  # more are not worth a loop in Python

# libpng warns of every interlaced file and of colour profiles that are never used here.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)


class PngHeader(NamedTuple):
    size: tuple[int, int]
    pixel_bytes: int  # at most, once decoded
    exif: bytes


def read_png_header(data: bytes) -> PngHeader:
    """Pillow refuses a file for a flaw in any chunk, even one that browsers pass over."""
    if data[12:16] != b"IHDR" or len(data) < 33:
        raise ValueError("its header cannot be read")
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    channels, exif = CHANNELS_BY_COLOUR_TYPE.get(colour_type, 3), b""
    for kind, content in _chunks(data):
        if kind == b"IDAT":
            break
        if kind == b"tRNS":
            channels = 4
        elif kind == b"eXIf":
            exif = bytes(content)
    return PngHeader((width, height), channels * -(-depth // 8), exif)


def decode_png(data: bytes) -> np.ndarray:
    """Samples as (h, w) or (h, w, channels). Grey that was saved as RGB may come back as grey."""
    samples = _decode_plain(data)
    return imagecodecs.png_decode(data) if samples is None else samples


def _decode_plain(data: bytes) -> np.ndarray | None:
    """None for any other PNG, and for a damaged one, whose fault libpng can name."""
    width, height, depth, colour_type, _, _, interlaced = struct.unpack_from(">IIBBBBB", data, 16)
    channels = CHANNELS_BY_COLOUR_TYPE.get(colour_type)
    if data[12:16] != b"IHDR" or channels is None or depth != 8 or interlaced:
        return None
    packed = _packed_rows(data)
    if packed is None:
        return None
    rows = np.empty((height, 1 + width * channels), np.uint8)
    try:
        unpacked = imagecodecs.deflate_decode(packed, out=rows.reshape(-1).data)
    except imagecodecs.DeflateError:
        return None
    if len(unpacked) != rows.size or rows[:, 0].max() > PAETH:
        return None
    return _unfilter(rows, channels).reshape(height, width, -1)


def _packed_rows(data: bytes) -> bytes | None:
    pieces = []
    for number, (kind, content) in enumerate(_chunks(data)):
        if kind == b"IDAT":
            pieces.append(content)
        elif pieces:
            return b"".join(pieces)
        elif kind == b"tRNS" or (kind == b"IHDR" and number):
            break
    return None


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start = 8
    for _ in range(MAX_CHUNKS):
        if not (kind := data[start + 4 : start + 8]):
            return
        end = start + 8 + int.from_bytes(data[start : start + 4])
        yield kind, memoryview(data)[start + 8 : end]
        start = end + 4


@helper
def _is_grey(rows: np.ndarray) -> bool:
    """Filters treat channels alike, so equal channels stay equal under them."""
    for y in range(len(rows)):
        row = rows[y, 1:]
        differences = np.uint8(0)
        for x in range(len(row) // 3):
            differences |= (row[3 * x] ^ row[3 * x + 1]) | (row[3 * x] ^ row[3 * x + 2])
        if differences:
            return False
    return True


@inlined
def _paeth(left: int, above: int, corner: int) -> int:
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    nearer = above if to_above <= to_corner else corner
    return left if to_left <= min(to_above, to_corner) else nearer


@kernel
def _unfilter(rows: np.ndarray, channels: int) -> np.ndarray:
    width = (rows.shape[1] - 1) // channels
    kept = 1 if channels == 3 and _is_grey(rows) else channels
    samples = np.empty((len(rows), width * kept), np.uint8)
    previous = np.zeros(width * kept, np.uint8)
    source_step, step = np.uint64(channels), np.uint64(kept)  # unsigned: no wrap-around checks
    for y in range(len(rows)):
        kind, row, current = rows[y, 0], rows[y, 1:], samples[y]
        for channel in range(kept):
            source = target = np.uint64(channel)
            left = corner = 0
            for _ in range(width):
                above = int(previous[target])
                if kind == SUB:
                    guess = left
                elif kind == UP:
                    guess = above
                elif kind == AVERAGE:
                    guess = (left + above) >> 1
                elif kind == PAETH:
                    guess = _paeth(left, above, corner)
                else:
                    guess = 0
                left, corner = (int(row[source]) + guess) & 255, above
                current[target] = left
                source += source_step
                target += step
        previous = current
    return samples


_unfilter(np.zeros((1, 2), np.uint8), 1)  # compiles on import, and not in somebody's first upload
