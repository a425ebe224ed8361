"""The default verdict: a page matches when the pieces that agree with one pose are meaningful."""

from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from app.matching.nfa.background import Background
from app.matching.nfa.evidence import POSES
from app.matching.pose.contours import query_of
from app.matching.pose.fitting import Candidate, quick_looks
from app.matching.pose.hypotheses import hypotheses
from app.matching.records import Corpus, Instance, Options, PageMatch
from app.matching.shortlist import Shortlist, Votes
from app.matching.verdicts.fits import Fit
from app.matching.verdicts.instances import elements_of, instance_of
from app.matching.verdicts.trial import MIN_PROMISE, Rules, Sighting, Trial
from app.runtime.sharing import in_halves, shared_map
from app.shapes import Shapes

QUICK_LOOKS = 20  # of a batch's best supported poses; more follow while pages keep passing
# The failures after which a batch is given up: with no match, beside a lone one, and in a family.
PATIENCE, PATIENCE_BESIDE_A_MATCH, PATIENCE_IN_A_FAMILY = 10, 2, 6
ROUND = 6  # poses that are fitted side by side before any has passed
FAMILY_PAGES = 3  # once so many have passed, more are sought


class GroupVerdict:
    """One query's walk down a shortlist, which goes on for as long as pages keep passing."""

    def __init__(
        self,
        query: Shapes,
        corpus: Corpus,
        background: Background,
        options: Options,
        seeks_instances: bool = True,
        patience: int = PATIENCE,
    ) -> None:
        self._query, self._corpus = query, corpus
        self._background, self._options = background, options
        log10_nfa = partial(background.log10_nfa, pages=corpus.page_count)
        chance = background.chance_for(query)
        self._rules = Rules(query_of(query), chance, options, log10_nfa, seeks_instances)
        self._first_patience = patience
        self._groups: set[Hashable] = set()
        self._tried: dict[int, list[Sighting]] = {}  # by fingerprint, so that copies score alike
        self.matched: dict[int, list[Sighting]] = {}
        self.sharing: dict[int, list[Sighting]] = {}  # the pages that have only parts
        self._surest_parts: dict[int, float] = {}
        self._refused: set[int] = set()
        self.failed: list[Fit] = []

    @property
    def is_full(self) -> bool:
        """More pages have matched than were asked for."""
        return len(self._groups) > self._options.limit

    @property
    def passed_pages(self) -> list[int]:
        """A page for each instance. Shared parts count until there are enough of them."""
        matched = [page for page, found in self.matched.items() for _ in found]
        return matched + list(filter(self._counts, self.sharing))

    def matches(self) -> Iterator[PageMatch]:
        for page, found in self.matched.items():
            yield self._page_match(page, [sighting for sighting in found if not sighting.is_part])

    def shared_parts(self) -> Iterator[PageMatch]:
        return (self._page_match(page, found) for page, found in self.sharing.items())

    def examine(self, shortlist: Shortlist) -> None:
        """A longer shortlist may follow. Pages that have failed are not tried again."""
        for batch in shortlist.batches(self._corpus, self._options, self._refused, whole=False):
            self._examine_batch(batch)
            if self.is_full or sum(map(self._counts, (v.page for v in batch))) < FAMILY_PAGES:
                return

    def _counts(self, page: int) -> bool:
        return page in self.matched or (
            page in self.sharing and len(self.sharing) <= self._options.limit
        )

    def _page_match(self, page: int, found: list[Sighting]) -> PageMatch:
        return PageMatch(page, sorted(map(self._instance, found), key=lambda one: one.log10_nfa))

    def _instance(self, sighting: Sighting) -> Instance:
        fit, place = sighting
        elements = elements_of(self._query, fit, self._background, self._corpus, self._options)
        log10_nfa = self._rules.log10_nfa(fit.total, fit.clutter)
        return instance_of(self._query, fit.stored, place, log10_nfa, elements)

    def _examine_batch(self, batch: list[Votes]) -> None:
        distinct: dict[int, Votes] = {}
        for votes in batch:
            distinct.setdefault(self._fingerprint(votes), votes)
        known = [key for key, votes in distinct.items() if self._is_match(self._tried.get(key, []))]
        # A longer shortlist may show more instances in the pages that have matched.
        again = self._read_whole([distinct.pop(key) for key in known]).values()
        trials = [Trial(self._rules, v, self._tried[self._fingerprint(v)]) for v in again]
        for votes, trial in zip(again, shared_map(Trial.find_other_instances, trials), strict=True):
            self._take(votes, trial)
        found = hypotheses(self._query.frames, list(distinct.values()), self._options.mirror, POSES)
        views = (hypothesis for hypothesis in found if hypothesis.zoom)
        while best_supported := list(islice(views, QUICK_LOOKS)):
            support = max(self._rules.best_support, best_supported[0].support)
            self._rules = self._rules._replace(best_support=support)
            read = self._read_whole(
                [view.votes for view in best_supported if view.votes.page not in self.matched]
            )
            wanted = [
                v._replace(votes=read[v.votes.page]) for v in best_supported if v.votes.page in read
            ]
            queue = in_halves(partial(quick_looks, self._rules.query), wanted)
            if queue and not (self._examine_queue(queue) and self._is_family):
                break
        for votes in batch:
            self._record(votes.page, self._tried.get(self._fingerprint(votes), []))

    def _read_whole(self, wanted: list[Votes]) -> dict[int, Votes]:
        """By page. The first poses needed only the frames, and most pages get no further."""
        read = self._corpus.shapes([*{v.page: None for v in wanted if not v.stored.is_whole}])
        return {
            v.page: v if v.stored.is_whole else v._replace(stored=read[v.page])
            for v in wanted
            if v.stored.is_whole or v.page in read
        }

    def _examine_queue(self, candidates: list[Candidate]) -> bool:
        """Returns whether pages kept passing to its end.

        Each round holds the candidates that are tried even if all of them fail. Only between rounds
        does a trial learn of the others, so the answer is the same whichever thread does what.
        """
        queue = deque(sorted(candidates, key=lambda candidate: -candidate.promise))
        passes = failures = 0
        while round_ := self._next_round(queue, self._patience + passes // 2 - failures):
            tasks = [(self._next_trial(view.votes), view) for _, view in round_]
            with closing(shared_map(lambda task: task[0].judge(task[1]), tasks)) as trials:
                for candidate in round_:
                    if self._is_settled_before(candidate):
                        return False
                    trial = next(trials)
                    had_parts = trial.page in self.sharing
                    self._take(candidate.hypothesis.votes, trial)
                    has_passed = trial.page in self.matched or (
                        self._counts(trial.page) and not had_parts
                    )
                    passes, failures = passes + has_passed, failures + (not has_passed)
        return passes > 0 and not queue and not self.is_full

    def _next_trial(self, votes: Votes) -> Trial:
        parts, surest = self.sharing.get(votes.page, ()), self._surest_parts.get(votes.page, 0.0)
        return Trial(self._rules, votes, parts, surest)

    @property
    def _patience(self) -> int:
        if len(self.matched) + len(self.sharing) > 1:
            return PATIENCE_IN_A_FAMILY
        return PATIENCE_BESIDE_A_MATCH if self.matched else self._first_patience

    def _next_round(self, queue: deque[Candidate], size: int) -> list[Candidate]:
        """One candidate of each page: its others wait to see whether that one passes."""
        chosen: dict[int, Candidate] = {}
        waiting, size = [], min(size, ROUND + len(self.matched))
        while queue and len(chosen) < size and not self._is_settled_before(queue[0]):
            page = (candidate := queue.popleft()).hypothesis.votes.page
            if page in chosen:
                waiting.append(candidate)
                size -= 1
            elif page not in self.matched:
                chosen[page] = candidate
        queue.extendleft(reversed(waiting))
        return list(chosen.values())

    @property
    def _is_family(self) -> bool:
        return len(self.matched) + len(self.sharing) >= FAMILY_PAGES

    def _is_settled_before(self, candidate: Candidate) -> bool:
        # Many copies lower each other's promise, as each finds the others its near neighbours.
        is_lone_match = bool(self.matched) and not self._is_family
        return self.is_full or (is_lone_match and candidate.promise < MIN_PROMISE)

    def _take(self, votes: Votes, trial: Trial) -> None:
        self.failed += trial.failed
        self._surest_parts[votes.page] = trial.surest_part
        self._tried[self._fingerprint(votes)] = trial.passed
        self._record(votes.page, trial.passed)
        if trial.passed:
            self._refused.discard(votes.page)
        else:
            self._refused.add(votes.page)

    def _record(self, page: int, found: list[Sighting]) -> None:
        if self._is_match(found):
            self.matched[page] = found
            self.sharing.pop(page, None)
            self._groups.add(self._options.group_of(page) if self._options.group_of else page)
        elif found:
            self.sharing[page] = found

    def _fingerprint(self, votes: Votes) -> int:
        """The page asked about differs from its copies: some of it is no answer."""
        asked = self._options.asked_place
        return 0 if asked and asked[0] == votes.page else votes.stored.fingerprint

    @staticmethod
    def _is_match(found: list[Sighting]) -> bool:
        return any(not sighting.is_part for sighting in found)
