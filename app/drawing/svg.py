"""An SVG that refers to nothing outside itself, drawn by resvg."""

from functools import cache
from typing import Any

import resvg_py

from app.errors import UnreadableImage

# resvg knows one font for each generic family, and leaves text out where that one is missing.
SERIF = ("Times New Roman", "Liberation Serif", "DejaVu Serif", "Noto Serif", "FreeSerif")
SANS = ("Arial", "Liberation Sans", "DejaVu Sans", "Noto Sans", "FreeSans")
MONOSPACE = ("Courier New", "Liberation Mono", "DejaVu Sans Mono", "Noto Sans Mono", "FreeMono")
SAMPLE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><text y="14">{}</text></svg>'


class SvgFile:
    def __init__(self, markup: str, has_text: bool) -> None:
        self._markup = markup
        self._has_text = has_text

    def draw(self, side: int) -> bytes:
        """As a PNG."""
        fonts = _fonts() if self._has_text else {"skip_system_fonts": True}
        return resvg_py.svg_to_bytes(self._markup, width=side, height=side, dpi=96, **fonts)


@cache
def _fonts() -> dict[str, Any]:
    blank = resvg_py.svg_to_bytes(SAMPLE.format(""), skip_system_fonts=True)

    def is_installed(name: str) -> bool:
        sample = SAMPLE.format("H")
        return blank != resvg_py.svg_to_bytes(sample, font_family=name, serif_family=name)

    serif = next(filter(is_installed, SERIF + SANS + MONOSPACE), None)
    if serif is None:
        raise UnreadableImage(
            "The SVG has text, and the server has no font to draw it in. Save the text as "
            "outlines, or install the Liberation or DejaVu fonts on the server."
        )
    return {
        "font_family": serif,
        "serif_family": serif,
        "sans_serif_family": next(filter(is_installed, SANS), serif),
        "monospace_family": next(filter(is_installed, MONOSPACE), serif),
    }
