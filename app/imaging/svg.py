"""SVG, drawn by resvg from a copy that refers to nothing outside itself."""

import base64
import io
import re
import subprocess
import sys
from xml.parsers import expat
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

import numpy as np
from PIL import Image

from app.errors import TooLarge, UnreadableImage
from app.imaging.document import DecodedWhole, check_size
from app.imaging.raster import Raster

MAX_BYTES = 30_000_000
MAX_ELEMENTS = 200_000
MAX_DEPTH = 200
MAX_DRAWING_S = 15
# An icon declares 24 pixels and holds far more detail than that.
MIN_SIDE_PX, MAX_SIDE_PX = 1024, 4096
PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78}
EMBEDDED_RASTER = re.compile(r"\s*data:image/(?:png|jpe?g|gif|webp);base64,", re.IGNORECASE)

# A few lines of SVG can ask for hours of filtering, and only a process can be stopped.
DRAW = """
import sys, resvg_py
side, options = int(sys.argv[1]), {"dpi": 96, "skip_system_fonts": sys.argv[2] == "False"}
try:
    svg = sys.stdin.buffer.read().decode()
    sys.stdout.buffer.write(resvg_py.svg_to_bytes(svg, width=side, height=side, **options))
except ValueError as error:
    sys.exit(str(error))
"""


class Svg(DecodedWhole):
    format_name = "SVG"
    media_type = "image/svg+xml"

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise TooLarge(f"An SVG may be at most {MAX_BYTES // 10**6} MB.")
        copy = _SelfContainedCopy(data)
        side = round(min(max(_declared_side_px(copy.root), MIN_SIDE_PX), MAX_SIDE_PX))
        self._drawing = Raster(_draw_png(copy.text.getvalue(), side, copy.needs_fonts), "PNG")
        self.page_sizes = self._drawing.page_sizes

    def _decode(self, index: int, scale: float) -> np.ndarray:
        return self._drawing._decode(index, scale)


class _SelfContainedCopy:
    """Elements and text alone: resvg would read any local file that an href names."""

    def __init__(self, data: bytes) -> None:
        self.text = io.StringIO()
        self.root: dict[str, str] = {}
        self.needs_fonts = False
        self._writer = XMLGenerator(self.text)
        self._references = data.count(b"&")
        self._depth = self._elements = 0
        parser = expat.ParserCreate()
        parser.specified_attributes = parser.buffer_text = True
        parser.EntityDeclHandler = self._check_entity
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._writer.characters
        parser.Parse(data.lstrip(), True)

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        """Illustrator names its namespaces and styles with plain entities, which are harmless."""
        if is_parameter or value is None or "&" in value or "<" in value:
            raise UnreadableImage(f"The SVG declares an entity, '{name}', that is not plain text.")
        if len(value) * self._references > MAX_BYTES:
            raise TooLarge(f"The SVG's entities may expand to more than {MAX_BYTES // 10**6} MB.")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if self._elements == 0:
            if name.rpartition(":")[2] != "svg":
                raise UnreadableImage(f"This is not an image but markup that starts <{name:.40}>.")
            # Icons copied out of a web page lack the namespace.
            self.root = attributes = {"xmlns": "http://www.w3.org/2000/svg"} | attributes
        self.needs_fonts |= name.rpartition(":")[2] == "text"
        self._depth += 1
        self._elements += 1
        if self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS:
            raise TooLarge(f"An SVG may have {MAX_ELEMENTS:,} elements, nested {MAX_DEPTH} deep.")
        kept = {
            key: value
            for key, value in attributes.items()
            if key.rpartition(":")[2] != "href" or self._is_inside(name, value)
        }
        self._writer.startElement(name, AttributesImpl(kept))

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._writer.endElement(name)

    def _is_inside(self, element: str, href: str) -> bool:
        if embedded := EMBEDDED_RASTER.match(href):
            file = io.BytesIO(base64.b64decode(href[embedded.end() :] + "=="))
            check_size(*Image.open(file, formats=["PNG", "JPEG", "GIF", "WEBP"]).size)
            return True
        # To <image> even "#a/../../b.png" is a path.
        return element.rpartition(":")[2] != "image" and bool(re.fullmatch(r"#[^/\\]+", href))


def _declared_side_px(root: dict[str, str]) -> float:
    lengths = [
        float(found[1]) * PIXELS_PER_UNIT.get(found[2], 0)
        for name in ("width", "height")
        if (found := re.fullmatch(r"(\d+\.?\d*)([a-z]*)", root.get(name, "").strip()))
    ]
    view_box = re.findall(r"-?\d+\.?\d*", root.get("viewBox", ""))[2:]
    return max(lengths or map(float, view_box), default=0)


def _draw_png(svg: str, side: int, needs_fonts: bool) -> bytes:
    command = [sys.executable, "-P", "-c", DRAW, str(side), str(needs_fonts)]
    try:
        drawn = subprocess.run(
            command, input=svg.encode(), capture_output=True, timeout=MAX_DRAWING_S
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"The SVG takes more than {MAX_DRAWING_S} seconds to draw.") from None
    if drawn.returncode != 0:
        raise ValueError(drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return drawn.stdout
