"""A search from end to end: shortlist, verdict, answer."""

import math
import time
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from app.matching.groups import first_of_groups
from app.matching.look_alikes.ranking import look_alikes
from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.background import Background
from app.matching.records import Corpus, LookAlike, Options, PageMatch, Ranking
from app.matching.shortlist import Shortlist, shortlist
from app.matching.verdicts.element import ElementVerdict, compare_elements
from app.matching.verdicts.group import GroupVerdict
from app.matching.verdicts.itself import same_file
from app.runtime.sharing import occupying_a_core, run_all
from app.shapes import Shapes

PAIRS = 5000  # that a first shortlist asks faiss for: a plain mark needs more for each element
NEIGHBOURS = 10, 40
MAX_PAIRS = 400_000
STRETCH = 4
POSED_LOOK_ALIKES = 10
PART_DECADES = 1  # word marks in one typeface share parts more easily
MAX_LOOK_ALIKES = 1001


@occupying_a_core()
def search(query: Shapes, corpus: Corpus, background: Background, options: Options) -> Ranking:
    started = time.perf_counter()
    query = query.as_query()
    neighbours = first_neighbours(query)
    kind = GroupVerdict if options.verdict == "group" else ElementVerdict
    listed, verdict = run_all(
        [
            partial(shortlist, query, corpus, neighbours),
            lambda: kind(query, corpus, background, options) if options.verify else None,
        ]
    )
    shortlist_seconds = time.perf_counter() - started
    matches: list[PageMatch] = []
    parts: list[PageMatch] = []
    truncated = False
    if verdict:
        verdict.examine(listed)
        # Copies, or one page's many instances, crowd each other out of the neighbours.
        while not verdict.is_full and listed.is_crowded(verdict.passed_pages, neighbours):
            if len(query) * neighbours * STRETCH > MAX_PAIRS:
                truncated = True
                break
            neighbours *= STRETCH
            listed = shortlist(query, corpus, neighbours)
            verdict.examine(listed)
        truncated |= verdict.is_full
        same = same_file(query, corpus, background, options)
        matches, parts = (
            _surest_first(match for match in found if match.page not in options.same_pages)
            for found in (verdict.matches(), verdict.shared_parts())
        )
        matches, truncated = same + matches, truncated or len(same) > options.limit
    left_out = {match.page for match in (*matches, *parts)}
    if options.asked_place:
        left_out.add(options.asked_place[0])
    ranking: Iterable[LookAlike] = listed.ranking()
    if not options.verify:
        # Groups and the page asked about take places that the answer leaves out.
        wanted = min(options.limit * (STRETCH if options.group_of else 1) + 1, MAX_LOOK_ALIKES)
        by_parts = list(islice(ranking, max(wanted, options.batch_pages)))
        ranking = look_alikes(
            query,
            corpus,
            by_parts,
            _posed(query, corpus, background, options, listed),
            wanted,
            options.mirror,
        )
    similar = _best_look_alikes(ranking, left_out, options)
    verify_seconds = time.perf_counter() - started - shortlist_seconds
    timings = {"shortlist": 1000 * shortlist_seconds, "verify": 1000 * verify_seconds}
    return Ranking(
        _first_groups(matches, options),
        _first_groups(parts, options),
        similar,
        truncated,
        timings,
    )


def compare(a: Shapes, b: Shapes, background: Background, options: Options) -> Ranking:
    """A search in a collection whose only page, 0, is `b`."""
    if options.verify and options.verdict == "element" and not options.same_pages:
        return compare_elements(a, b, options)
    ranking = search(a, MemoryCorpus([b]), background, options)
    if options.verify and options.verdict == "element" and len(a) and len(b):
        [same], every = ranking.matches[0].instances, compare_elements(a, b, options)
        pairs = [pair for match in every.matches for pair in match.instances[0].elements]
        return replace(every, matches=[PageMatch(0, [replace(same, elements=pairs)])])
    return ranking


def first_neighbours(query: Shapes) -> int:
    return min(max(PAIRS // max(len(query), 1), NEIGHBOURS[0]), NEIGHBOURS[1])


def _posed(
    query: Shapes, corpus: Corpus, background: Background, options: Options, listed: Shortlist
) -> dict[int, float]:
    """By how many decades the first matches and shared parts pass the default `epsilon`."""
    usual = replace(options, epsilon=Options().epsilon, limit=POSED_LOOK_ALIKES, group_of=None)
    verdict = GroupVerdict(query, corpus, background, usual, seeks_instances=False)
    verdict.examine(listed)
    decades = {}
    for page, found in (verdict.matched | verdict.sharing).items():
        log10_nfa = min(
            background.log10_nfa(f.total, f.clutter, corpus.page_count) for f, _ in found
        )
        doubt = PART_DECADES * (page in verdict.sharing)
        decades[page] = max(math.log10(usual.epsilon) - log10_nfa - doubt, 0)
    return decades


def _surest_first(matches: Iterable[PageMatch]) -> list[PageMatch]:
    return sorted(matches, key=lambda match: (match.instances[0].log10_nfa, match.page))


def _first_groups(matches: list[PageMatch], options: Options) -> list[PageMatch]:
    """Every match in the first `limit` groups."""
    groups = set[Hashable]()
    list(
        islice(first_of_groups((m.page for m in matches), options.group_of, groups), options.limit)
    )
    group_of = options.group_of or int
    return [match for match in matches if group_of(match.page) in groups]


def _best_look_alikes(
    ranking: Iterable[LookAlike], left_out: set[int], options: Options
) -> list[LookAlike]:
    seen: dict[int, LookAlike] = {}
    pages = (
        seen.setdefault(entry.page, entry).page for entry in ranking if entry.page not in left_out
    )
    return [
        seen[page]
        for page in islice(first_of_groups(pages, options.group_of, set()), options.limit)
    ]
