"""The best cut in each of many runs of cells at once. A run is one column at one node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import lengths_of
from rulegen.learner.objectives.base import Objective
from rulegen.learner.trees.monotonic import Limits
from rulegen.model.rules.constraints import Constraints

RIGHT, LEFT, SEPARATE = range(3)  # where the missing rows go
# Per row. Far above rounding noise, far below what one row can change.
TIE = 1e-11
BLOCK = 200_000  # sums that are searched at once. Larger arrays wait for fresh memory.
FEW_SUMS = 8  # with no more sums than this, dropping absent classes saves no time


@dataclass(frozen=True)
class SplitSearch:
    """Which splits an algorithm considers."""

    objective: Objective
    impurity: Callable[[Array], Any]
    two_groups: bool = False  # of a nominal column's values, instead of a branch for each
    missing_branch_penalty: float | None = None  # None: missing rows never get their own branch
    min_rows: int = 1  # in at least two branches
    min_branch_rows: int = 1  # in every branch
    min_rows_at_cut: Callable[[Array], Array] | None = None  # from the sums of the nodes
    min_gap: float = 0.0  # numbers no further apart are not cut between
    constraints: Constraints = field(default_factory=Constraints)


class Cuts(NamedTuple):
    """For each run, the cut that leaves least impurity."""

    impurity: Array  # (runs,), infinite where no cut is allowed
    last: Array  # (runs,), the last cell on the left
    missing_side: Array  # (runs,)
    left: Array  # (sums, runs), without the missing rows
    tried: Array  # (runs,), the number of cuts allowed


def best_cuts(
    search: SplitSearch,
    sums: Array,  # (sums, cells)
    starts: Array,  # (runs,), the first cell of each
    missing: Array,  # (sums, runs)
    min_rows: Array,  # (runs,)
    allowed: Array | None = None,  # (cells,), whether a cut may follow the cell
    limits: Limits | None = None,  # (runs,)
) -> Cuts:
    """Find the cut of each run that leaves the least impurity. A tie goes to the earliest."""
    if sums.size > BLOCK and len(starts) > 1:
        halves = []
        for runs in np.array_split(np.arange(len(starts)), 2):
            first, end = np.append(starts, sums.shape[1])[[runs[0], runs[-1] + 1]]
            cuts = best_cuts(
                search,
                sums[:, first:end],
                starts[runs] - first,
                missing[:, runs],
                min_rows[runs],
                None if allowed is None else allowed[first:end],
                limits.take(runs) if limits else None,
            )
            halves.append(cuts._replace(last=cuts.last + first))
        return Cuts(*map(np.hstack, zip(*halves)))
    if search.objective.ignores_absent and len(sums) > FEW_SUMS:
        classes = np.flatnonzero(sums.any(axis=1) | missing.any(axis=1))
        if len(classes) < len(sums):
            cuts = best_cuts(search, sums[classes], starts, missing[classes], min_rows, allowed)
            left = np.zeros_like(missing)
            left[classes] = cuts.left
            return cuts._replace(left=left)
    lengths = lengths_of(starts, sums.shape[1])

    def for_each_cell(of_run: Array) -> Array:
        return of_run.repeat(lengths, axis=-1)

    def impurity(cells: Any, *branches: Array) -> Array:
        smallest = reduce(np.minimum, map(search.objective.support, branches))
        possible = smallest >= needed[cells]
        if limits:
            run = for_each_cell(np.arange(len(starts)))[cells]
            possible &= limits.take(run).allow(*map(search.objective.level, branches))
        return np.where(possible, reduce(np.add, map(search.impurity, branches)), np.inf)

    left, present = _running_sums(sums, starts)
    total = present + missing
    right, needed = for_each_cell(total), for_each_cell(min_rows)
    right -= left
    tie = TIE * search.objective.size(total)

    # Missing rows start on the right, so the cut after the last cell is present against missing.
    costs, side = impurity(slice(None), left, right), np.full(len(needed), RIGHT, dtype=np.int8)
    has_missing = search.objective.rows(missing) > 0
    if len(runs := np.flatnonzero(has_missing)):
        cells, run = np.flatnonzero(for_each_cell(has_missing)), runs.repeat(lengths[runs])
        below, blank = left.take(cells, axis=1), missing.take(run, axis=1)
        above = right.take(cells, axis=1) - blank
        others = {LEFT: impurity(cells, below + blank, above)}
        if (penalty := search.missing_branch_penalty) is not None:
            others[SEPARATE] = impurity(cells, below, above, blank) + penalty
        for where, other in others.items():
            better = other < costs[cells] - tie[run]
            costs[cells[better]], side[cells[better]] = other[better], where
    if allowed is not None:
        costs[~allowed] = np.inf

    lowest = np.minimum.reduceat(costs, starts)
    tied = np.flatnonzero(costs <= for_each_cell(lowest + tie))
    last = tied[tied.searchsorted(starts)]
    tried = np.add.reduceat(np.isfinite(costs), starts, dtype=np.intp)
    return Cuts(lowest, last, side[last], left[:, last], tried)


def _running_sums(sums: Array, starts: Array) -> tuple[Array, Array]:
    """Return the sums up to each cell within its run, and the total of each run."""
    # NumPy lets other threads run during these calls only if the array is flat.
    flat = sums.flatten()
    flat_starts = (starts + np.arange(0, sums.size, sums.shape[1])[:, None]).ravel()
    totals = np.add.reduceat(flat, flat_starts)
    # The running sums restart at each run, as its first cell takes off those of the run before.
    flat[flat_starts[1:]] -= totals[:-1]
    return flat.cumsum().reshape(sums.shape), totals.reshape(len(sums), -1)
