"""Formats that hold one picture. Of an animation, the first frame counts.

JPEG and PNG, which are most of the traffic, are decoded straight into an array. That is quicker
than Pillow, which also cannot hold the deep colour of a PNG or a JPEG 2000.
"""

import contextlib
import io
import struct

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from app.drawing.sizes import check_size
from app.errors import UnreadableImage
from app.imaging.document import DecodedWhole
from app.imaging.pixels import to_picture, turns_sideways, upright
from app.imaging.png import decode_png, read_png_header

with contextlib.suppress(ImportError):  # the "heic" extra
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

Image.init()
Image.MAX_IMAGE_PIXELS = None  # check_size refuses earlier, and names the limit

JPEG_FLAGS_BY_REDUCTION = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: cv2.IMREAD_GRAYSCALE,
}
# Some cameras leave out the end marker. OpenCV gives up; Pillow can if no row is missing.
JPEG_READ_AHEAD = bytes(8)
JPEG2000_CODE_STREAM = b"\xff\x4f\xff\x51"
JPEG2000_DEPTH_AT = 42  # from there: the bits of the first component, less one, and a sign flag
# Measured peaks: the decoder's own buffers, Pillow's four bytes a pixel, and our copies.
PILLOW_BYTES_PER_PIXEL = 12
BYTES_PER_PIXEL = {"WEBP": 20, "AVIF": 16, "HEIF": 16, "JPEG2000": 30}
BAND_PIXELS = 2**20
MODES_READ_AS_THEY_ARE = {"L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}


class Raster(DecodedWhole):
    def __init__(self, data: bytes, format_name: str) -> None:
        if format_name not in Image.OPEN:
            raise UnreadableImage("Reading HEIC needs Shapeseek's optional 'heic' extra.")
        self.format_name = format_name
        self.media_type = Image.MIME[format_name]
        self._data = data
        if format_name == "PNG":
            self._size, self._png_pixel_bytes, exif = read_png_header(data)
        else:
            header = self._open()
            self._size, self._mode, exif = header.size, header.mode, header.info.get("exif", b"")
            self._is_progressive = "progressive" in header.info
        check_size(*self._size)
        self._orientation = _exif_orientation(exif)
        width, height = self._size
        self.page_sizes = [(height, width) if turns_sideways(self._orientation) else self._size]

    def _open(self, padding: bytes = b"") -> ImageFile.ImageFile:
        try:
            return Image.open(io.BytesIO(self._data + padding), formats=[self.format_name])
        except UnidentifiedImageError:
            raise ValueError("its header cannot be read") from None

    def _decoding_bytes(self, index: int, scale: float) -> int:
        per_pixel: float = BYTES_PER_PIXEL.get(self.format_name, PILLOW_BYTES_PER_PIXEL)
        if (
            self.format_name == "PNG"
        ):  # filtered rows and samples; or deep ones and two 8-bit copies
            per_pixel = 2 * self._png_pixel_bytes + 2
        elif self.format_name == "JPEG":  # a progressive one keeps all its coefficients, at 16 bits
            coefficients = 2 * Image.getmodebands(self._mode) * self._is_progressive
            per_pixel = per_pixel / _jpeg_reduction(scale) ** 2 + coefficients
        return int(per_pixel * self._size[0] * self._size[1]) + len(self._data)

    def _decode(self, index: int, scale: float) -> np.ndarray:
        return upright(to_picture(self._samples(scale)), self._orientation)

    def _samples(self, scale: float) -> np.ndarray:
        if self.format_name == "PNG":
            return decode_png(self._data)
        if self.format_name == "JPEG2000" and self._is_deep_colour():
            return imagecodecs.jpeg2k_decode(self._data)
        is_jpeg = self.format_name == "JPEG"
        if is_jpeg and self._mode != "CMYK" and (samples := self._decode_jpeg(scale)) is not None:
            return samples
        image = self._open(JPEG_READ_AHEAD if is_jpeg else b"")
        reduction = _jpeg_reduction(scale)
        image.draft(None, (max(image.width // reduction, 1), max(image.height // reduction, 1)))
        return samples_of(image)

    def _is_deep_colour(self) -> bool:
        """Pillow rounds such samples to 8 bits, and white then wraps round to black."""
        depth = self._data[self._data.index(JPEG2000_CODE_STREAM) + JPEG2000_DEPTH_AT] % 128 + 1
        return depth > 8 and self._mode in ("LA", "RGB", "RGBA")

    def _decode_jpeg(self, scale: float) -> np.ndarray | None:
        flags = JPEG_FLAGS_BY_REDUCTION[_jpeg_reduction(scale)] | cv2.IMREAD_IGNORE_ORIENTATION
        if self._mode != "L":
            flags |= cv2.IMREAD_COLOR_RGB
        return cv2.imdecode(np.frombuffer(self._data, np.uint8), flags)


def _jpeg_reduction(scale: float) -> int:
    return next((n for n in JPEG_FLAGS_BY_REDUCTION if n * scale <= 1), 1)


def samples_of(image: Image.Image) -> np.ndarray:
    """Grey or RGB, with alpha if the image has any, whatever Pillow's mode."""
    image.load()
    mode = "L" if image.mode == "1" else image.mode
    if mode not in MODES_READ_AS_THEY_ARE or "transparency" in image.info:
        mode = "RGBA" if image.has_transparency_data else "RGB"

    def band(top: int, bottom: int) -> np.ndarray:
        return np.asarray(image.crop((0, top, image.width, bottom)).convert(mode))

    # In bands, since Pillow makes up to three copies on the way to an array.
    first, rows = band(0, 1), -(-BAND_PIXELS // image.width)
    samples = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, rows):
        samples[top : top + rows] = band(top, min(top + rows, image.height))
    return samples


def _exif_orientation(block: bytes) -> int:
    """As browsers do, this ignores XMP and a damaged EXIF block."""
    if not block:
        return 1
    exif = Image.Exif()
    try:
        exif.load(block)
        return exif.get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, struct.error:
        return 1
