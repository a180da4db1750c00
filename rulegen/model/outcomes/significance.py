"""Intervals, and tests of whether chance explains a difference."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence


def wilson_interval(hits: float, rows: float, z: float = 1.96) -> tuple[float, float]:
    """Return the Wilson score interval of a share, by default the 95% one."""
    centre = hits + z * z / 2
    spread = z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (centre - spread) / (rows + z * z)), (centre + spread) / (rows + z * z)


def poisson_interval(events: float) -> tuple[float, float]:
    """Return the 95% interval of an expected count, by Byar's approximation."""

    def end(count: float, z: float) -> float:
        return max(count * (1 - 1 / (9 * count) + z / (3 * math.sqrt(count))) ** 3, 0.0)

    return end(events, -1.96) if events else 0.0, end(events + 1, 1.96)


def auc(groups: Iterable[tuple[float, float, float]]) -> float | None:
    """Return the area under the ROC curve of (score, negatives, positives). Ties count half."""
    by_score: dict[float, list[float]] = defaultdict(lambda: [0, 0])
    for score, negatives, positives in groups:
        by_score[score][0] += negatives
        by_score[score][1] += positives
    area, below, all_positives = 0.0, 0.0, 0.0
    for _, (negatives, positives) in sorted(by_score.items()):
        area += positives * (below + negatives / 2)
        below, all_positives = below + negatives, all_positives + positives
    return area / below / all_positives if below and all_positives else None


def means_differ(gap: float, rows_then: float, rows_now: float, *errors: float) -> float:
    """Return the p-value of the gap between two means, given their standard errors.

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


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _tail(log_first: float, k: int, ratio: Callable[[int], float]) -> float:
    """Sum a falling series from its kth term. `ratio` gives each term over the one before."""
    tail, term = 0.0, math.exp(log_first)
    while term > tail * 1e-9:
        tail, term, k = tail + term, term * ratio(k), k + 1
    return tail


def fisher_test(hits_then: float, rows_then: float, hits_now: float, rows_now: float) -> float:
    """Return the p-value of Fisher's exact test for two rates, as twice the smaller tail."""
    a, n, b, m = map(round, (hits_then, rows_then, hits_now, rows_now))
    if b * n < a * m:
        a, b = n - a, m - b
    first = _log_choose(m, b) + _log_choose(n, a) - _log_choose(m + n, a + b)
    tail = _tail(first, b, lambda k: (m - k) * (a + b - k) / ((k + 1) * (n - a - b + k + 1)))
    return min(1.0, 2 * tail)


def binomial_test(hits: float, rows: float, share: float) -> float:
    """Return the p-value of the exact binomial test, as twice the smaller tail."""
    k, n = round(hits), round(rows)
    if k < share * n:
        k, share = n - k, 1 - share
    if not 0 < share < 1:
        return float(k == share * n)
    first = _log_choose(n, k) + k * math.log(share) + (n - k) * math.log1p(-share)
    return min(1.0, 2 * _tail(first, k, lambda j: (n - j) / (j + 1) * share / (1 - share)))


def combined(p_values: Sequence[float]) -> float:
    """Combine the p-values of independent tests by Fisher's method."""
    half = -sum(math.log(max(p, 1e-300)) for p in p_values)
    terms = (k * math.log(half or 1) - half - math.lgamma(k + 1) for k in range(len(p_values)))
    return min(1.0, sum(map(math.exp, terms))) if half else 1.0
