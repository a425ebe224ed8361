"""A search from end to end: shortlist, verdict, answer."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from app.matching.look_alikes.ranking import look_alikes
from app.matching.memory_corpus import MemoryCorpus
from app.matching.nfa.background import Background
from app.matching.records import Corpus, LookAlike, Options, PageMatch, Ranking
from app.matching.shortlist import shortlist
from app.matching.verdicts.element import ElementVerdict, compare_elements
from app.matching.verdicts.group import GroupVerdict
from app.matching.verdicts.itself import same_file
from app.runtime.sharing import occupying_a_core
from app.shapes import Shapes

PAIRS = 5000  # that a first shortlist asks faiss for: a plain mark needs more for each element
NEIGHBOURS = 10, 40
MAX_PAIRS = 400_000
STRETCH = 4
MAX_LOOK_ALIKES = 1001

Entry = TypeVar("Entry", PageMatch, LookAlike)


@occupying_a_core()
def search(query: Shapes, corpus: Corpus, background: Background, options: Options) -> Ranking:
    started = time.perf_counter()
    query = query.as_query()
    neighbours = first_neighbours(query)
    listed = shortlist(query, corpus, neighbours)
    shortlist_seconds = time.perf_counter() - started
    matches: list[PageMatch] = []
    parts: list[PageMatch] = []
    truncated = False
    if options.verify:
        kind = GroupVerdict if options.verdict == "group" else ElementVerdict
        verdict = kind(query, corpus, background, options)
        verdict.examine(listed)
        # Copies, or one page's many instances, crowd each other out of the neighbours.
        while not verdict.is_full and verdict.instance_count >= 0.4 * neighbours:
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
        ranking = look_alikes(query, corpus, by_parts, wanted, options.mirror)
    similar = (entry for entry in ranking if entry.page not in left_out)
    verify_seconds = time.perf_counter() - started - shortlist_seconds
    timings = {"shortlist": 1000 * shortlist_seconds, "verify": 1000 * verify_seconds}
    return Ranking(
        _first_groups(matches, options),
        _first_groups(parts, options),
        _first_groups(similar, options, most_of_each=1),
        truncated,
        timings,
    )


def compare(a: Shapes, b: Shapes, background: Background, options: Options) -> Ranking:
    """A search in a collection whose only page, 0, is `b`."""
    if options.verify and options.verdict == "element" and not options.same_pages:
        return compare_elements(a, b, options)
    return search(a, MemoryCorpus([b]), background, options)


def first_neighbours(query: Shapes) -> int:
    return min(max(PAIRS // max(len(query), 1), NEIGHBOURS[0]), NEIGHBOURS[1])


def _surest_first(matches: Iterable[PageMatch]) -> list[PageMatch]:
    return sorted(matches, key=lambda match: (match.instances[0].log10_nfa, match.page))


def _first_groups(
    entries: Iterable[Entry], options: Options, most_of_each: float = math.inf
) -> list[Entry]:
    """The entries of the first `limit` groups."""
    kept, counts = [], Counter[object]()
    for entry in entries:
        group = options.group_of(entry.page) if options.group_of else entry.page
        if group in counts or len(counts) < options.limit:
            counts[group] += 1
            kept += [entry] * (counts[group] <= most_of_each)
        elif most_of_each == 1:
            break
    return kept
