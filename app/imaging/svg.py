"""SVG, drawn from a copy that refers to nothing outside itself."""

import base64
import io
import re
from contextlib import closing
from urllib.parse import unquote_to_bytes

import numpy as np
from lxml import etree
from PIL import Image

from app.drawing.sizes import check_size
from app.drawing.svg import SvgFile
from app.errors import TooLarge, UnreadableImage
from app.imaging.document import Document, Region, decoding
from app.imaging.drawn import Drawn
from app.imaging.memory import budget
from app.imaging.raster import PILLOW_BYTES_PER_PIXEL, Raster
from app.signatures import format_of, head_of

MAX_BYTES = 30_000_000
MAX_ELEMENTS = 200_000
MAX_DEPTH = 200
MAX_DRAWING_S = 15
# An icon declares 24 pixels and holds far more detail than that.
MIN_SIDE_PX, MAX_SIDE_PX = 1024, 4096
PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78}
DATA_URI = re.compile(r"\s*data:[^,]*?(;\s*base64\s*)?,(.*)", re.IGNORECASE | re.DOTALL)
READ_BY_RESVG = ("PNG", "JPEG", "GIF", "WEBP")
SHOW_A_PICTURE = ("image", "feImage")
BLANKNESS_SIDE_PX = 512


class Svg(Document):
    format_name = "SVG"
    media_type = "image/svg+xml"

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise TooLarge(f"An SVG may be at most {MAX_BYTES // 10**6} MB.")
        copier = _Copier()
        root = copier.self_contained(data)
        side = round(min(max(_declared_side_px(root), MIN_SIDE_PX), MAX_SIDE_PX))
        file = SvgFile(etree.tostring(root, encoding="unicode"), copier.has_text)
        with closing(Drawn(file, "The SVG", MAX_DRAWING_S)) as drawn:
            self._drawing = Raster(drawn.call("draw", side), "PNG")
        self.page_sizes = self._drawing.page_sizes
        if copier.has_linked_picture and not np.ptp(self.render(1, BLANKNESS_SIDE_PX)):
            raise UnreadableImage(
                "The SVG only links to a picture, which is never fetched. Save it with the "
                "picture embedded, or send the picture itself."
            )

    def _draw(self, index: int, region: Region, max_side: int) -> np.ndarray:
        return self._drawing.render(1, max_side, region)


class _Copier:
    """resvg would read any local file that an href names, in an embedded SVG too."""

    def __init__(self) -> None:
        self.has_text = self.has_linked_picture = False
        self._depth = self._elements = 0

    def self_contained(self, data: bytes) -> etree._Element:
        events = etree.iterparse(
            io.BytesIO(data.lstrip()),
            ("start", "end"),
            remove_comments=True,
            remove_pis=True,
            resolve_entities="internal",
            huge_tree=True,  # an embedded picture is one long attribute
        )
        try:
            _, root = next(events)
            _check_root(root)
            self._enter(root)
            for event, element in events:
                if event == "start":
                    self._enter(element)
                else:
                    self._depth -= 1
        except etree.XMLSyntaxError as error:
            if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
                raise TooLarge(
                    "The SVG is nested too deep, or its entities expand to many times its size."
                ) from error
            raise
        if None not in root.nsmap:  # as in icons copied out of a web page
            root.set("xmlns", "http://www.w3.org/2000/svg")
        return root

    def _enter(self, element: etree._Element) -> None:
        self._depth += 1
        self._elements += 1
        if self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS:
            raise TooLarge(f"An SVG may have {MAX_ELEMENTS:,} elements, nested {MAX_DEPTH} deep.")
        name = _local(element.tag)
        self.has_text |= name == "text"
        for key in [key for key in element.attrib if _local(key) == "href"]:
            href = element.get(key)
            if name in SHOW_A_PICTURE and (embedded := DATA_URI.match(href)):
                content = unquote_to_bytes(embedded[2])
                content = base64.b64decode(content + b"==") if embedded[1] else content
                media_type, content = self._drawable(content)
                element.set(key, f"data:{media_type};base64,{base64.b64encode(content).decode()}")
            # To <image> even "#a/../../b.png" is a path.
            elif name == "image" or not re.fullmatch(r"#[^/\\]+", href):
                del element.attrib[key]
                self.has_linked_picture |= name in SHOW_A_PICTURE

    def _drawable(self, content: bytes) -> tuple[str, bytes]:
        """resvg believes the media type, and skips in silence what it cannot read."""
        name = format_of(head_of(content))
        if name == "SVG":
            return Svg.media_type, etree.tostring(self.self_contained(content))
        if name is None or name not in Image.OPEN:
            raise UnreadableImage("A picture inside the SVG is in no format that Shapeseek reads.")
        try:
            with decoding(name):
                return _for_resvg(content, name)
        except UnreadableImage as error:
            raise UnreadableImage(f"A picture inside the SVG cannot be read. {error}") from error


def _for_resvg(content: bytes, format_name: str) -> tuple[str, bytes]:
    if format_name in READ_BY_RESVG:
        picture = Raster(content, format_name)
        picture.render(1, 1)
        return picture.media_type, content
    image, converted = Image.open(io.BytesIO(content), formats=[format_name]), io.BytesIO()
    check_size(*image.size)
    with budget.lease(image.width * image.height * PILLOW_BYTES_PER_PIXEL):
        image.convert("RGBA").save(converted, "PNG", compress_level=1)
    return "image/png", converted.getvalue()


def _local(name: str) -> str:
    return re.split("[}:]", name)[-1]


def _check_root(root: etree._Element) -> None:
    """Illustrator names its namespaces and styles with plain entities, which are harmless."""
    if (name := _local(root.tag)) != "svg":
        raise UnreadableImage(f"This is not an image but markup that starts <{name:.40}>.")
    declarations = root.getroottree().docinfo.internalDTD
    for entity in declarations.iterentities() if declarations is not None else ():
        if entity.content is None or "&" in entity.content or "<" in entity.content:
            raise UnreadableImage(
                f"The SVG declares an entity, '{entity.name}', that is not plain text."
            )


def _declared_side_px(root: etree._Element) -> float:
    lengths = [
        float(found[1]) * PIXELS_PER_UNIT.get(found[2], 0)
        for name in ("width", "height")
        if (found := re.fullmatch(r"(\d+\.?\d*)([a-z]*)", root.get(name, "").strip()))
    ]
    view_box = re.findall(r"-?\d+\.?\d*", root.get("viewBox", ""))[2:]
    return max(lengths or map(float, view_box), default=0)
