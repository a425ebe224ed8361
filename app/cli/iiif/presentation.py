"""Reading IIIF Presentation 2 and 3: the members of a collection, and the images of a manifest.

Published documents stray from both specifications, above all in what is a list and what is not.
The reference libraries each read one version and refuse such documents, so they are not used.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lxml import etree, html

from app.errors import InvalidRequest

Json = dict[str, Any]
Area = tuple[float, float, float, float]  # x, y, width, height

XYWH = re.compile(r"xywh=(?:(pixel|percent):)?([\d.]+),([\d.]+),([\d.]+),([\d.]+)")
# After a service's address: /region/size/rotation/quality.format
IMAGE_REQUEST = re.compile(r"/([^/]+)/[^/]+/(!?[\d.]+)/[^/]+")
IMAGE_API_VERSION = re.compile(
    r"ImageService(\d)|iiif\.io/api/image/(\d)|stanford\.edu/iiif/image-api/?(?:1\.\d/)?|^level\d$"
)
MAX_PIXELS = 100_000_000  # beyond this, the library is asked for a smaller picture
LARGE_SIDE_PX = 8000


class Scan(NamedTuple):
    """An image that is painted on a canvas."""

    canvas: str
    label: str
    position: int  # of the canvas in its manifest, from 1
    number: int  # among the images with this canvas id, from 1
    addresses: list[str]  # to try in turn; none if the canvas has no image
    area: Area | None  # of the canvas, where the image lies
    crop: str | None  # `xywh=…`, if only that part of the file lies there


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _objects(value: Any) -> list[Json]:
    """A bare address stands for an object with that id."""
    items = ({"id": item} if isinstance(item, str) else item for item in listed(value))
    return [item for item in items if isinstance(item, dict)]


def id_of(resource: Json) -> str:
    return str(resource.get("id") or resource.get("@id") or "").strip()


def type_of(resource: Json) -> str:
    """Without a prefix such as `sc:`, in lower case."""
    names = listed(resource.get("type") or resource.get("@type"))
    return str(names[0]).rpartition(":")[2].lower() if names else ""


def text_of(value: Any) -> str:
    """All values of one language: English, else those with none, else the first."""
    by_language: dict[str, list[str]] = {}
    for item in listed(value):
        if isinstance(item, dict) and "@value" in item:
            item = {item.get("@language") or "none": item["@value"]}
        for language, texts in (item if isinstance(item, dict) else {"none": item}).items():
            values = by_language.setdefault(str(language).partition("-")[0].lower(), [])
            values += [str(text) for text in listed(texts)]
    choices = [by_language.get("en"), by_language.get("none"), *by_language.values()]
    text = "; ".join(next(filter(None, choices), []))
    return text.replace("\0", "").encode(errors="replace").decode().strip()


def _without_markup(text: str) -> str:
    """By the specifications, a value is HTML if it starts and ends as HTML does."""
    if text.startswith("<") and text.endswith(">"):
        with suppress(etree.ParserError, ValueError):
            fragment = html.fragment_fromstring(text, create_parent=True)
            etree.strip_elements(fragment, "script", "style", with_tail=False)
            for block in fragment.iter("p", "br", "div", "li"):
                block.tail = f" {block.tail or ''}"
            return " ".join(fragment.text_content().split())
    return text


def description_of(manifest: Json) -> dict[str, Any]:
    """Its labelled values, with its credit and terms. A label that repeats has a list."""
    pairs = [
        (text_of(pair.get("label")), pair.get("value"))
        for pair in _objects(manifest.get("requiredStatement")) + _objects(manifest.get("metadata"))
    ]
    terms = [id_of(item) for item in _objects(manifest.get("rights") or manifest.get("license"))]
    values: dict[str, list[str]] = {}
    for label, value in [("attribution", manifest.get("attribution")), ("rights", terms), *pairs]:
        if label and (text := _without_markup(text_of(value))):
            values.setdefault(label, []).append(text)
    return {label: texts[0] if len(texts) == 1 else texts for label, texts in values.items()}


def members_of(collection: Json) -> list[Json]:
    """Version 2 can spread them over pages, each of which links the next as a further member."""
    members = _objects(collection.get("items") or collection.get("members"))
    members = members or [
        *_objects(collection.get("collections")),
        *_objects(collection.get("manifests")),
    ]
    return members + _objects(
        collection.get("next") or (None if members else collection.get("first"))
    )


def is_embedded(member: Json) -> bool:
    return any(
        member.get(key) for key in ("items", "members", "collections", "manifests", "sequences")
    )


def scans_of(manifest: Json) -> list[Scan]:
    sequences = _objects(manifest.get("sequences"))  # any further ones reorder the same canvases
    canvases = _objects(sequences[0].get("canvases") if sequences else manifest.get("items"))
    if not canvases:
        raise InvalidRequest("The manifest has no canvases.")
    scans, counts = [], Counter[str]()
    for position, canvas in enumerate(canvases, 1):
        canvas_id, label = id_of(canvas), text_of(canvas.get("label")) or str(position)
        for painting in list(_paintings(canvas)) or [([], None, None)]:
            counts[canvas_id] += 1
            scans.append(Scan(canvas_id, label, position, counts[canvas_id], *painting))
    return scans


def _paintings(canvas: Json) -> Iterator[tuple[list[str], Area | None, str | None]]:
    pages = _objects(canvas.get("items"))
    annotations = [item for page in pages for item in _objects(page.get("items"))]
    for annotation in annotations or _objects(canvas.get("images")):
        if "painting" not in str(annotation.get("motivation", "painting")):
            continue
        for body in _objects(annotation.get("body") or annotation.get("resource")):
            if type_of(body) == "choice":
                options = _objects(body.get("default")) + _objects(
                    body.get("items") or body.get("item")
                )
                body = next((option for option in options if id_of(option) != "rdf:nil"), {})
            image = next(iter(_objects(body.get("source") or body.get("full"))), body)
            if type_of(image) not in ("image", "") or not (id_of(image) or _service_of(image)):
                continue
            selector = next(iter(_objects(body.get("selector"))), {})
            addresses, crop = _addresses(body, image, selector)
            # Where a style sheet or an outline puts an image is for a browser to work out.
            is_placed = not annotation.get("stylesheet") and type_of(selector) != "svgselector"
            is_placed &= type_of(selector) != "imageapiselector" or bool(_service_of(image))
            yield addresses, _area_of(annotation, canvas) if is_placed else None, crop


def _area_of(annotation: Json, canvas: Json) -> Area | None:
    target = next(iter(_objects(annotation.get("target") or annotation.get("on"))), {})
    try:
        width, height = float(canvas["width"]), float(canvas["height"])
        area = parse_xywh(_fragment_of(target), (width, height)) or (0, 0, width, height)
    except KeyError, TypeError, ValueError, OverflowError:
        return None
    return area if math.isfinite(sum(area)) and min(area[2:]) > 0 else None


def _fragment_of(resource: Json) -> str:
    values = [str(selector.get("value", "")) for selector in _objects(resource.get("selector"))]
    return " ".join([id_of(resource).partition("#")[2], *values])


def parse_xywh(fragment: str, size: tuple[float, float]) -> Area | None:
    """A media fragment, of something that has this size."""
    if not (found := XYWH.search(fragment)):
        return None
    x, y, width, height = map(float, found.groups()[1:])
    across, down = (size[0] / 100, size[1] / 100) if found[1] == "percent" else (1, 1)
    return x * across, y * down, width * across, height * down


def _service_of(image: Json) -> tuple[str, int] | None:
    """The address and the version of its Image API."""
    for service in _objects(image.get("service")):
        hints = (service.get(key) for key in ("type", "@type", "@context", "profile"))
        for hint in (str(item) for value in hints for item in listed(value)):
            if id_of(service) and (found := IMAGE_API_VERSION.search(hint)):
                version = int(found[1] or found[2] or (3 if hint.startswith("level") else 1))
                return id_of(service).removesuffix("/info.json").rstrip("/"), version
    return None


def _addresses(body: Json, image: Json, selector: Json) -> tuple[list[str], str | None]:
    """The image's own address is often a small copy, so its service is asked first."""
    own = id_of(image).partition("#")[0]
    crop = XYWH.search(f"{_fragment_of(body)} {_fragment_of(image)}")
    if crop or not (service := _service_of(image)):  # a crop is in the pixels of that very file
        return [own], crop and crop[0]

    base, version = service
    request = IMAGE_REQUEST.fullmatch(own.removeprefix(base)) if own.startswith(base) else None
    region, rotation = request.groups() if request else ("full", "0")
    if type_of(selector) == "imageapiselector":
        region, rotation = selector.get("region", "full"), selector.get("rotation", "0")
        own = ""  # it shows something else
    sizes = (
        ["max"] if version >= 3 else ["full", "max"]
    )  # 2.1 may limit its size, and refuse `full`
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if float(image["width"]) * float(image["height"]) > MAX_PIXELS:
            sizes.insert(0, f"!{LARGE_SIDE_PX},{LARGE_SIDE_PX}")
    quality = "native" if version == 1 else "default"
    served = [f"{base}/{region}/{size}/{rotation}/{quality}.jpg" for size in sizes]
    return [*dict.fromkeys(filter(None, [*served, own]))], None
