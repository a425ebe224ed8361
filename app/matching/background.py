"""What chance looks like in a collection: codes, descriptors, and the scores of strangers."""

import io
import json
import math
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from app.matching.element_nfa import CodeSample
from app.matching.rareness import RarenessSample

BUILTIN_FILE = files("app.matching") / "background.npz"
SMALL_COLLECTION_SURCHARGE = 45
MEASURED_PAGES = 3000  # the built-in tail was measured on collections of up to this size


class NullTail(NamedTuple):
    """By chance, a test scores s or more with probability exp(-(s - origin) / scale)."""

    origin: float
    scale: float
    crowding: float = 1.0  # past `MEASURED_PAGES`, the tests grow as this power of their number

    def tests_among(self, pages: int) -> float:
        excess = _tests(pages) / _tests(MEASURED_PAGES)
        return _tests(pages) * max(excess, 1) ** (self.crowding - 1)

    def log10_nfa(self, score: float, tests: float) -> float:
        return math.log10(tests) - (score - self.origin) / self.scale / math.log(10)

    def threshold(self, epsilon: float, tests: float) -> float:
        """The score whose NFA is `epsilon`."""
        return self.origin + self.scale * (math.log(tests) - math.log(epsilon))


def _tests(pages: int) -> float:
    """One test for each page of the collection, and a surcharge that matters in a small one.

    There, every page is verified. In a large one, most never reach the shortlist.
    """
    return pages + SMALL_COLLECTION_SURCHARGE * math.sqrt(pages)


@dataclass(frozen=True, eq=False)
class Background:
    codes: CodeSample
    rareness: RarenessSample
    tail: NullTail
    summary: dict[str, Any]  # what it was learnt from, and its calibration

    def report(self) -> dict[str, Any]:
        return self.summary | {"null_tail": self.tail._asdict()}

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays: dict[str, Any] = self.codes.arrays() | self.rareness._asdict()
        np.savez(file, tail=self.tail, summary=json.dumps(self.summary), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> "Background":
        try:
            with np.load(io.BytesIO(blob)) as arrays:
                return cls(
                    CodeSample.from_arrays(arrays),
                    RarenessSample.from_arrays(arrays),
                    NullTail(*arrays["tail"].tolist()),
                    json.loads(arrays["summary"].item()),
                )
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError) as error:
            raise ValueError(f"the background is damaged: {error}") from error


@cache
def builtin_background() -> Background:
    return Background.from_bytes(BUILTIN_FILE.read_bytes())
