"""What chance looks like in a collection: its elements, its arcs, and its look-alikes."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np

from app.matching.nfa.codes import CodeSample
from app.matching.nfa.evidence import log10_nfa
from app.matching.nfa.overlay import Chance
from app.matching.nfa.rareness import NOBODY, Rareness, Sample
from app.shapes import Shapes

BUILTIN_FILE = files("app.matching.nfa") / "background.npz"


@dataclass(frozen=True, eq=False)
class Background:
    codes: CodeSample
    centres: np.ndarray
    sample: Sample
    # By kind: the strangers' arcs that followed one that agreed, then those that agreed too.
    arc_outcomes: np.ndarray
    crowding: float  # its share of look-alikes, against the built-in one
    summary: dict[str, Any]  # what it was learnt from, and its calibration
    beneath: Background | None = None  # the built-in one, whose sample counts too
    ignored: int = NOBODY  # an owner in the sample

    def log10_nfa(self, total: float, clutter: float, pages: int) -> float:
        return float(log10_nfa(total, clutter, pages, self.crowding))

    @property
    def arc_probabilities(self) -> np.ndarray:
        return self.arc_outcomes[1] / self.arc_outcomes[0]

    @cached_property
    def _rareness(self) -> Rareness:
        nothing = Sample(np.zeros_like(self.sample.starts), *(rows[:0] for rows in self.sample[1:]))
        samples = (self.beneath.sample, self.sample) if self.beneath else (self.sample, nothing)
        return Rareness(self.centres, *samples, int(self.ignored))

    def chance_for(self, query: Shapes) -> Chance:
        unknown = np.full(len(query), np.nan, np.float32)
        return Chance(self._rareness, -np.log(self.arc_probabilities), unknown)

    def report(self) -> dict[str, Any]:
        arcs = self.arc_probabilities.round(3).tolist()
        return self.summary | {"arc_probabilities": arcs, "crowding": round(self.crowding, 3)}

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays: dict[str, Any] = self.codes.arrays() | self.sample._asdict()
        arrays |= {name: getattr(self, name) for name in ("centres", "arc_outcomes", "crowding")}
        np.savez(file, summary=json.dumps(self.summary), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Background:
        """A collection's. Its sample is sorted by the built-in centres of the day it was learnt."""
        read, builtin = _read(blob), builtin_background()
        if not np.array_equal(read.centres, builtin.centres):
            raise ValueError("it was learnt over another built-in background")
        return replace(read, beneath=builtin)


@cache
def builtin_background() -> Background:
    return _read(BUILTIN_FILE.read_bytes())


def _read(blob: bytes) -> Background:
    try:
        with np.load(io.BytesIO(blob)) as arrays:
            return Background(
                CodeSample.from_arrays(arrays),
                arrays["centres"],
                Sample.from_arrays(arrays),
                arrays["arc_outcomes"],
                float(arrays["crowding"]),
                json.loads(arrays["summary"].item()),
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError) as error:
        raise ValueError(f"the background is damaged: {error}") from error
