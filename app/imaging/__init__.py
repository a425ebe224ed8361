"""Bytes to pixels. A file is known by its content, never by its name."""

from app.drawing.sizes import MAX_PAGES, MAX_PIXELS
from app.imaging.document import Document, Region
from app.imaging.opening import open_document
from app.imaging.pixels import encode_picture

__all__ = ["MAX_PAGES", "MAX_PIXELS", "Document", "Region", "encode_picture", "open_document"]
