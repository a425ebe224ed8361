"""A search that decides by Musé's own rule: one meaningful pair of elements makes a match."""

from collections.abc import Hashable, Iterator

import numpy as np

from app.matching.nfa.background import Background, builtin_background
from app.matching.nfa.pairs import MAX_PAIRS, MeaningfulPairs, meaningful_pairs
from app.matching.pose.contours import Query, query_of
from app.matching.pose.fitting import quick_look
from app.matching.pose.hypotheses import hypotheses
from app.matching.records import Corpus, Options, PageMatch, Ranking
from app.matching.shortlist import Shortlist, Votes
from app.matching.verdicts.fits import Place, best_fit
from app.matching.verdicts.instances import instance_of, log10_element_tests
from app.shapes import Shapes

ELEMENTS_SHOWN = 20  # in a search; a comparison lists them all


class ElementVerdict:
    def __init__(
        self, query: Shapes, corpus: Corpus, background: Background, options: Options
    ) -> None:
        self._query, self._corpus, self._options = query, corpus, options
        self._contours = query_of(query)
        self._codes = background.codes
        self._log10_tests = log10_element_tests(query, corpus.element_count, options)
        self._passed: dict[int, PageMatch] = {}
        self._groups: set[Hashable] = set()

    @property
    def is_full(self) -> bool:
        return len(self._groups) > self._options.limit

    @property
    def passed_pages(self) -> list[int]:
        return list(self._passed)

    def matches(self) -> Iterator[PageMatch]:
        return iter(self._passed.values())

    def shared_parts(self) -> Iterator[PageMatch]:
        """By this rule, a part is a match."""
        return iter(())

    def examine(self, shortlist: Shortlist) -> None:
        options = self._options
        for batch in shortlist.batches(self._corpus, options, self._passed, whole=True):
            before = len(self._passed)
            for page, stored, pairs, _ in batch:
                found = meaningful_pairs(
                    self._query,
                    stored,
                    pairs,
                    self._codes,
                    self._log10_tests,
                    options.epsilon,
                    options.mirror,
                    ELEMENTS_SHOWN,
                )
                if found.elements:
                    self._passed[page] = _page_match(
                        self._query, self._contours, page, stored, found
                    )
                    self._groups.add(options.group_of(page) if options.group_of else page)
            if self.is_full or len(self._passed) == before:
                return


def compare_elements(a: Shapes, b: Shapes, options: Options) -> Ranking:
    """Section 5 of the paper: every meaningful pair, with the distributions learnt from `b`."""
    log10_tests = log10_element_tests(a, len(b), options)
    found = meaningful_pairs(a, b, None, None, log10_tests, options.epsilon, options.mirror)
    matches = [_page_match(a, query_of(a), 0, b, found)] if found.elements else []
    return Ranking(matches, truncated=len(found.elements) == MAX_PAIRS)


def _page_match(
    query: Shapes, contours: Query, page: int, stored: Shapes, found: MeaningfulPairs
) -> PageMatch:
    """The rule gives no pose, so the meaningful pairs' best one is reported."""
    votes = Votes(page, stored, found.pairs, np.ones(len(found.pairs)))
    [best] = hypotheses(query.frames, [votes], True, 1)
    chance = builtin_background().chance_for(query)  # it only chooses between octaves
    if best.zoom and (fit := best_fit(contours, quick_look(contours, best).hypothesis, chance)):
        place = fit.place
    else:  # nothing agrees but the pairs themselves
        to_page = query.to_page
        curve = (found.elements[0].query_curve - to_page[:2, 2]) / to_page.diagonal()[:2]
        place = Place(best.pose, curve.astype(np.float32), "part")
    nfa = found.elements[0].log10_nfa
    return PageMatch(page, [instance_of(query, stored, place, nfa, found.elements)])
