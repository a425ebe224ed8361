"""Formats that hold one picture. Of an animation, the first frame counts.

Pillow reads every header. JPEG and PNG, which are most of the traffic, are then decoded straight
into an array, which is quicker than Pillow and keeps all 16 bits of a deep PNG.
"""

import contextlib
import io
import struct

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from app.errors import UnreadableImage
from app.imaging.document import DecodedWhole, check_size
from app.imaging.pixels import to_picture, turns_sideways, upright
from app.imaging.png import decode_png

with contextlib.suppress(ImportError):  # the "heic" extra
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

Image.init()
Image.MAX_IMAGE_PIXELS = None  # check_size refuses earlier, and names the limit
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors leave megabytes of XMP

JPEG_FLAGS_BY_REDUCTION = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: cv2.IMREAD_GRAYSCALE,
}
# Some cameras leave out the end marker. OpenCV gives up; Pillow can if no row is missing.
JPEG_READ_AHEAD = bytes(8)
MODES_READ_AS_THEY_ARE = {"L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}


class Raster(DecodedWhole):
    def __init__(self, data: bytes, format_name: str) -> None:
        if format_name not in Image.OPEN:
            raise UnreadableImage("Reading HEIC needs Shapeseek's optional 'heic' extra.")
        self.format_name = format_name
        self.media_type = Image.MIME[format_name]
        self._data = data
        header = self._open()
        check_size(*header.size)
        self._mode = header.mode
        self._orientation = _exif_orientation(header)
        width, height = header.size
        self.page_sizes = [(height, width) if turns_sideways(self._orientation) else header.size]

    def _open(self, padding: bytes = b"") -> ImageFile.ImageFile:
        try:
            return Image.open(io.BytesIO(self._data + padding), formats=[self.format_name])
        except UnidentifiedImageError:
            raise ValueError("its header cannot be read") from None

    def _decode(self, index: int, scale: float) -> np.ndarray:
        samples = None
        if self.format_name == "PNG":
            samples = decode_png(self._data)
        elif self.format_name == "JPEG" and self._mode != "CMYK":
            samples = self._decode_jpeg(scale)
        if samples is None:
            image = self._open(JPEG_READ_AHEAD if self.format_name == "JPEG" else b"")
            image.draft(None, (int(image.width * scale) + 1, int(image.height * scale) + 1))
            samples = samples_of(image)
        return upright(to_picture(samples), self._orientation)

    def _decode_jpeg(self, scale: float) -> np.ndarray | None:
        reduction = next((n for n in JPEG_FLAGS_BY_REDUCTION if n * scale <= 1), 1)
        flags = JPEG_FLAGS_BY_REDUCTION[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
        if self._mode != "L":
            flags |= cv2.IMREAD_COLOR_RGB
        return cv2.imdecode(np.frombuffer(self._data, np.uint8), flags)


def samples_of(image: Image.Image) -> np.ndarray:
    """Grey or RGB, with alpha if the image has any, whatever Pillow's mode."""
    if image.mode == "1":
        image = image.convert("L")
    if image.mode not in MODES_READ_AS_THEY_ARE or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.array(image)


def _exif_orientation(header: Image.Image) -> int:
    """As browsers do, this ignores XMP and a damaged EXIF block."""
    if not header.info.get("exif"):
        return 1
    exif = Image.Exif()
    try:
        exif.load(header.info["exif"])
        return exif.get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):
        return 1
