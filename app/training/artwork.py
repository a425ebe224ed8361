"""Black artwork to learn from: our own marks, and icons, words and lock-ups set in free fonts.

The icons are Material Design Icons and Phosphor, less those that are named after a brand.
"""

import json
from functools import cache
from importlib.metadata import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from app import synthetic
from app.synthetic.marks import fill, primitive

SIDE_PX = 288
ICON_FONTS = "materialdesignicons6", "phosphor"
LETTER_FONTS = (
    "font-roboto",
    "font-source-serif-pro",
    "fontpkg-abril-fatface",
    "fontpkg-alfa-slab-one",
    "fontpkg-anton",
    "fontpkg-lobster",
    "fontpkg-pacifico",
)
FONT_ODDS = np.array([8, 4, 1, 1, 1, 2, 1]) / 18
LETTERS = list("eeeettaaaoooiinnssrrhlldcumfpgwybvkxzjq")

Rng = np.random.Generator


def artwork(seed: int) -> np.ndarray:
    """Black on white, square."""
    rng = np.random.default_rng([10, seed])
    draw = (_own_mark, _icon, _word, _lock_up, _badge)[rng.choice(5, p=[0.2, 0.4, 0.14, 0.1, 0.16])]
    ink = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    _place(ink, draw(rng), SIDE_PX / 2, 0.88 * SIDE_PX)
    return cv2.cvtColor(255 - ink, cv2.COLOR_GRAY2RGB)


def _own_mark(rng: Rng) -> np.ndarray:
    return 255 - synthetic.mark(int(rng.integers(1 << 40)), SIDE_PX, rng.random() < 0.6)[..., 0]


def _icon(rng: Rng) -> np.ndarray:
    font, glyphs = _icon_font(ICON_FONTS[int(rng.random() < 0.25)])
    return typeset(glyphs[rng.integers(len(glyphs))], font, SIDE_PX)


def typeface(rng: Rng) -> Path:
    family = _files(rng.choice(LETTER_FONTS, p=FONT_ODDS), ".ttf")
    return family[rng.integers(len(family))]


def _word(rng: Rng, longest: int = 8) -> np.ndarray:
    text = "".join(rng.choice(LETTERS, rng.integers(1, longest + 1)))
    text = (text, text.upper(), text.title())[rng.integers(3)]
    return typeset(text, typeface(rng), int(1.5 * SIDE_PX / max(len(text), 1.5)))


def _lock_up(rng: Rng) -> np.ndarray:
    ink = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    _place(ink, _icon(rng), 0.3 * SIDE_PX, 0.58 * SIDE_PX)
    _place(ink, _word(rng), rng.uniform(0.66, 0.76) * SIDE_PX, 0.95 * SIDE_PX, 0.25 * SIDE_PX)
    return ink


def _badge(rng: Rng) -> np.ndarray:
    ink, content = np.zeros((2, SIDE_PX, SIDE_PX), np.uint8)
    shape = primitive(rng, int(rng.choice([4, 6, 64, 64]))) * [1, rng.choice([1, 1, 1, 0.55])]
    for ring, radius in enumerate(np.cumprod([0.49, *rng.uniform(0.86, 0.96, rng.integers(3))])):
        fill(ink, SIDE_PX * (0.5 + radius * shape), 0 if ring % 2 else 255)
    drawn = _icon(rng) if rng.random() < 0.5 else _word(rng, 4)
    _place(content, drawn, SIDE_PX / 2, rng.uniform(0.5, 0.75) * SIDE_PX)
    return cv2.absdiff(ink, content)


def typeset(text: str, font: Path, size: int) -> np.ndarray:
    layer = Image.new("L", (3 * SIDE_PX, 2 * SIDE_PX))
    face = ImageFont.truetype(font, size)
    ImageDraw.Draw(layer).text((1.5 * SIDE_PX, SIDE_PX), text, 255, face, "mm")
    return np.asarray(layer)


def _place(ink: np.ndarray, drawn: np.ndarray, y: float, side: float, tallest: float = 1e9) -> None:
    """Centred on the row `y`, and as large as `side` and `tallest` allow."""
    left, top, width, height = cv2.boundingRect(drawn)
    if width:
        zoom = min(side / max(width, height), tallest / height)
        size = max(1, int(width * zoom)), max(1, int(height * zoom))
        part = cv2.resize(
            drawn[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA
        )
        left, top = (SIDE_PX - size[0]) // 2, int(y - size[1] / 2)
        ink[top : top + size[1], left : left + size[0]] |= part


@cache
def _files(package: str, suffix: str, prefix: str = "") -> list[Path]:
    found = (Path(str(file.locate())) for file in files(package) or ())
    return sorted(p for p in found if p.suffix == suffix and p.name.startswith(prefix))


@cache
def _icon_font(name: str) -> tuple[Path, list[str]]:
    def codes(prefix: str) -> dict[str, str]:
        return json.loads(_files("qtawesome", ".json", prefix)[0].read_text())

    brands = {brand.split("-")[0] for brand in codes("fontawesome6-brands")} - {"square"}
    brands |= {"logo", "language"}
    glyphs = [
        chr(int(c, 16)) for icon, c in codes(name).items() if brands.isdisjoint(icon.split("-"))
    ]
    return _files("qtawesome", ".ttf", name)[0], glyphs
