"""The best split that each column offers each node of a level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.counter import Answer, Ask, Domain, Tally
from rulegen.learner.criteria import Impurity, entropy, xlogx
from rulegen.learner.cuts import APART, LEFT, RIGHT, TIE, Cuts, best_cuts, starts_of
from rulegen.model.conditions import Condition
from rulegen.model.thresholds import threshold

Split = list[tuple[Condition, Array]]  # each branch's test and class counts
# Values are grouped by sorting them on a class's share, for this many of a node's classes.
SORTINGS = 4


@dataclass(frozen=True)
class Search:
    impurity: Impurity = entropy
    grouped: bool = False  # two groups of values, not a branch each
    apart: float | None = None  # the charge for a branch of missing rows; None for never
    least: int = 1  # rows that two branches need
    floor: int = 1  # rows that every branch needs
    least_at_cut: Callable[[Array], Array] | None = None  # from the node's class counts
    closest: float = 0.0  # numbers no further apart are not cut between


class Offers:
    """`gain`, `spread` (the entropy of the split itself) and `tried` are nodes by columns.

    Gain and spread are totals over the node's rows. Gain is -inf where a column cannot split.
    """

    def __init__(self, tally: Tally, domains: Sequence[Domain], search: Search) -> None:
        self.tally, self.domains, self.search = tally, domains, search
        self.totals = np.array([node.counts for node in tally.nodes]).T
        self.rows = self.totals.sum(axis=0)
        shape = len(tally.nodes), len(domains)
        self.gain, self.spread = np.full(shape, -np.inf), np.zeros(shape)
        self.tried, self.values = np.ones(shape), np.zeros(shape, dtype=np.intp)
        self._run = np.zeros(shape, dtype=np.intp)
        self._pair = tally.node * len(domains) + tally.column
        starts = starts_of(self._pair)
        self._first = np.zeros(shape, dtype=np.intp)
        self._first.flat[self._pair[starts]] = starts
        self.values.flat[self._pair[starts]] = np.diff(starts, append=len(self._pair))
        self._sizes = np.array([len(domain.low) for domain in domains])
        useful = self.values.take(self._pair) > 1
        ordered = np.array([domain.ordered for domain in domains]).take(tally.column)
        if len(cells := np.flatnonzero(useful & ordered)):
            self._offer_cuts(cells)
        if len(cells := np.flatnonzero(useful & ~ordered)):
            (self._offer_groups if search.grouped else self._offer_values)(cells)

    def _runs(self, cells: Array) -> tuple[Array, Array, Array]:
        """The run of each cell; the pair of node and column, and the node, of each run."""
        pair = self._pair.take(cells)
        starts = starts_of(pair)
        self._run.flat[pair[starts]] = np.arange(len(starts))
        return self._run.take(pair), pair[starts], pair[starts] // len(self.domains)

    def _record(self, pairs: Array, nodes: Array, cuts: Cuts, blank: Array) -> None:
        self.gain.flat[pairs] = self.search.impurity(self.totals)[nodes] - cuts.impurity
        missing = blank.sum(axis=0)
        left = cuts.left.sum(axis=0) + missing * (cuts.side == LEFT)
        apart = missing * (cuts.side == APART)
        self.spread.flat[pairs] = entropy(np.array([left, apart, self.rows[nodes] - left - apart]))

    def _offer_cuts(self, cells: Array) -> None:
        tally, search = self.tally, self.search
        cells = cells[tally.bucket[cells] < self._sizes[tally.column[cells]]]
        run, pairs, nodes = self._runs(cells)
        counts = tally.counts.take(cells, axis=1)
        self._blank = self.totals[:, nodes] - np.add.reduceat(counts, starts_of(run), axis=1)
        self._least = np.full(len(nodes), search.least)
        if search.least_at_cut:
            self._least = np.maximum(self._least, search.least_at_cut(self.totals)[nodes])
        allowed = None
        if search.closest:
            lines = [
                d.low if d.column.kind == "numeric" else np.arange(len(d.low)) for d in self.domains
            ]
            offsets = np.cumsum(self._sizes) - self._sizes
            numbers = np.concatenate(lines)[offsets[tally.column[cells]] + tally.bucket[cells]]
            allowed = np.append(
                (numbers[:-1] + search.closest < numbers[1:]) | (np.diff(run) > 0), True
            )
        self._cuts = best_cuts(
            counts, run, self._blank, self._least, search.impurity, search.apart, allowed
        )
        self._cut_after = cells[self._cuts.last]
        self._record(pairs, nodes, self._cuts, self._blank)
        self.tried.flat[pairs] = np.maximum(self._cuts.tried, 1)

    def _offer_groups(self, cells: Array) -> None:
        """Missing is one more value here. With two classes, one sorting finds the best groups."""
        run, pairs, nodes = self._runs(cells)
        counts = self.tally.counts.take(cells, axis=1)
        commonest = np.argsort(-self.totals, axis=0, kind="stable")[:, nodes[run]]
        none, least = (
            np.zeros((len(counts), len(nodes)), int),
            np.full(len(nodes), self.search.least),
        )
        lowest = np.full(len(nodes), np.inf)
        self._on_left = np.zeros(len(self._pair), dtype=bool)
        position, rows = np.arange(len(cells)), counts.sum(axis=0)
        for classes in commonest[: 1 if len(counts) == 2 else SORTINGS]:
            order = np.lexsort((counts[classes, position] / rows, run))
            cuts = best_cuts(counts.take(order, axis=1), run, none, least, self.search.impurity)
            better = cuts.impurity < lowest - TIE * self.rows[nodes]
            lowest[better] = cuts.impurity[better]
            self._on_left[cells[order][better[run]]] = (position <= cuts.last[run])[better[run]]
        starts = starts_of(run)
        left = np.add.reduceat(counts * self._on_left[cells], starts, axis=1)
        self._record(pairs, nodes, Cuts(lowest, starts, none[0], left, starts), none)
        self.tried.flat[pairs] = self.values.flat[pairs] - 1

    def _offer_values(self, cells: Array) -> None:
        run, pairs, nodes = self._runs(cells)
        counts, starts = self.tally.counts.take(cells, axis=1), starts_of(run)
        rows, impurity = counts.sum(axis=0), self.search.impurity
        gain = impurity(self.totals)[nodes] - np.add.reduceat(impurity(counts), starts)
        enough = np.add.reduceat(rows >= self.search.least, starts, dtype=np.intp) > 1
        self.gain.flat[pairs] = np.where(enough, gain, -np.inf)
        self.spread.flat[pairs] = xlogx(self.rows[nodes]) - np.add.reduceat(xlogx(rows), starts)

    def _cells(self, node: int, column: int) -> slice:
        first = self._first[node, column]
        return slice(first, first + self.values[node, column])

    def split(self, node: int, column: int) -> "Split | Rough":
        domain = self.domains[column]
        if domain.ordered:
            return self._cut(node, column)
        cells = self._cells(node, column)
        counts, buckets = self.tally.counts[:, cells], self.tally.bucket[cells]
        missing = bool(buckets[-1] == len(domain.low))
        values = domain.low[buckets[: len(buckets) - missing]].tolist() + [None] * missing
        if self.search.grouped:
            first = self._on_left[cells] == self._on_left[cells.start]
            groups = [np.flatnonzero(side).tolist() for side in (first, ~first)]
        else:
            groups = self._joined(counts, missing)
        return [(_among(domain, [values[j] for j in g]), counts[:, g].sum(axis=1)) for g in groups]

    def _joined(self, counts: Array, missing: bool) -> list[list[int]]:
        """A branch a value, but missing rows and rare values join the branch that suits them."""
        search, rows = self.search, counts.sum(axis=0)
        groups = {j: [j] for j in np.flatnonzero(rows >= search.floor).tolist()}
        last = len(rows) - 1
        for j in np.flatnonzero(rows < search.floor).tolist() + [last] * (
            missing and last in groups
        ):
            hosts = [host for host in groups if host != j]
            theirs, own = counts[:, hosts], counts[:, [j]]
            loss = search.impurity(theirs + own) - search.impurity(theirs) - search.impurity(own)
            if j not in groups or (len(hosts) > 1 and loss.min() <= (search.apart or 0) + 1e-9):
                groups[hosts[int(loss.round(9).argmin())]] += groups.pop(j, [j])
        return list(groups.values())

    def _cut(self, node: int, column: int) -> "Split | Rough":
        domain, run = self.domains[column], self._run[node, column]
        name, cell = domain.column.name, self._cut_after[run]
        left, blank = self._cuts.left[:, run].copy(), self._blank[:, run].copy()
        right = self.totals[:, node] - blank - left
        below, above = self.tally.bucket[cell : cell + 2].tolist()
        if above == len(domain.low):
            return [(Condition(name), left), (Condition.among(name, (), missing=True), blank)]
        if domain.low is domain.high:
            cut = threshold(domain.low[below], domain.low[above])
            return _sides(name, cut, left, right, blank, int(self._cuts.side[run]))
        ask = Ask(self.tally.nodes[node], name, domain.low[below], domain.high[above])
        return Rough(ask, left - self.tally.counts[:, cell], blank, self._least[[run]], self.search)


@dataclass(frozen=True)
class Rough:
    """A cut between two buckets. Their values show which gap is best."""

    ask: Ask
    before: Array  # the rows in lower buckets
    blank: Array
    least: Array
    search: Search

    def refined(self, answer: Answer) -> Split:
        present = self.ask.node.counts - self.blank
        after = present - self.before - answer.counts.sum(axis=1)
        counts = np.column_stack([self.before, answer.counts, after])
        inner = np.zeros(counts.shape[1], dtype=bool)
        inner[1:-2] = True
        run, search = np.zeros(len(inner), dtype=np.intp), self.search
        cuts = best_cuts(
            counts, run, self.blank[:, None], self.least, search.impurity, search.apart, inner
        )
        left, last = cuts.left[:, 0], int(cuts.last[0])
        cut = threshold(answer.values[last - 1], answer.values[last])
        return _sides(self.ask.column, cut, left, present - left, self.blank, int(cuts.side[0]))


def _sides(name: str, cut: Any, left: Array, right: Array, blank: Array, side: int | None) -> Split:
    side = side if blank.any() else None
    parts = [
        (Condition(name, up_to=cut, missing=side == LEFT), left + blank if side == LEFT else left),
        (
            Condition(name, above=cut, missing=side == RIGHT),
            right + blank if side == RIGHT else right,
        ),
    ]
    return [*parts, (Condition.among(name, (), missing=True), blank)] if side == APART else parts


def _among(domain: Domain, values: list[Any]) -> Condition:
    present = [value for value in values if value is not None]
    return Condition.among(domain.column.name, present, len(present) < len(values))
