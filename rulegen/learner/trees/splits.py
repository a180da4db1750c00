"""The three kinds of split: at a threshold, into two groups, and a branch for each value.

A cell is a histogram bin that holds rows, and a run is the cells of one column at one node. Each
class searches many runs at once, so that NumPy is called per level and not per node.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import Bins, Histograms, ValueCounts, ValueQuery, starts_of
from rulegen.learner.data.nodes import Split
from rulegen.learner.objectives.impurity import entropy, xlogx
from rulegen.learner.trees.cuts import LEFT, RIGHT, SEPARATE, TIE, SplitSearch, best_cuts
from rulegen.learner.trees.monotonic import Limits
from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import just_below, threshold

MANY_VALUES = 1000  # in a node, where sorting them takes long


class Runs(NamedTuple):
    """Some runs of `Histograms`, and how many of their first cells to search."""

    positions: Array
    lengths: Array


class Splits(ABC):
    """The best split of each run among some of the histograms' cells."""

    # What the search finds, each of shape (runs,).
    impurity: Array  # left in the branches; infinite where no split is allowed
    split_entropy: Array  # of the branches' sizes, in bits for all the node's rows
    tried: Array | int = 1  # how many splits the best was chosen from

    def __init__(
        self,
        histograms: Histograms,
        runs: Runs,
        totals: Array,  # (sums, nodes)
        bins: Sequence[Bins],
        search: SplitSearch,
    ) -> None:
        self.nodes, self.bins, self.search = histograms.nodes, bins, search
        self.rows, self.size = search.objective.rows, search.objective.size
        self.lengths, ends = runs.lengths, np.cumsum(runs.lengths)  # (runs,)
        self.starts = ends - self.lengths  # (runs,), among the cells that are taken here
        self.node = histograms.node.take(runs.positions)  # (runs,)
        self.column = histograms.column.take(runs.positions)  # (runs,)
        self.totals = totals.take(self.node, axis=1)  # (sums, runs)
        cells = np.repeat(histograms.starts.take(runs.positions) - self.starts, self.lengths)
        cells += np.arange(len(cells))
        self.bin = histograms.bin.take(cells)  # (cells,)
        self.sums = histograms.sums.take(cells, axis=1)  # (sums, cells)
        self.limits = None
        if search.constraints.directions:
            names = [bins[column].column.name for column in self.column]
            self.limits = Limits.of([self.nodes[j] for j in self.node], names, search.constraints)
        self._search()

    @cached_property
    def run(self) -> Array:
        """The run of each cell."""
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    @abstractmethod
    def _search(self) -> None: ...

    @abstractmethod
    def split(self, run: int) -> "Split | BinnedCut": ...

    def _cells(self, run: int) -> slice:
        start = self.starts.item(run)
        return slice(start, start + self.lengths.item(run))

    def _by_groups(self, run: int, groups: list[list[int]]) -> Split:
        """Make a split with one branch for each group of a run's cells."""
        bins, cells = self.bins[self.column[run]], self._cells(run)
        members, sums, missing_bin = self.bin[cells].tolist(), self.sums[:, cells], len(bins)
        split = []
        for group in groups:
            values = [bins.low.item(members[cell]) for cell in group if members[cell] < missing_bin]
            test = Condition.among(bins.column.name, values, missing=len(values) < len(group))
            split.append((test, sums.take(group, axis=1).sum(axis=1)))
        return split


class ThresholdSplits(Splits):
    """Splits of numbers, dates and ordered values. Missing rows have no cell here."""

    def _search(self) -> None:
        search = self.search
        self.missing = self.totals - np.add.reduceat(self.sums, self.starts, axis=1)
        self.min_rows = np.full(len(self.starts), search.min_rows)
        if search.min_rows_at_cut:
            self.min_rows = np.maximum(self.min_rows, search.min_rows_at_cut(self.totals))
        allowed = self._wide_gaps() if search.min_gap else None
        self.cuts = cuts = best_cuts(
            search, self.sums, self.starts, self.missing, self.min_rows, allowed, self.limits
        )
        self.impurity, self.tried = cuts.impurity, np.maximum(cuts.tried, 1)
        missing = self.size(self.missing)
        left = self.size(cuts.left) + np.where(cuts.missing_side == LEFT, missing, 0)
        apart = np.where(cuts.missing_side == SEPARATE, missing, 0)
        right = self.size(self.totals) - left - apart
        self.split_entropy = entropy(np.array([left, apart, right]))

    def _wide_gaps(self) -> Array:
        """Mark the cells that end a run or lie over `min_gap` below the next, as dates all do."""
        per_column = [
            bins.low if bins.column.kind == "numeric" else np.arange(len(bins))
            for bins in self.bins
        ]
        offsets = np.cumsum([0, *map(len, per_column)])
        numbers = np.concatenate(per_column)[offsets[self.column[self.run]] + self.bin]
        wide = numbers[:-1] + self.search.min_gap < numbers[1:]
        return np.append(wide | (np.diff(self.run) > 0), True)

    def split(self, run: int) -> "Split | BinnedCut":
        bins, last = self.bins[self.column[run]], self.cuts.last[run]
        name = bins.column.name
        left, missing = self.cuts.left[:, run].copy(), self.missing[:, run].copy()
        if last + 1 == self._cells(run).stop:
            return [(Condition(name), left), (Condition.among(name, (), missing=True), missing)]
        below, above = self.bin[last : last + 2].tolist()
        if bins.exact:
            sides = _sides(bins.column, bins.low[below], bins.low[above])
            right = self.totals[:, run] - missing - left
            return _with_missing(*sides, left, right, missing, self.cuts.missing_side[run])
        query = ValueQuery(self.nodes[self.node[run]], name, bins.low[below], bins.high[above])
        before = left - self.sums[:, last]
        limits = self.limits.take(np.array([run])) if self.limits else None
        return BinnedCut(
            query, before, missing, self.min_rows[[run]], self.search, bins.column, limits
        )


@dataclass(frozen=True)
class BinnedCut:
    """A cut between two bins, whose exact threshold awaits the values that `query` asks for."""

    query: ValueQuery
    before: Array  # the sums of the lower bins
    missing: Array
    min_rows: Array
    search: SplitSearch
    column: Column
    limits: Limits | None

    def refined(self, counts: ValueCounts) -> Split:
        """Choose the best gap among the two bins' values, and return the finished split."""
        present = self.query.node.sums - self.missing
        after = present - self.before - counts.sums.sum(axis=1)
        sums = np.column_stack([self.before, counts.sums, after])
        # Cell i is value i - 1, as the lower bins come first.
        between_values = np.zeros(sums.shape[1], dtype=bool)
        between_values[1:-2] = True
        one_run = np.zeros(1, dtype=np.intp)
        missing, search = self.missing[:, None], self.search
        cuts = best_cuts(search, sums, one_run, missing, self.min_rows, between_values, self.limits)
        left, last, side = cuts.left[:, 0], cuts.last[0], cuts.missing_side[0]
        sides = _sides(self.column, counts.values[last - 1], counts.values[last])
        return _with_missing(*sides, left, present - left, self.missing, side)


def _sides(column: Column, low: Any, high: Any) -> tuple[Condition, Condition]:
    """Return the conditions for the lower and upper side of a cut between two values."""
    name, order = column.name, column.order
    if order:
        middle = (order.index(low) + order.index(high) + 1) // 2
        return Condition.among(name, order[:middle]), Condition.among(name, order[middle:])
    cut = threshold(low, high)
    if column.formula and column.formula.key == "hour":  # "up to 5" would be taken for 5:00
        cut = just_below(float(math.floor(cut) + 1))
    return Condition(name, up_to=cut), Condition(name, above=cut)


def _with_missing(
    below: Condition, above: Condition, left: Array, right: Array, missing: Array, side: int
) -> Split:
    """Make a split at a threshold, with the missing rows on the given side."""
    if not missing.any():
        return [(below, left), (above, right)]
    if side == LEFT:
        return [(replace(below, missing=True), left + missing), (above, right)]
    if side == RIGHT:
        return [(below, left), (replace(above, missing=True), right + missing)]
    is_missing = Condition.among(below.column, (), missing=True)
    return [(below, left), (above, right), (is_missing, missing)]


class GroupSplits(Splits):
    """Two-way splits of categories: sort them by outcome, and cut that order like a number."""

    def _search(self) -> None:
        search, (sums, run, pool) = self.search, self._pooled()
        no_missing = np.zeros_like(self.totals)
        min_rows = np.full(len(self.starts), search.min_rows)
        self.impurity = np.full(len(self.starts), np.inf)
        starts, on_left = starts_of(run), np.zeros(len(run), dtype=bool)
        for key in search.objective.sort_keys(sums, self.totals[:, run]):
            order = _order_within_runs(key, run)
            cuts = best_cuts(
                search, sums.take(order, axis=1), starts, no_missing, min_rows, None, self.limits
            )
            better = cuts.impurity < self.impurity - TIE * self.size(self.totals)
            self.impurity[better] = cuts.impurity[better]
            before_cut = np.arange(len(run)) <= cuts.last[run]
            on_left[order[better[run]]] = before_cut[better[run]]
        self.on_left = on_left[pool]  # (cells,)
        left = np.add.reduceat(self.size(self.sums) * self.on_left, self.starts)
        self.split_entropy = entropy(np.array([left, self.size(self.totals) - left]))
        self.tried = self.lengths - 1

    def _pooled(self) -> tuple[Array, Array, Array]:
        """Merge the cells of long runs that have equal sums, as they belong on the same side.

        Returns the sums and the run of each pool, and the pool of each cell.
        """
        position = np.arange(len(self.run))
        if self.lengths.max() <= MANY_VALUES:
            return self.sums, self.run, position
        # The salt keeps runs apart in the hash, and gives each cell of a short run its own pool.
        salt = np.where(np.repeat(self.lengths > MANY_VALUES, self.lengths), ~self.run, position)
        factors = np.random.default_rng(0).integers(2**63, size=len(self.sums))
        hashed = sum((row * factor for row, factor in zip(self.sums, factors)), salt)
        pool = pa.array(hashed).dictionary_encode().indices.to_numpy().astype(np.intp)
        member = np.zeros(pool.max() + 1, dtype=np.intp)
        member[pool] = position
        return self.sums[:, member] * np.bincount(pool), self.run[member], pool

    def split(self, run: int) -> Split:
        on_left = self.on_left[self._cells(run)].tolist()
        groups: list[list[int]] = [[], []]
        for cell, side in enumerate(on_left):
            groups[side != on_left[0]].append(cell)
        return self._by_groups(run, groups)


def _order_within_runs(key: Array, run: Array) -> Array:
    """Return the order that sorts each run by the key, and keeps ties as they are.

    Complex numbers sort by their real part first. Unlike `lexsort`, this makes use of the runs
    being in order already.
    """
    return np.argsort(run + 1j * key, kind="stable")


class ValueSplits(Splits):
    """Multiway splits. Rare values and missing rows may join the branch that they fit best."""

    def _search(self) -> None:
        rows = self.search.objective.support(self.sums)
        large = np.add.reduceat(rows >= self.search.min_rows, self.starts, dtype=np.intp)
        impurity = np.add.reduceat(self.search.impurity(self.sums), self.starts)
        self.impurity = np.where(large > 1, impurity, np.inf)
        within = np.add.reduceat(xlogx(self.size(self.sums)), self.starts)
        self.split_entropy = xlogx(self.size(self.totals)) - within

    def split(self, run: int) -> Split:
        search, cells = self.search, self._cells(run)
        sums, impurity = self.sums[:, cells], search.impurity
        rare = search.objective.support(sums) < search.min_branch_rows
        groups = {cell: [cell] for cell in np.flatnonzero(~rare).tolist()}

        def best_host(guest: int) -> tuple[int, float]:
            """Return the branch whose impurity rises least if `guest` joins, and the rise."""
            hosts = [host for host in groups if host != guest]
            before, added = sums[:, hosts], sums[:, [guest]]
            rise = impurity(before + added) - impurity(before) - impurity(added)
            return hosts[int(rise.round(9).argmin())], rise.min()

        for cell in np.flatnonzero(rare).tolist():
            groups[best_host(cell)[0]].append(cell)
        last = len(rare) - 1
        last_is_missing = self.bin[cells][last] == len(self.bins[self.column[run]])
        if last_is_missing and last in groups and len(groups) > 2:
            host, rise = best_host(last)
            if rise <= (search.missing_branch_penalty or 0) + 1e-9:
                groups[host] += groups.pop(last)
        return self._by_groups(run, list(groups.values()))
