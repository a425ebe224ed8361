"""One `epsilon` for the searches of a file's pages, by the rule of Benjamini and Hochberg.

If no page has a match, each gets an equal share. Each page that has one earns the others a share
more, so a file of forty marks finds about what the forty find alone.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from app.matching.records import PageMatch, Ranking


def share_epsilon(rankings: Sequence[Ranking], searches: int, epsilon: float) -> list[Ranking]:
    """Each ranking was made with all of `epsilon`. `searches` leaves out the blank pages."""
    if searches <= 1:
        return list(rankings)
    limit = math.log10(epsilon)
    surest = enumerate(sorted(map(_least_log10_nfa, rankings)), 1)
    found = max((k for k, nfa in surest if nfa + math.log10(searches / k) <= limit), default=1)
    surcharge = math.log10(max(searches / found, 1))

    def charged(matches: list[PageMatch]) -> list[PageMatch]:
        kept = []
        for match in matches:
            raised = (replace(one, log10_nfa=one.log10_nfa + surcharge) for one in match.instances)
            passing = [
                one for one in raised if one.log10_nfa <= limit or one.relation == "same_file"
            ]
            kept += [PageMatch(match.page, passing)] if passing else []
        return kept

    return [
        replace(one, matches=charged(one.matches), shared_parts=charged(one.shared_parts))
        for one in rankings
    ]


def _least_log10_nfa(ranking: Ranking) -> float:
    found = (*ranking.matches, *ranking.shared_parts)
    return min((match.instances[0].log10_nfa for match in found), default=math.inf)
