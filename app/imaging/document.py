"""What every format offers: pages with sizes, and a picture of any part of one."""

import errno
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

from app.drawing.sizes import Region, Size
from app.errors import InvalidRequest, ShapeseekError, TooLarge, UnreadableImage
from app.imaging.memory import budget
from app.imaging.pixels import crop, shrink

# How OpenCV and other libraries report a failed allocation.
OUT_OF_MEMORY = re.compile(
    r"insufficient memory|out of memory|not enough memory|bad_alloc|allocation (error|failed)"
    r"|(cannot|could not|failed to) allocate",
    re.IGNORECASE,
)
FAULTS_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EIO)


class Document(ABC):
    """An open file. Several threads may render its pages at once."""

    format_name: str
    media_type: str
    page_sizes: list[Size]  # as displayed, which is after EXIF orientation

    def render(self, page: int, max_side: int, region: Region | None = None) -> np.ndarray:
        """A page (from 1) or a region inside it, as uint8 (h, w) or (h, w, 3) RGB.

        Transparency is flattened. The longer side is at most `max_side`, and less where the file
        holds no more detail, so the scale must be read from the array's shape.
        """
        if not 1 <= page <= len(self.page_sizes):
            raise InvalidRequest(f"There is no page {page}: the file has {len(self.page_sizes)}.")
        region = region or (0, 0, *self.page_sizes[page - 1])
        with decoding(self.format_name):
            return self._draw(page - 1, region, max_side)

    @abstractmethod
    def _draw(self, index: int, region: Region, max_side: int) -> np.ndarray: ...

    def close(self) -> None:  # noqa: B027 (most formats hold nothing open)
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class DecodedWhole(Document):
    """A format whose library gives whole pages only."""

    def _draw(self, index: int, region: Region, max_side: int) -> np.ndarray:
        scale, size = max_side / max(region[2:]), self.page_sizes[index]
        with budget.lease(nbytes := self._decoding_bytes(index, scale)):
            try:
                return shrink(crop(self._decode(index, scale), size, region), max_side)
            except Exception:
                # Several decoders call a failed allocation a broken stream. This raises if it was.
                np.empty(nbytes, np.uint8)
                raise

    @abstractmethod
    def _decode(self, index: int, scale: float) -> np.ndarray:
        """No more than `scale` pixels are needed for each of the page's."""

    @abstractmethod
    def _decoding_bytes(self, index: int, scale: float) -> int:
        """The most memory that `_decode` holds at once."""


@contextmanager
def decoding(format_name: str) -> Iterator[None]:
    """Decoders report bad files with exceptions of every kind; users get one."""
    try:
        yield
    except ShapeseekError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in FAULTS_OF_THE_MACHINE:
            raise
        if is_out_of_memory(error):
            raise TooLarge(
                f"There is not enough memory to read this {format_name} file."
            ) from error
        raise UnreadableImage(
            f"This {format_name} file is damaged, cut short or of an unsupported kind: {error}"
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))
