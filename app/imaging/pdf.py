"""PDF. `app.drawing.pdf` parses and draws it, in another process."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from app.drawing.pdf import PdfFile
from app.imaging.document import Document, Region, decoding
from app.imaging.drawn import Drawn
from app.imaging.pixels import shrink
from app.limits import MB

MAX_DRAWING_S = 30
MAX_PIPED_BYTES = 4 * MB  # a larger file is not copied into each process that draws a page of it


class Pdf(Document):
    format_name = "PDF"
    media_type = "application/pdf"

    def __init__(self, source: bytes | Path) -> None:
        with ExitStack() as opened:
            if isinstance(source, bytes) and len(source) > MAX_PIPED_BYTES:
                copy = opened.enter_context(tempfile.NamedTemporaryFile())
                copy.write(source)
                copy.flush()
                source = Path(copy.name)
            file = PdfFile(source.absolute() if isinstance(source, Path) else source)
            self._drawn = Drawn(file, "A page of the PDF", MAX_DRAWING_S)
            opened.enter_context(closing(self._drawn))
            self.page_sizes = self._drawn.call("page_sizes")
            self._opened = opened.pop_all()

    def _draw(self, index: int, region: Region, max_side: int) -> np.ndarray:
        scale = max_side / max(region[2:])
        (width, height), rows = self._drawn.call(
            "draw", index, tuple(map(float, region)), float(scale)
        )
        return shrink(np.frombuffer(rows, np.uint8).reshape(height, width, 3), max_side)

    def scan_filters(self, page: int) -> list[str] | None:
        """How the images are compressed of a page that shows nothing else. Or else None."""
        with decoding(self.format_name):
            return self._drawn.call("scan_filters", page - 1)

    def close(self) -> None:
        self._opened.close()
