"""Real icons to fill a collection with, from the unpacked npm package `@iconify/json`."""

import json
import re
from collections.abc import Container
from itertools import accumulate
from pathlib import Path

import cv2
import numpy as np
import resvg_py

SIDE_PX, MARGIN_PX = 224, 16
# Brand marks, and the packs that the measured sets are drawn from.
LEFT_OUT_CATEGORIES = "Logos", "Programming"
BRANDS = "simple-icons"
LEFT_OUT = re.compile(
    "brand|logo|social|simple-icons|game-icons|devicon|file-icons|skill-icons|^bx|^fa"
)


def icon_documents(package: Path) -> list[str]:
    """As SVG, in a fixed random order. Of an icon's styles and sizes in one pack, only one."""
    documents: dict[tuple[str, str], str] = {}
    for prefix, about in sorted(json.loads((package / "collections.json").read_text()).items()):
        if about.get("category") in LEFT_OUT_CATEGORIES or LEFT_OUT.search(prefix):
            continue
        pack = json.loads((package / "json" / f"{prefix}.json").read_text())
        styles = re.compile("|".join(f"-{style}$" for style in pack.get("suffixes", ()) if style))
        for name, icon in pack["icons"].items():
            box = {"left": 0, "top": 0, "width": 16, "height": 16} | pack | icon
            if not (LEFT_OUT.search(name) or "<animate" in icon["body"]):
                documents[prefix, styles.sub("", name)] = (
                    '<svg xmlns="http://www.w3.org/2000/svg" '
                    'xmlns:xlink="http://www.w3.org/1999/xlink" '
                    'viewBox="{left} {top} {width} {height}">{body}</svg>'.format_map(box)
                )
    brands = json.loads((package / "json" / f"{BRANDS}.json").read_text())["icons"]
    keys = list(documents)
    shuffled = (keys[at] for at in np.random.default_rng(0).permutation(len(keys)))
    return [documents[key] for key in shuffled if not _names_a_brand(key[1], brands)]


def _names_a_brand(name: str, brands: Container[str]) -> bool:
    """General packs hold brand marks too, as `pinterest-circle` or `last-fm`."""
    return any(first_words in brands for first_words in accumulate(name.split("-")))


def icon_picture(document: str) -> np.ndarray:
    """RGB, on white, with a margin."""
    png = resvg_py.svg_to_bytes(
        document, width=SIDE_PX, height=SIDE_PX, background="white", skip_system_fonts=True
    )
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert picture is not None
    return cv2.copyMakeBorder(picture, *[MARGIN_PX] * 4, cv2.BORDER_CONSTANT, value=(255,) * 3)
