"""Each step writes its file into the package, where the next one reads it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app import synthetic
from app.matching.nfa.background import BUILTIN_FILE
from app.matching.nfa.evidence import WEIGHTS_FILE
from app.matching.warming import SAMPLE_FILE
from app.shapes.figure import TABLES_FILE
from app.shapes.potential.descriptors import EMBEDDING_FILE
from app.training.background import learn_builtin_background
from app.training.embedding import learn_embedding
from app.training.figure_tables import learn_figure_tables
from app.training.sets import read_known_set, shapes_of
from app.training.verdict import fit, gather, gather_small, held_out_scores


def embedding() -> None:
    np.savez(str(EMBEDDING_FILE), *learn_embedding())


def figures() -> None:
    np.savez(str(TABLES_FILE), allow_pickle=False, **learn_figure_tables())


def background() -> None:
    Path(str(BUILTIN_FILE)).write_bytes(learn_builtin_background().to_bytes())
    Path(str(SAMPLE_FILE)).write_bytes(shapes_of(synthetic.mark(0, 256)).to_bytes())


def verdict(folders: Sequence[Path]) -> None:
    searches, small = [], []
    for known in map(read_known_set, folders):
        searches += gather(known)
        small += gather_small(known)
    for track, percentage in held_out_scores(searches, small).items():
        print(f"{track:30}{percentage:6.1f}")
    Path(str(WEIGHTS_FILE)).write_text(fit(searches).to_json() + "\n")
