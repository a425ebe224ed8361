"""The default verdict: a page matches when the group that agrees with one pose is meaningful."""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from app.matching.background import Background
from app.matching.contours import query_of
from app.matching.element_nfa import best_elements
from app.matching.hypotheses import hypotheses
from app.matching.instances import instance_of, log10_element_tests
from app.matching.records import Corpus, Instance, Options, PageMatch
from app.matching.shortlist import Shortlist, Votes
from app.matching.trial import MIN_PROMISE, Rules, Trial
from app.matching.verification import Candidate, Fit, quick_look
from app.shapes import Shapes
from app.shapes.sharing import shared_map

POSES_A_PAGE = 2
QUICK_LOOKS = 20  # of a batch's best supported poses; more follow while pages keep passing
PATIENCE = 4  # failures after which a batch is given up
FAMILY_PAGES = 3  # once so many have passed, more are sought, each no finer than it needs to pass
PROBE_MARGIN = 5.0  # a rebuild's search need not know how far beyond this a page passes


class GroupVerdict:
    """One query's walk down a shortlist, which goes on for as long as pages keep passing."""

    def __init__(
        self,
        query: Shapes,
        corpus: Corpus,
        background: Background,
        options: Options,
        is_probe: bool = False,
    ) -> None:
        self._query, self._corpus = query, corpus
        self._background, self._options = background, options
        self._tests = background.tail.tests_among(corpus.page_count) * options.query_count
        threshold = background.tail.threshold(options.epsilon, self._tests)
        enough = threshold + PROBE_MARGIN if is_probe else math.inf
        self._rules = Rules(
            query_of(query), background.rareness, options, threshold, enough, not is_probe
        )
        self._groups: set[Hashable] = set()
        self.passed: dict[int, list[Fit]] = {}
        self.failed: list[Fit] = []

    @property
    def is_full(self) -> bool:
        """More pages have passed than were asked for."""
        return len(self._groups) > self._options.limit

    @property
    def instance_count(self) -> int:
        return sum(map(len, self.passed.values()))

    def matches(self) -> Iterator[PageMatch]:
        for page, found in self.passed.items():
            ordered = sorted(found, key=lambda fit: -fit.score)
            yield PageMatch(page, [self._instance(fit) for fit in ordered])

    def examine(self, shortlist: Shortlist) -> None:
        for batch in shortlist.batches(self._corpus, self._options):
            self._examine_batch(batch)
            if self.is_full or sum(votes.page in self.passed for votes in batch) < FAMILY_PAGES:
                return

    def _instance(self, found: Fit) -> Instance:
        log10_tests = log10_element_tests(self._query, self._corpus.element_count, self._options)
        elements = best_elements(
            self._query, found.stored, found.pairs, self._background.codes, log10_tests
        )
        log10_nfa = self._background.tail.log10_nfa(found.score, self._tests)
        return instance_of(self._query, found.stored, found.overlay, log10_nfa, elements)

    def _examine_batch(self, batch: list[Votes]) -> None:
        # A longer shortlist may show more instances in the pages that have passed.
        known = [Trial(self._rules, v, self.passed[v.page]) for v in batch if v.page in self.passed]
        fresh = [votes for votes in batch if votes.page not in self.passed]
        for trial in shared_map(Trial.find_other_instances, known):
            self._take(trial)
        found = hypotheses(self._query.frames, fresh, self._options.mirror, POSES_A_PAGE)
        views = (hypothesis for hypothesis in found if hypothesis.zoom)
        while best_supported := list(islice(views, QUICK_LOOKS)):
            wanted = [view for view in best_supported if view.votes.page not in self.passed]
            queue = [quick_look(self._rules.query, view) for view in wanted]
            if queue and (
                not self._examine_queue(queue) or len(self.passed) < FAMILY_PAGES or self.is_full
            ):
                return

    def _examine_queue(self, candidates: list[Candidate]) -> int:
        """Returns how many pages passed.

        Each round holds the candidates that are tried even if all of them fail. The rules change
        only between rounds, so the answer is the same whichever thread does what.
        """
        queue = deque(sorted(candidates, key=lambda candidate: -candidate.promise))
        passes = failures = 0
        while round_ := self._next_round(queue, PATIENCE + passes // 2 - failures):
            with closing(shared_map(partial(_judge, self._rules), round_)) as trials:
                for candidate in round_:
                    if self._is_settled_before(candidate):
                        return passes
                    if (trial := next(trials)).page not in self.passed:
                        self._take(trial)
                        passes += bool(trial.passed)
                        failures += not trial.passed
            if len(self.passed) >= FAMILY_PAGES:
                self._rules = self._rules._replace(enough=self._rules.threshold)
        return passes

    def _next_round(self, queue: deque[Candidate], size: int) -> list[Candidate]:
        chosen: list[Candidate] = []
        while queue and len(chosen) < size and not self._is_settled_before(queue[0]):
            if (candidate := queue.popleft()).hypothesis.votes.page not in self.passed:
                chosen.append(candidate)
        return chosen

    def _is_settled_before(self, candidate: Candidate) -> bool:
        # Many copies lower each other's promise, as each finds the others its near neighbours.
        is_lone_match = 0 < len(self.passed) < FAMILY_PAGES
        return self.is_full or (is_lone_match and candidate.promise < MIN_PROMISE)

    def _take(self, trial: Trial) -> None:
        self.failed += trial.failed
        if trial.passed:
            self.passed[trial.page] = trial.passed
            group_of = self._options.group_of
            self._groups.add(group_of(trial.page) if group_of else trial.page)


def _judge(rules: Rules, candidate: Candidate) -> Trial:
    return Trial(rules, candidate.hypothesis.votes).judge(candidate.hypothesis)
