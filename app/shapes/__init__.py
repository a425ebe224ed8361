"""Level lines, frames, codes and the edge potential. Arrays in, arrays out."""

from app.shapes.extraction import extract
from app.shapes.lines.pyramid import MAX_SIDE_PX
from app.shapes.record import (
    DESCRIPTOR_SIZE,
    EXTRACTOR_VERSION,
    FIGURE_VECTOR_SIZE,
    OLDEST_COMPARABLE_VERSION,
    Shapes,
    Window,
)

__all__ = [
    "DESCRIPTOR_SIZE",
    "EXTRACTOR_VERSION",
    "FIGURE_VECTOR_SIZE",
    "MAX_SIDE_PX",
    "OLDEST_COMPARABLE_VERSION",
    "Shapes",
    "Window",
    "extract",
]
