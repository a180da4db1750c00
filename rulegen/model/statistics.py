"""The arithmetic of evaluation."""

import math
from collections import defaultdict
from collections.abc import Iterable

from rulegen.model.outcomes import Evidence, Outcome
from rulegen.model.quantity import Quantity


def auc(groups: Iterable[tuple[float, float, float]]) -> float | None:
    """The area under the ROC curve, from (score, negatives, positives). Ties count half."""
    by_score: dict[float, list[float]] = defaultdict(lambda: [0, 0])
    for score, negatives, positives in groups:
        by_score[score][0] += negatives
        by_score[score][1] += positives
    area, below, all_positives = 0.0, 0.0, 0.0
    for _, (negatives, positives) in sorted(by_score.items()):
        area += positives * (below + negatives / 2)
        below, all_positives = below + negatives, all_positives + positives
    return area / below / all_positives if below and all_positives else None


def shares_differ(then: float, now: float, rows_then: float, rows_now: float) -> float:
    """Fisher's test, on effective numbers of rows."""
    rows_then, rows_now = round(rows_then), round(rows_now)
    return fisher_test(round(then * rows_then), rows_then, round(now * rows_now), rows_now)


def means_differ(gap: float, rows_then: float, rows_now: float, *errors: float) -> float:
    """How often one mean would give two samples this far apart.

    Both get the larger spread, since a few rows of a skewed quantity often show too little.
    """
    then, now = errors
    if not math.isfinite(then + now) or not gap:
        return 1.0
    spreads = then**2 * rows_then, now**2 * rows_now
    variance = max(spreads) * (1 / rows_then + 1 / rows_now)
    if not variance:
        return 0.0
    # Wallace's bound turns Student's t into a normal deviate.
    freedom = max(min(rows_then, rows_now) - 1, 1)
    z = math.sqrt(freedom * math.log1p(gap**2 / variance / freedom) * (1 - 0.5 / freedom))
    return math.erfc(z / math.sqrt(2))


def fisher_test(hits_then: int, rows_then: int, hits_now: int, rows_now: int) -> float:
    """How often one rate would give two samples this far apart: Fisher's test, tail doubled."""
    if hits_now * rows_then < hits_then * rows_now:
        hits_then, hits_now = rows_then - hits_then, rows_now - hits_now
    hits = hits_then + hits_now

    def ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    term = math.exp(
        ways(rows_now, hits_now) + ways(rows_then, hits_then) - ways(rows_now + rows_then, hits)
    )
    tail, k = 0.0, hits_now
    while term > tail * 1e-9:
        tail += term
        term *= (rows_now - k) * (hits - k) / ((k + 1) * (rows_then - hits + k + 1))
        k += 1
    return min(1.0, 2 * tail)


def chance_of_change(
    outcomes: tuple[Outcome, Outcome], before: Evidence, after: Evidence, then: float, now: float
) -> float:
    """How often chance would part a rule's accuracy, rate or mean, then and now, so far."""
    if not (before.rows and after.rows):
        return 1.0
    sizes = outcomes[0].effective_rows(before), outcomes[1].effective_rows(after)
    if isinstance(outcome := outcomes[1], Quantity):
        return means_differ(now - then, *sizes, *map(outcome.standard_error, (before, after)))
    return shares_differ(then, now, *sizes)
