"""Quick starts for a split: cuts that give equal bins, and the best groups of categories."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.outcomes.base import Outcome, Statistics

MOST_BRANCHES = 50
ROUNDING_SHIFT = 0.02  # the share of a bin's rows that rounding a cut may move across it
MOST_BOUNDARIES = 100  # that are tried between groups, as the work grows with their square


def equal_cuts(values: Array, counts: Array, bins: int) -> list[Any]:
    """Return cuts that give bins of about equal rows. Repeated values may leave fewer bins.

    `values` are distinct and ascending, and `counts` has the rows of each.
    """
    if len(values) < 2:
        return []
    rows_up_to = np.cumsum(counts)
    bin_rows = rows_up_to[-1] / bins
    positions = {int(np.abs(rows_up_to[:-1] - j * bin_rows).argmin()) for j in range(1, bins)}
    cuts = (_rounded(values, rows_up_to, j, ROUNDING_SHIFT * bin_rows) for j in sorted(positions))
    return list(dict.fromkeys(cuts))


def _rounded(values: Array, rows_up_to: Array, position: int, most_moved: float) -> Any:
    """Shorten a value to the fewest digits that leave about as many rows up to it."""
    [value] = values[[position]].tolist()
    if isinstance(value, str):  # a day
        return value
    for digits in range(1, 16):
        cut = float(f"{value:.{digits}g}")
        last = int(values.searchsorted(cut, "right")) - 1
        if (
            0 <= last < len(values) - 1
            and abs(rows_up_to[last] - rows_up_to[position]) <= most_moved
        ):
            return cut
    return value


def best_runs(outcome: Outcome, parts: Sequence[Statistics], count: int) -> list[range]:
    """Divide the parts into `count` runs of neighbours that have the least impurity in all.

    Each run has rows with an outcome, so there are fewer runs if too few parts have any.
    """
    starts = [j for j, part in enumerate(parts) if part.rows][1:]
    if count > len(starts):
        return [range(start, end) for start, end in pairwise([0, *starts, len(parts)])]
    spacing = math.ceil(len(starts) / MOST_BOUNDARIES)
    edges = [0, *starts[::spacing], len(parts)]
    sums = [parts[0] - parts[0], *accumulate(parts)]

    @cache
    def impurity(start: int, end: int) -> float:
        return outcome.impurity(sums[edges[end]] - sums[edges[start]])

    @cache
    def best(end: int, runs: int) -> tuple[float, tuple[int, ...]]:
        """Return the least impurity of so many runs up to an edge, and the edges that give it."""
        if runs == 1:
            return impurity(0, end), (0, edges[end])
        earlier = ((start, *best(start, runs - 1)) for start in range(runs - 1, end))
        return min(
            (cost + impurity(start, end), (*chosen, edges[end])) for start, cost, chosen in earlier
        )

    _, chosen = best(len(edges) - 1, min(count, len(edges) - 1))
    return [range(start, end) for start, end in pairwise(chosen)]
