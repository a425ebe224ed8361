"""The weights that tell a match from a shared part: a logistic regression on meaningful fits.

The matches are the right answers of the sets, and drawn ones. The parts are drawn, some of them on
the sets' photos, and the sets' look-alikes count among them.
"""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app import synthetic
from app.matching import Background, Corpus, builtin_background
from app.matching.learning import fits_of
from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.evidence import as_photo
from app.matching.relation import TRAITS, is_a_frame
from app.matching.verdicts.fits import Fit
from app.shapes import Shapes
from app.training.sets import Case, KnownSet, on_every_core, shapes_of
from app.training.shared_parts import (
    alone_and_on,
    family,
    overlapping,
    seen_again,
    stamped,
    with_a_bare_middle,
)

LEAST_SUM = 28.0  # a fit with less is seldom meaningful, so its relation is never asked
# Of each kind: its families, the pictures that each stores, and the cost of calling a pair a match.
# One query meets every picture that bears its watermark, heading or badge.
FAMILIES = {
    "watermark": (200, 7, 12.0),
    "print": (50, 4, 5.0),
    "badge": (160, 6, 2.0),
    "badge in a photo": (60, 6, 0.3),
    "lock-up": (60, 4, 1.0),
    "name": (60, 6, 1.0),
    "frame": (60, 4, 1.8),
    "mark in a photo": (50, 4, 0.3),
}
MARK_KINDS = "badge", "badge in a photo", "lock-up", "name"
ASKING = 3  # pictures of each family
DRAWN_MATCH_COST, STAMPED_DRAWING_COST = 1.5, 8.0  # those are few beside the badges
SET_COST = 250.0  # times the root of its size, shared among a set's right answers
SCENES = 100
GROSS = 6.0  # an error beyond this costs little more: some labels are wrong
RIDGE = 0.025


class Example(NamedTuple):
    kind: str
    half: int  # a brand or a family is all in one
    is_match: bool
    cost: float
    traits: np.ndarray


def known_examples(known: KnownSet, corpus: Corpus, background: Background) -> list[Example]:
    """Each query's best right fit. If it has no match, the drawings that look most like it."""
    cost = SET_COST / max(sum(bool(case.right) for case in known.cases), 1) ** 0.5

    def of_a_case(task: tuple[int, Case]) -> list[Example]:
        number, (query, _, right) = task
        fits = _meaningful(query, corpus, background)
        if not right:
            drawn = (fit for fit in fits if as_photo(fit.clutter) < 0.5)
            return [Example("look-alike", number % 2, False, 1.0, fit.traits) for fit in drawn]
        fits = [fit for fit in fits if fit.hypothesis.votes.page in right]
        return [Example(known.name, min(right) % 2, True, cost, fit.traits) for fit in fits[:1]]

    return [
        example for found in on_every_core(of_a_case, enumerate(known.cases)) for example in found
    ]


def drawn_examples(photos: Sequence[np.ndarray]) -> list[Example]:
    photos = [*photos, *on_every_core(synthetic.scene, range(SCENES))]
    kinds = [kind for kind, (count, _, _) in FAMILIES.items() for _ in range(count)]
    found = on_every_core(partial(_of_a_family, photos), enumerate(kinds))
    return [example for examples in found for example in examples]


def fit(examples: Sequence[Example]) -> np.ndarray:
    rows = np.array([e.traits.ravel() * (1 if e.is_match else -1) for e in examples])
    costs = np.array([example.cost for example in examples])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        errors = -rows @ weights
        losses = np.logaddexp(0, errors)
        slopes = costs * expit(errors) / (1 + losses / GROSS)
        total = GROSS * costs @ np.log1p(losses / GROSS) + RIDGE * weights @ weights
        return total, 2 * RIDGE * weights - slopes @ rows

    return minimize(cost, np.zeros(rows.shape[1]), jac=True, method="BFGS").x.reshape(2, -1)


def held_out_errors(examples: Sequence[Example]) -> dict[str, str]:
    """By kind, those that the other half's weights get wrong."""
    weights = [fit([example for example in examples if example.half != half]) for half in (0, 1)]
    marks: dict[str, list[bool]] = {}
    for kind, half, is_match, _, traits in examples:
        marks.setdefault(kind, []).append((np.vdot(traits, weights[half]) >= 0) != is_match)
    return {kind: f"{sum(wrong)} of {len(wrong)}" for kind, wrong in marks.items()}


def to_json(weights: np.ndarray) -> str:
    pairs = zip(TRAITS, weights.T.round(2).tolist(), strict=True)
    return "{\n" + ",\n".join(f'  "{name}": {json.dumps(pair)}' for name, pair in pairs) + "\n}"


def _of_a_family(photos: Sequence[np.ndarray], task: tuple[int, str]) -> list[Example]:
    seed, kind = task
    (_, count, part_cost), half, turn = FAMILIES[kind], seed % 2, seed // 2
    pictures = family(kind, seed, count + ASKING, photos)
    corpus = MemoryCorpus([shapes_of(picture) for picture in pictures[ASKING:]])
    examples = [
        Example(kind, half, False, part_cost, fit.traits)
        for picture in pictures[:ASKING]
        for fit in _meaningful(shapes_of(picture, True), corpus, builtin_background())
    ]
    name, view = list(seen_again(pictures[0], seed).items())[turn % 3]
    matches = {
        name: [view, pictures[0]],
        "a mark alone": alone_and_on(photos[seed % len(photos)], seed),
    }
    if turn % 3 == 0:
        matches["with a bare middle"] = with_a_bare_middle(photos[-seed % len(photos)], seed)
    if kind not in MARK_KINDS:  # two halves of a mark, or two of its kind, do share only a part
        matches["stamped"] = stamped(pictures[2], seed)
        matches["overlap"] = overlapping(pictures[1], seed)
    for name, pair in matches.items():
        query, stored = pair[:: 1 if turn % 2 else -1]
        alone = MemoryCorpus([shapes_of(stored)])
        fits = _meaningful(shapes_of(query, True), alone, builtin_background())
        for fit in fits[:1]:
            is_drawing = name == "stamped" and as_photo(fit.clutter) < 0.5
            cost = STAMPED_DRAWING_COST if is_drawing else DRAWN_MATCH_COST
            examples.append(Example(name, half, True, cost, fit.traits))
    return examples


def _meaningful(query: Shapes, corpus: Corpus, background: Background) -> list[Fit]:
    """Surest first."""
    fits = fits_of(query.as_query(), corpus, background)
    kept = [fit for fit in fits if fit.total >= LEAST_SUM and not is_a_frame(fit.overlay)]
    return sorted(kept, key=lambda fit: -fit.total)
