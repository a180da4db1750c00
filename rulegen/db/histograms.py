"""Histograms by GROUP BY: one query a level, and one to refine its cuts.

In the queries, `node` is a row's node, `y` its class, `v0`... its values and `k0`... their bins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import LARGEST
from rulegen.db.columns import StoredColumn
from rulegen.db.table import COLUMNS_A_QUERY, DatabaseTable
from rulegen.db.targets import StoredTargets
from rulegen.learner.histograms import MOST_BINS, Bins, Histograms, ValueCounts, ValueQuery, batches
from rulegen.learner.nodes import GrowingNode
from rulegen.learner.objectives import objective_for
from rulegen.model.constraints import Constraints

HALVINGS = MOST_BINS.bit_length()


class DatabaseHistograms:
    def __init__(
        self,
        table: DatabaseTable,
        columns: Mapping[str, StoredColumn],
        targets: StoredTargets,
        bins: Sequence[Bins],
        whole: Array,
        constraints: Constraints,
    ) -> None:
        self.table, self.columns, self.targets, self.bins = table, columns, targets, bins
        self.constraints = constraints
        self.engine, (self.totals, steps) = table.db.engine, targets.fixed_point
        self.objective = objective_for(targets.outcome, whole, steps)
        self._bin_of = [{v: j for j, v in enumerate([*each.low.tolist(), None])} for each in bins]

    def histograms(self, nodes: Sequence[GrowingNode]) -> Iterator[Histograms]:
        columns = range(len(self.bins))
        with self.table.unchanged():
            groups = [
                group
                for first in columns[::COLUMNS_A_QUERY]
                for group in self._groups(nodes, columns[first : first + COLUMNS_A_QUERY])
            ]
            cells, sums = self._sums_by_key(groups)
        node, column, own_bin = np.array(cells, dtype=np.intp).reshape(-1, 3).T

        seen = np.zeros((len(nodes), len(columns), len(sums)), dtype=np.int64)
        np.add.at(seen, (node, column), sums.T)
        if (seen != np.array([n.sums for n in nodes])[:, None, :]).any():
            raise self.table.changed()

        start = 0
        for batch in batches(nodes, self.bins, self.objective):
            own = slice(*node.searchsorted([start, start + len(batch)]))
            yield Histograms(batch, node[own] - start, column[own], own_bin[own], sums[:, own])
            start += len(batch)

    def _sums_by_key(self, groups: list[Any], order: Any = None) -> tuple[list[Any], Array]:
        """The keys in order, and their sums. Several cells of the table may read as one key."""
        keys = sorted({key for key, *_ in groups}, key=order)
        place = {key: j for j, key in enumerate(keys)}
        placed = ((place[key], label, totals) for key, label, totals in groups)
        sums = self.targets.add_up(placed, len(keys), self.totals.width)
        return keys, sums.reshape(len(self.objective.whole), len(keys))

    def _groups(self, nodes: Sequence[GrowingNode], columns: range) -> Iterator[Any]:
        """Each group of rows, keyed by node, column and bin."""
        bins, each = [self.bins[j] for j in columns], range(len(columns))
        rows = self._rows(
            list(zip(nodes, map(str, range(len(nodes))))), [b.column.name for b in bins]
        )
        for step in range(1 if all(b.exact for b in bins) else HALVINGS):
            keys = ", ".join(f"v{j}, {self._halved(bins[j], j, step)} AS k{j}" for j in each)
            # Without the fence PostgreSQL merges the steps, doubling the work with each.
            query = f"SELECT node, {self.totals.names}, {keys} FROM {rows}{self.engine.fence}"
            rows = f"({query}) AS step{step}"
        which = " ".join(f"WHEN GROUPING(k{j}) = 0 THEN {j}" for j in each)
        keys, sets = (", ".join(map(form.format, each)) for form in ("k{}", "(node, y, k{})"))
        query = (
            f"SELECT node, y, CASE {which} END, {keys}, {self.totals.aggregates} FROM {rows}"
            f" GROUP BY GROUPING SETS ({sets})"
        )
        for node, label, j, *found in self.table.db.stream(query):
            yield (node, columns[j], self._bin(columns[j], found[j])), label, found[len(each) :]

    def _halved(self, bins: Bins, j: int, step: int) -> str:
        """One step of a binary search for a value's bin, several times faster than nested CASEs.

        After step s, `k` says in which of 2^(s+1) equal runs of bins the value lies, from 1.
        """
        if bins.exact:
            return f"v{j}"
        half = 2 ** (HALVINGS - step - 1)  # bins in half a run
        middles = bins.high.take(range(half - 1, 2**HALVINGS - 1, 2 * half), mode="clip")
        run = f"k{j}" if step else "1"
        middle = self.engine.element.format(
            items=", ".join(map(self._literal, middles.tolist())),
            type="date" if bins.column.kind == "date" else self.engine.dialect.double,
            at=run,
        )
        return f"2 * {run} - CAST(v{j} <= {middle} AS INTEGER)"

    def _bin(self, column: int, key: Any) -> int:
        bins = self.bins[column]
        if bins.exact or key is None:
            return self._bin_of[column][self.columns[bins.column.name].read(key)]
        return min(int(key), len(bins)) - 1

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        rows = self._rows([(node, str(j)) for j, node in enumerate(nodes)], [])
        found = self.table.db.stream(
            f"SELECT node, y, {self.totals.aggregates} FROM {rows} GROUP BY node, y"
        )
        with self.table.unchanged():
            sums = self.targets.add_up(
                ((j, y, rest) for j, y, *rest in found), len(nodes), self.totals.width
            )
        return list(sums.reshape(-1, len(nodes)).T)

    def value_counts(self, queries: Sequence[ValueQuery]) -> list[ValueCounts]:
        if not queries:
            return []
        numbers = defaultdict(list)  # of the queries about each column
        for j, query in enumerate(queries):
            numbers[query.column].append(str(j))
        names = list(numbers)
        rows = self._rows([(q.node, self._within(q, j)) for j, q in enumerate(queries)], names)
        asked = ", ".join(
            f"CASE WHEN node IN ({', '.join(own)}) THEN v{j} END AS k{j}"
            for j, own in enumerate(numbers.values())
        )
        keys = ", ".join(f"k{j}" for j in range(len(names)))
        groups: list[list[Any]] = [[] for _ in queries]
        with self.table.unchanged():
            for j, label, *cells in self.table.db.stream(
                f"SELECT node, y, {keys}, {self.totals.aggregates} FROM (SELECT node,"
                f" {self.totals.names}, {asked} FROM {rows}) AS keyed GROUP BY node, y, {keys}"
            ):
                name = queries[j].column
                value = self.columns[name].read(cells[names.index(name)])
                groups[j].append((value, label, cells[len(names) :]))
            found = [ValueCounts(*self._sums_by_key(g, lambda v: (v is None, v))) for g in groups]
        for query, own in zip(queries, found):
            too_few = len(own.values) < (1 if query.low is None else 2)
            counted = slice(self.targets.slots)
            if too_few or (own.sums[counted].sum(axis=1) > query.node.sums[counted]).any():
                raise self.table.changed()
        return found

    def _within(self, query: ValueQuery, number: int) -> str:
        """An expression that gives `number` for the rows in the query's window."""
        if query.low is None:
            return str(number)
        value = self.columns[query.column].value
        # Infinity is read as the largest double, so a window that ends there has no end.
        tests = [
            f"{value} {sign} {self._literal(end)}"
            for sign, end in ((">=", query.low), ("<=", query.high))
            if end not in (LARGEST, -LARGEST)
        ]
        return f"CASE WHEN {' AND '.join(tests) or f'{value} IS NOT NULL'} THEN {number} END"

    def _literal(self, value: Any) -> str:
        dialect = self.engine.dialect
        if isinstance(value, str):
            return dialect.day_literal.format(value)
        return dialect.literal(float(value))

    def _rows(self, marks: Sequence[tuple[GrowingNode, str]], names: Sequence[str]) -> str:
        """Each row once for each of these nodes that holds it, with that node's mark as `node`."""
        # Nodes that share no row can share a CASE.
        disjoint: dict[object, dict[GrowingNode, str]] = defaultdict(dict)
        repeats: Counter[GrowingNode] = Counter()
        for node, mark in marks:
            disjoint[node.depth, node.detour, repeats[node]][node] = mark
            repeats[node] += 1
        cases = [self._case(level) for level in disjoint.values()]
        mark = cases[0] if len(cases) == 1 else self.engine.unnest.format(",\n".join(cases))
        values = "".join(f", {self.columns[name].value} AS v{j}" for j, name in enumerate(names))
        placed = f"SELECT {mark} AS node, {self.totals.cells}{values} FROM {self.table.rows}"
        return f"({placed}) AS placed WHERE node IS NOT NULL"

    def _case(self, level: dict[GrowingNode, str]) -> str:
        """Fold the nodes' marks into their parents', up to the root."""
        while next(iter(level)).parent:
            arms: dict[GrowingNode, str] = defaultdict(str)
            for node, mark in level.items():
                assert node.parent and node.test
                test = self.columns[node.column].predicate(node.test)
                arms[node.parent] += f" WHEN {test} THEN {mark}"
            level = {parent: f"CASE{text} END" for parent, text in arms.items()}
        [case] = level.values()
        return case
