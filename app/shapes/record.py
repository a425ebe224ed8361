"""Everything that is kept of one page, and its blob."""

import struct
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.shapes.packing import pack, unpack

# Raised by any change to what is extracted. Stored pages are then read again, and are searched
# meanwhile if they are comparable: the second is raised only with the blob's layout or the tables.
EXTRACTOR_VERSION = 3
OLDEST_COMPARABLE_VERSION = 3
DESCRIPTOR_SIZE = 64
FIGURE_VECTOR_SIZE = 64
FIGURE_SIZE = 32
STEPS_PER_PX = 8
MAX_QUERY_ELEMENTS = 1800
PLAIN_BYTES = 500_000  # a larger page is packed. Smaller ones are used just as they are read
HEAD_BYTES = 128_000  # so much of any blob holds its frames

# In `STEPS_PER_PX` of the octave's pixel, with the tangent's angle in 256ths of a turn. The
# contrast is half of |Du|, or 0 where an earlier line follows the same edge.
POINT = np.dtype([("x", "i2"), ("y", "i2"), ("angle", "u1"), ("contrast", "u1")], align=True)
LINE = np.dtype([(name, "i4") for name in ("start", "end", "is_closed", "octave")], align=True)
ANCHOR = np.dtype([(name, "i4") for name in ("line", "middle", "kind")], align=True)

_BY_ELEMENT = "frames", "anchors", "descriptors"
_HEADER = struct.Struct("<4d3i8ii")
_ARRAYS: tuple[
    tuple[str, Any, tuple[int, ...]], ...
] = (  # widest first, so that every one is aligned
    ("frames", np.float32, (6,)),
    ("anchors", ANCHOR, ()),
    ("lines", LINE, ()),
    ("octave_starts", np.int32, ()),
    ("points", POINT, ()),
    ("descriptors", np.int8, (DESCRIPTOR_SIZE,)),
    ("figure_vectors", np.int8, (FIGURE_VECTOR_SIZE,)),
    ("figure", np.int8, (FIGURE_SIZE,)),
)


def places(records: np.ndarray) -> np.ndarray:
    """(n, 2): the fields x and y."""
    return np.column_stack([records["x"], records["y"]])


class Window(NamedTuple):
    """A rectangle in the pixels of a page as it is displayed."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Shapes:
    """Working pixels are those of the finest octave: centres at integers, y pointing down."""

    window: Window
    size: tuple[int, int]  # in working pixels, with the margin
    margin: int  # that was put round artwork which reached its edge
    frames: np.ndarray  # for each element: centre, unit x and unit y, in working pixels
    anchors: np.ndarray  # for each element: its line, its middle point, its kind of frame
    lines: np.ndarray
    octave_starts: np.ndarray  # the first point of each octave, then the end
    points: np.ndarray
    descriptors: np.ndarray
    figure_vectors: np.ndarray  # the whole figure, as faiss finds look-alikes
    figure: np.ndarray  # the edge potential at points along its outline

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def is_whole(self) -> bool:
        """One that was read from the head of a long blob has only its frames."""
        return len(self.descriptors) == len(self.frames)

    @property
    def nbytes(self) -> int:
        return _HEADER.size + sum(getattr(self, name).nbytes for name, _, _ in _ARRAYS)

    @cached_property
    def to_page(self) -> np.ndarray:
        """3x3, from working pixels to those of the page."""
        x, y, width, height = self.window
        zoom_x, zoom_y = np.divide((width, height), np.subtract(self.size, 2 * self.margin))
        x, y = x + zoom_x * (0.5 - self.margin) - 0.5, y + zoom_y * (0.5 - self.margin) - 0.5
        return np.array([[zoom_x, 0, x], [0, zoom_y, y], [0, 0, 1]])

    @cached_property
    def fingerprint(self) -> int:
        """Equal for copies of one picture."""
        return hash((self.size, self.frames.tobytes()))

    def on_page(self, xy: np.ndarray) -> np.ndarray:
        return xy @ self.to_page[:2, :2] + self.to_page[:2, 2]

    def as_query(self, most: int = MAX_QUERY_ELEMENTS) -> Shapes:
        """With its elements thinned evenly."""
        rows = slice(None, None, -(-len(self) // most) or 1)
        thinned: dict[str, Any] = {
            name: np.ascontiguousarray(getattr(self, name)[rows]) for name in _BY_ELEMENT
        }
        for array in thinned.values():
            array.flags.writeable = False
        return replace(self, **thinned)

    def polylines(self) -> list[np.ndarray]:
        """The lines of the finest octave that has any, in page pixels; closed ones end at home."""
        if not len(self.lines):
            return []
        octave = self.lines["octave"][0]
        xy = self.on_page(places(self.points) * (2.0**octave / STEPS_PER_PX))
        return [
            xy[np.r_[start:end, start]] if closed else xy[start:end]
            for start, end, closed, _ in self.lines[self.lines["octave"] == octave].tolist()
        ]

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self, name) for name, _, _ in _ARRAYS}
        sizes, is_packed = map(len, arrays.values()), self.nbytes > PLAIN_BYTES
        header = _HEADER.pack(*self.window, *self.size, self.margin, *sizes, is_packed)
        parts = [pack(arrays)] if is_packed else [array.tobytes() for array in arrays.values()]
        return b"".join([header, *parts])

    @classmethod
    def from_bytes(cls, blob: bytes) -> Shapes:
        return cls._read(blob, len(_ARRAYS))

    @classmethod
    def from_head(cls, head: bytes) -> Shapes:
        """From the first `HEAD_BYTES` of a blob."""
        return cls._read(head, len(_ARRAYS) if len(head) < HEAD_BYTES else 1)

    @classmethod
    def _read(cls, blob: bytes, arrays_read: int) -> Shapes:
        *header, is_packed = _HEADER.unpack_from(blob)
        arrays: dict[str, np.ndarray] = {}
        offset = _HEADER.size
        for (name, dtype, row), count in zip(_ARRAYS, header[7:], strict=True):
            shape = count * (len(arrays) < arrays_read), *row
            arrays[name] = (
                np.empty(shape, dtype) if is_packed else np.ndarray(shape, dtype, blob, offset)
            )
            offset += arrays[name].nbytes
        if is_packed:
            unpack(memoryview(blob)[_HEADER.size :], arrays)
            for array in arrays.values():
                array.flags.writeable = False  # as in a blob, so that kernels compile once
        return cls(Window(*header[:4]), (header[4], header[5]), header[6], **arrays)
