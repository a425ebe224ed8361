"""The law of strangers' sums beside what searches met. Each gives its best sum."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from app.matching.nfa.evidence import log_accidents

RELATIVE_EPSILON = 0.01  # a stored page that passes at this may be a relative, not chance
TAIL_EPSILON = 0.5
# Look-alikes gather round a few queries, so fewer searches meet one than there are strangers.
USUAL_SHARE = 0.09
PRIOR_WEIGHT = 3.0  # the usual crowding counts as this many strangers seen
REPORTED_EPSILONS = 1.0, 0.3, 0.1, 0.03, 0.01


def crowding(best_sums: Sequence[float], pages: int) -> float:
    """How many times the usual number of look-alikes the searches met, by maximum likelihood.

    Strangers come as a Poisson process along the NFAs. Each search watched it from
    `RELATIVE_EPSILON` up to its best stranger, or to `TAIL_EPSILON`.
    """
    expected = np.exp(log_accidents(np.array(best_sums), pages))
    expected = expected[expected > RELATIVE_EPSILON]
    seen = np.sum(expected < TAIL_EPSILON)
    watched = USUAL_SHARE * np.sum(expected.clip(max=TAIL_EPSILON) - RELATIVE_EPSILON)
    return float((seen + PRIOR_WEIGHT) / (watched + PRIOR_WEIGHT))


def calibration(log10_nfas: Sequence[float]) -> dict[str, Any]:
    """The share of the searches that would have had a match, beside the promise."""
    nfas = np.array(log10_nfas)
    rows = [
        {
            "epsilon": epsilon,
            "promised": round(-math.expm1(-epsilon), 4),
            "observed": round(float(np.mean(nfas <= math.log10(epsilon))), 4),
        }
        for epsilon in REPORTED_EPSILONS
    ]
    return {"searches": len(nfas), "false_alarms": rows}
