"""Count histograms with GROUP BY: one query for each level of the tree, one to refine its cuts.

In the queries, `node` is a row's node, `y` its class, `v0`... its values and `k0`... their bins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.db.bins import literal, search
from rulegen.db.columns import StoredColumn
from rulegen.db.connection import by_column
from rulegen.db.response import StoredResponse
from rulegen.db.table import COLUMNS_PER_QUERY
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import (
    Bins,
    HistogramCells,
    Histograms,
    ValueCounts,
    ValueQuery,
)
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.data.subtraction import KeptHistograms
from rulegen.learner.objectives import objective_for
from rulegen.model.rules.constraints import Constraints
from rulegen.table.features import LARGEST


class DatabaseHistograms:
    def __init__(
        self,
        columns: Mapping[str, StoredColumn],
        response: StoredResponse,
        bins: Sequence[Bins],
        whole: Array,
        constraints: Constraints,
    ) -> None:
        self.columns, self.response, self.bins = columns, response, bins
        self.table, self.engine = response.table, response.table.db.engine
        self.constraints = constraints
        self.totals, steps = response.fixed_point
        self.objective = objective_for(response.outcome, whole, steps)
        self._bin_of = [{v: j for j, v in enumerate([*each.low.tolist(), None])} for each in bins]
        self._kept = KeptHistograms(bins, self.objective, large=0)
        numbers = (j % COLUMNS_PER_QUERY for j in range(len(bins)))  # each column's in its query
        self._searches = [search(b, self.engine, f"v{j}", f"k{j}") for b, j in zip(bins, numbers)]

    def histograms(self, nodes: Sequence[GrowingNode]) -> Iterator[Histograms]:
        """Yield the nodes' histograms, querying only those that subtraction cannot give."""
        kept = self._kept
        to_keep = kept.to_count(nodes)
        to_count = list(dict.fromkeys([*to_keep, *(n for n in nodes if not kept.has(n))]))
        cells = dict(zip(to_count, self._cells(to_count))) if to_count else {}
        for node in to_keep:
            histogram = np.zeros(kept.shape, dtype=np.int64)
            histogram[:, kept.starts[cells[node].column] + cells[node].bin] = cells[node].sums
            kept[node] = histogram

        def count(small: list[GrowingNode]) -> list[HistogramCells]:
            return [cells[n]._replace(node=cells[n].node + j) for j, n in enumerate(small)]

        for batch in kept.in_batches(nodes, count):
            if (batch.sums[: self.response.slots] < 0).any():
                raise self.table.changed()
            yield batch

    def _cells(self, nodes: Sequence[GrowingNode]) -> list[HistogramCells]:
        """Query the filled bins of every column, separately for each node."""
        columns, places = range(len(self.bins)), self._kept.shape[1]
        with self.table.unchanged():
            counted = [
                self._count(nodes, columns[first : first + COLUMNS_PER_QUERY])
                for first in columns[::COLUMNS_PER_QUERY]
            ]
        keys, sums = map(np.hstack, zip(*counted))
        order = keys.argsort(kind="stable")
        (node, place), sums = np.divmod(keys[order], places), sums[:, order]
        column = self._kept.starts.searchsorted(place, "right") - 1

        # Each column's bins must add up to the node's sums, unless the table has changed.
        column_totals = np.zeros((len(nodes), len(columns), len(sums)), dtype=np.int64)
        np.add.at(column_totals, (node, column), sums.T)
        if (column_totals != np.array([n.sums for n in nodes])[:, None, :]).any():
            raise self.table.changed()

        bin_in_column, ends = (
            place - self._kept.starts[column],
            node.searchsorted(range(len(nodes) + 1)),
        )
        parts = (slice(*pair) for pair in pairwise(ends.tolist()))
        return [
            HistogramCells(0 * node[part], column[part], bin_in_column[part], sums[:, part])
            for part in parts
        ]

    def _sums_at(self, places: Any, labels: list[Any], totals: Any, size: int) -> Array:
        """Total fetched groups as the learner's sums, with a column for each of `size` places."""
        sums = self.response.add_up(places, labels, totals, size)
        return sums.reshape(len(self.objective.whole), size)

    def _count(self, nodes: Sequence[GrowingNode], columns: range) -> tuple[Array, Array]:
        """Count several columns of several nodes in one query.

        Return keys and their sums. A key encodes the node and a place among all bins.
        """
        names, each = [self.bins[j].column.name for j in columns], range(len(columns))
        rows = self._rows(list(zip(nodes, map(str, range(len(nodes))))), names)
        searches = [self._searches[j] for j in columns]
        for step in range(max(map(len, searches))):
            steps = (sql[step] if step < len(sql) else f"k{j}" for j, sql in enumerate(searches))
            keys = ", ".join(f"v{j}, {text} AS k{j}" for j, text in enumerate(steps))
            # Without the fence PostgreSQL merges the steps, doubling the work with each.
            fence = self.engine.dialect.fence
            query = f"SELECT node, {self.totals.names}, {keys} FROM {rows} {fence}"
            rows = f"({query}) AS step{step}"
        # In a group only one key is set, so keys of one type can come back in one cell.
        types = [self._key_type(self.bins[j]) for j in columns]
        alike = {kind: [f"k{j}" for j in each if types[j] == kind] for kind in types}
        keys = ", ".join(f"COALESCE({', '.join(group)})" for group in alike.values())
        which = " ".join(f"WHEN GROUPING(k{j}) = 0 THEN {j}" for j in each)
        sets = ", ".join(f"(node, y, k{j})" for j in each)
        query = (
            f"SELECT node, y, CASE {which} END, {keys}, {self.totals.aggregates} FROM {rows}"
            f" GROUP BY GROUPING SETS ({sets})"
        )
        node, labels, column, *cells = by_column(
            self.table.db.rows(query), 3 + len(alike) + self.totals.width
        )
        key_cell = [list(alike).index(kind) for kind in types]
        find_place = cache(lambda j, *row: self._place(columns[j], row[key_cell[j]]))
        places = np.fromiter(map(find_place, column, *cells[: len(alike)]), np.int64, len(node))
        # Different cells may read as the same key.
        filled, position = np.unique(
            np.array(node, dtype=np.int64) * self._kept.shape[1] + places, return_inverse=True
        )
        return filled, self._sums_at(position, labels, cells[len(alike) :], len(filled))

    def _key_type(self, bins: Bins) -> object:
        """Return something that is equal for columns whose keys have the same SQL type."""
        name = bins.column.name
        if not bins.exact:
            return "bin number"
        return bins.column.kind, self.table.types.get(name), type(self.columns[name])

    def _place(self, column: int, key: Any) -> int:
        """Return the position of a column's key among the bins of all columns."""
        bins, start = self.bins[column], int(self._kept.starts[column])
        if bins.exact or key is None:
            return start + self._bin_of[column][self.columns[bins.column.name].read(key)]
        return start + min(int(key), len(bins)) - 1

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        rows = self._rows([(node, str(j)) for j, node in enumerate(nodes)], [])
        groups = self.table.db.rows(
            f"SELECT node, y, {self.totals.aggregates} FROM {rows} GROUP BY node, y"
        )
        places, labels, *totals = by_column(groups, 2 + self.totals.width)
        with self.table.unchanged():
            return list(self._sums_at(places, labels, totals, len(nodes)).T)

    def value_counts(self, queries: Sequence[ValueQuery]) -> list[ValueCounts]:
        """Answer all the queries in one scan: the sums for each value of a column in a node."""
        if not queries:
            return []
        numbers = defaultdict(list)  # for each column, the positions of the queries about it
        for j, query in enumerate(queries):
            numbers[query.column].append(str(j))
        names = list(numbers)
        rows = self._rows([(q.node, self._within(q, j)) for j, q in enumerate(queries)], names)
        key_cells = ", ".join(
            f"CASE WHEN node IN ({', '.join(asking)}) THEN v{j} END AS k{j}"
            for j, asking in enumerate(numbers.values())
        )
        keys = ", ".join(f"k{j}" for j in range(len(names)))
        groups: list[list[Any]] = [[] for _ in queries]
        with self.table.unchanged():
            for j, label, *cells in self.table.db.stream(
                f"SELECT node, y, {keys}, {self.totals.aggregates} FROM (SELECT node,"
                f" {self.totals.names}, {key_cells} FROM {rows}) AS keyed GROUP BY node, y, {keys}"
            ):
                name = queries[j].column
                value = self.columns[name].read(cells[names.index(name)])
                groups[j].append((value, label, *cells[len(names) :]))
            results = list(map(self._by_value, groups))
        for query, result in zip(queries, results):
            too_few = len(result.values) < (1 if query.low is None else 2)
            counted = slice(self.response.slots)
            if too_few or (result.sums[counted].sum(axis=1) > query.node.sums[counted]).any():
                raise self.table.changed()
        return results

    def _by_value(self, groups: list[Any]) -> ValueCounts:
        """Total the groups of one query. Different cells may read as the same value."""
        values, labels, *totals = by_column(groups, 2 + self.totals.width)
        in_order = sorted(set(values), key=lambda value: (value is None, value))
        place = {value: j for j, value in enumerate(in_order)}
        places = [place[value] for value in values]
        return ValueCounts(in_order, self._sums_at(places, labels, totals, len(in_order)))

    def _within(self, query: ValueQuery, number: int) -> str:
        """Return SQL that gives `number` for the rows in the query's range, and else NULL."""
        if query.low is None:
            return str(number)
        value = self.columns[query.column].value
        # Infinity is read as the largest double, so a window that ends there has no end.
        tests = [
            f"{value} {sign} {literal(end, self.engine)}"
            for sign, end in ((">=", query.low), ("<=", query.high))
            if end not in (LARGEST, -LARGEST)
        ]
        return f"CASE WHEN {' AND '.join(tests) or f'{value} IS NOT NULL'} THEN {number} END"

    def _rows(self, marks: Sequence[tuple[GrowingNode, str]], names: Sequence[str]) -> str:
        """Return SQL that repeats each row for each node that holds it, with its mark as `node`."""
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
        """Nest CASEs from these nodes up to the root, to give each row its node's mark."""
        while next(iter(level)).parent:
            arms: dict[GrowingNode, str] = defaultdict(str)
            for node, mark in level.items():
                assert node.parent and node.test
                test = self.columns[node.column].predicate(node.test)
                arms[node.parent] += f" WHEN {test} THEN {mark}"
            level = {parent: f"CASE{text} END" for parent, text in arms.items()}
        [case] = level.values()
        return case
