"""Each step writes its file into the package, where the next one reads it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app import synthetic
from app.matching import learn_background
from app.matching.nfa.background import BUILTIN_FILE
from app.matching.nfa.evidence import WEIGHTS_FILE
from app.matching.relation import RELATION_FILE
from app.matching.warming import SAMPLE_FILE
from app.shapes.figure import TABLES_FILE
from app.shapes.potential.descriptors import EMBEDDING_FILE
from app.training import relation
from app.training.background import learn_builtin_background
from app.training.embedding import learn_embedding
from app.training.figure_tables import learn_figure_tables
from app.training.sets import IndexedCorpus, read_known_set, read_photos, shapes_of
from app.training.verdict import fit, gather, gather_small, held_out_scores


def embedding() -> None:
    np.savez(str(EMBEDDING_FILE), *learn_embedding())


def figures() -> None:
    np.savez(str(TABLES_FILE), allow_pickle=False, **learn_figure_tables())


def background() -> None:
    Path(str(BUILTIN_FILE)).write_bytes(learn_builtin_background().to_bytes())
    Path(str(SAMPLE_FILE)).write_bytes(shapes_of(synthetic.mark(0, 256)).to_bytes())


def verdict(folders: Sequence[Path]) -> None:
    """The sum and the relation each pick the other's examples, by the weights that are shipped."""
    searches, small, examples = [], [], []
    for known in map(read_known_set, folders):
        corpus = IndexedCorpus(known.pages)
        learnt = learn_background(corpus, range(corpus.page_count), lambda _: None)
        searches += gather(known, corpus, learnt)
        small += gather_small(known)
        examples += relation.known_examples(known, corpus, learnt)
    examples += relation.drawn_examples([p for folder in folders for p in read_photos(folder)])
    print("Found, or false alarms, % held out")
    for track, percentage in held_out_scores(searches, small).items():
        print(f"  {track:30}{percentage:6.1f}")
    print("Wrong relations, held out")
    for kind, errors in relation.held_out_errors(examples).items():
        print(f"  {kind:30}{errors}")
    Path(str(WEIGHTS_FILE)).write_text(fit(searches).to_json() + "\n")
    Path(str(RELATION_FILE)).write_text(relation.to_json(relation.fit(examples)) + "\n")
