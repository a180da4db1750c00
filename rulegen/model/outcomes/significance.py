"""Intervals, and tests of whether chance explains a difference."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence


def wilson_interval(hits: float, rows: float, z: float = 1.96) -> tuple[float, float]:
    """The Wilson score interval of a share, by default the 95% one."""
    centre = hits + z * z / 2
    spread = z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (centre - spread) / (rows + z * z)), (centre + spread) / (rows + z * z)


def poisson_interval(events: float) -> tuple[float, float]:
    """The exact 95% interval of an expected count, in Byar's form."""

    def end(count: float, z: float) -> float:
        return max(count * (1 - 1 / (9 * count) + z / (3 * math.sqrt(count))) ** 3, 0.0)

    return end(events, -1.96) if events else 0.0, end(events + 1, 1.96)


def auc(groups: Iterable[tuple[float, float, float]]) -> float | None:
    """The area under the ROC curve, from (score, negatives, positives). Dependencies count half."""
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


def _log_ways(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _tail(log_first: float, k: int, ratio: Callable[[int], float]) -> float:
    """The sum of falling terms from the kth on. `ratio` gives each over the one before."""
    tail, term = 0.0, math.exp(log_first)
    while term > tail * 1e-9:
        tail, term, k = tail + term, term * ratio(k), k + 1
    return tail


def fisher_test(hits_then: float, rows_then: float, hits_now: float, rows_now: float) -> float:
    """How often one rate would give two samples this far apart: Fisher's test, tail doubled."""
    a, n, b, m = map(round, (hits_then, rows_then, hits_now, rows_now))
    if b * n < a * m:
        a, b = n - a, m - b
    first = _log_ways(m, b) + _log_ways(n, a) - _log_ways(m + n, a + b)
    tail = _tail(first, b, lambda k: (m - k) * (a + b - k) / ((k + 1) * (n - a - b + k + 1)))
    return min(1.0, 2 * tail)


def binomial_test(hits: float, rows: float, share: float) -> float:
    """How often this true share would give hits so far from it: exact, tail doubled."""
    k, n = round(hits), round(rows)
    if k < share * n:
        k, share = n - k, 1 - share
    if not 0 < share < 1:
        return float(k == share * n)
    first = _log_ways(n, k) + k * math.log(share) + (n - k) * math.log1p(-share)
    return min(1.0, 2 * _tail(first, k, lambda j: (n - j) / (j + 1) * share / (1 - share)))


def combined(chances: Sequence[float]) -> float:
    """How often independent tests would all come out so low: Fisher's method."""
    half = -sum(math.log(max(chance, 1e-300)) for chance in chances)
    terms = (k * math.log(half or 1) - half - math.lgamma(k + 1) for k in range(len(chances)))
    return min(1.0, sum(map(math.exp, terms))) if half else 1.0
