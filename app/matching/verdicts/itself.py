"""A page laid over itself: the match of a file with its stored copy, and the most it can earn."""

import math

import numpy as np

from app.matching.nfa.background import Background, builtin_background
from app.matching.pose.contours import query_of
from app.matching.pose.hypotheses import Hypothesis
from app.matching.records import Corpus, Options, PageMatch
from app.matching.shortlist import Votes
from app.matching.verdicts.fits import Fit, Place, best_fit
from app.matching.verdicts.instances import elements_of, instance_of
from app.shapes import Shapes

USUAL_PAGES = 1000
MOST_PLAIN_ELEMENTS = 48  # a page with more is not worth the test


def same_file(
    query: Shapes, corpus: Corpus, background: Background, options: Options
) -> list[PageMatch]:
    pages = options.same_pages
    stored = next(iter(corpus.shapes(pages[:1]).values()), None)
    if stored is None:
        return []
    fit = on_itself(query, stored, background)
    width, height = np.subtract(query.size, 2 * query.margin)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) + query.margin - 0.5
    place = Place(_identity(query, stored), corners.astype(np.float32), "same_file")
    elements = elements_of(query, fit, background, corpus, options) if fit else []
    log10_nfa = _log10_nfa(fit, background, corpus.page_count)
    instance = instance_of(query, stored, place, log10_nfa, elements)
    return [PageMatch(page, [instance]) for page in pages]


def is_too_plain(page: Shapes) -> bool:
    if len(page) > MOST_PLAIN_ELEMENTS:
        return False
    background = builtin_background()
    fit = on_itself(page, page, background)
    return _log10_nfa(fit, background, USUAL_PAGES) > math.log10(Options().epsilon)


def on_itself(query: Shapes, stored: Shapes, background: Background) -> Fit | None:
    if not (len(query.points) and len(stored.points)):
        return None
    votes = Votes(0, stored, np.empty((0, 3), np.int64), np.empty(0))
    centre, radius = (query.size[0] / 2, query.size[1] / 2), float(max(query.size))
    hypothesis = Hypothesis(votes, _identity(query, stored), centre, radius, 0, 1, 0)
    return best_fit(query_of(query), hypothesis, background.chance_for(query))


def _log10_nfa(fit: Fit | None, background: Background, pages: int) -> float:
    total, clutter = (fit.total, fit.clutter) if fit else (0.0, 0.0)
    return background.log10_nfa(total, clutter, pages)


def _identity(query: Shapes, stored: Shapes) -> np.ndarray:
    return np.linalg.inv(query.to_page) @ stored.to_page
