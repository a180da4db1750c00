"""Answer the learner's questions with GROUP BY: one query a level, and one to refine its cuts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import LARGEST
from rulegen.db.stored import COLUMNS_A_QUERY, Listed, Source, Stored
from rulegen.learner.counter import BUCKETS, Answer, Ask, Branch, Domain, Tally, runs
from rulegen.learner.cuts import starts_of

HALVINGS = BUCKETS.bit_length()


class DatabaseCounter:
    def __init__(
        self,
        source: Source,
        columns: Mapping[str, Stored],
        target: Listed,
        domains: Sequence[Domain],
        totals: Array,
    ) -> None:
        self.source, self.columns, self.target = source, columns, target
        self.domains, self.totals = domains, totals
        self._bucket = [{v: j for j, v in enumerate([*d.low.tolist(), None])} for d in domains]

    def _which(self, answers: Sequence[tuple[Branch, str]]) -> str:
        """An expression that gives a row once for each of these nodes that it is in."""
        layers: dict[object, dict[Branch, str]] = defaultdict(dict)
        for node, answer in answers:
            turn = 0
            while node in layers[node.depth, node.layer, turn]:
                turn += 1
            layers[node.depth, node.layer, turn][node] = answer
        cases: list[str] = []
        for layer in layers.values():
            while next(iter(layer)).parent:
                arms: dict[Branch, str] = defaultdict(str)
                for node, answer in layer.items():
                    assert node.parent and node.test
                    test = self.columns[node.test.column].predicate(node.test)
                    arms[node.parent] += f" WHEN {test} THEN {answer}"
                layer = {parent: f"CASE{text} END" for parent, text in arms.items()}
            cases += layer.values()
        listed = ",\n".join(cases)
        if len(cases) == 1:
            return listed
        return (
            f"EXPLODE(ARRAY({listed}))"
            if self.source.db.engine == "Spark"
            else f"UNNEST(ARRAY[{listed}])"
        )

    def _rows(self, answers: Sequence[tuple[Branch, str]], names: Sequence[str]) -> str:
        values = "".join(f", {self.columns[name].value} AS v{j}" for j, name in enumerate(names))
        inner = (
            f"SELECT {self._which(answers)} AS node, {self.target.value} AS y{values} FROM"
            f" {self.source.rows}"
        )
        return f"({inner}) AS placed WHERE node IS NOT NULL"

    def count(self, nodes: Sequence[Branch]) -> Iterator[Tally]:
        found: list[tuple[int, ...]] = []
        for first in range(0, len(self.domains), COLUMNS_A_QUERY):
            found += self._cells(
                nodes, range(first, min(first + COLUMNS_A_QUERY, len(self.domains)))
            )
        node, column, bucket, label, rows = np.array(sorted(found), dtype=np.int64).reshape(-1, 5).T
        seen = np.zeros((len(nodes), len(self.domains), len(self.totals)), dtype=np.int64)
        np.add.at(seen, (node, column, label), rows)
        if (seen != np.array([n.counts for n in nodes])[:, None, :]).any():
            raise self.source.changed()
        start = 0
        for run in runs(nodes, self.domains):
            part = slice(*node.searchsorted([start, start + len(run)]))
            key = (node[part] * len(self.domains) + column[part]) * (bucket.max() + 1) + bucket[
                part
            ]
            starts = starts_of(key)
            counts = np.zeros((len(self.totals), len(starts)), dtype=np.int64)
            np.add.at(counts, (label[part], key[starts].searchsorted(key)), rows[part])
            yield Tally(
                run, node[part][starts] - start, column[part][starts], bucket[part][starts], counts
            )
            start += len(run)

    def _literal(self, value: Any) -> str:
        dialect = self.source.db.dialect
        return (
            dialect.day_literal.format(value)
            if isinstance(value, str)
            else dialect.literal(float(value))
        )

    def _halved(self, domain: Domain, j: int, step: int) -> str:
        """One step of the search for a value's bucket. Several times faster than nested CASEs."""
        if domain.low is domain.high:
            return f"v{j}, v{j} AS k{j}"
        gap, db = 2 ** (HALVINGS - step - 1), self.source.db
        tops = domain.high.take(range(gap - 1, 2**HALVINGS - 1, 2 * gap), mode="clip")
        items, at = ", ".join(map(self._literal, tops.tolist())), f"k{j}" if step else "1"
        kind = "date" if domain.column.kind == "date" else db.dialect.double
        top = f"(CAST(ARRAY[{items}] AS {kind}[]))[{at}]"
        if db.engine == "Spark":
            top = f"ELEMENT_AT(ARRAY({items}), {at})"
        return f"v{j}, 2 * {at} - CAST(v{j} <= {top} AS INTEGER) AS k{j}"

    def _cells(self, nodes: Sequence[Branch], columns: range) -> Iterator[tuple[int, ...]]:
        domains = [self.domains[j] for j in columns]
        names, each = [domain.column.name for domain in domains], range(len(columns))
        rows = self._rows([(node, str(j)) for j, node in enumerate(nodes)], names)
        # PostgreSQL would otherwise merge the steps, doubling the work with each.
        fence = " OFFSET 0" * (self.source.db.engine == "PostgreSQL")
        for step in range(1 if all(d.low is d.high for d in domains) else HALVINGS):
            keys = ", ".join(self._halved(domain, j, step) for j, domain in enumerate(domains))
            rows = f"(SELECT node, y, {keys} FROM {rows}{fence}) AS step{step}"
        which = " ".join(f"WHEN GROUPING(k{j}) = 0 THEN {j}" for j in each)
        listed, sets = (", ".join(map(form.format, each)) for form in ("k{}", "(node, y, k{})"))
        query = f"SELECT node, y, COUNT(*), CASE {which} END, {listed} FROM {rows}"
        with self.source.unchanged():
            for node, cell, count, j, *cells in self.source.db.stream(
                f"{query} GROUP BY GROUPING SETS ({sets})"
            ):
                if (label := self.target.read(cell)) is not None:
                    yield node, columns[j], self._bucket_of(columns[j], cells[j]), label, count

    def _bucket_of(self, column: int, key: Any) -> int:
        domain = self.domains[column]
        if domain.low is domain.high or key is None:
            return self._bucket[column][self.columns[domain.column.name].read(key)]
        return min(int(key), len(domain.low)) - 1

    def exact(self, asks: Sequence[Ask]) -> list[Answer]:
        if not asks:
            return []
        names = list(dict.fromkeys(ask.column for ask in asks))
        rows = self._rows([(ask.node, self._within(ask, j)) for j, ask in enumerate(asks)], names)
        numbers = [
            ", ".join(str(j) for j, ask in enumerate(asks) if ask.column == name) for name in names
        ]
        keys = ", ".join(
            f"CASE WHEN node IN ({own}) THEN v{j} END AS k{j}" for j, own in enumerate(numbers)
        )
        listed = ", ".join(f"k{j}" for j in range(len(names)))
        query = (
            f"SELECT node, y, COUNT(*), {listed} FROM (SELECT node, y, {keys} FROM {rows}) AS keyed"
            f" GROUP BY node, y, {listed}"
        )
        found: list[dict[Any, list[int]]] = [
            defaultdict(lambda: [0] * len(self.totals)) for _ in asks
        ]
        with self.source.unchanged():
            for j, cell, count, *cells in self.source.db.stream(query):
                if (label := self.target.read(cell)) is not None:
                    name = asks[j].column
                    found[j][self.columns[name].read(cells[names.index(name)])][label] += count
        answers = []
        for ask, counts in zip(asks, found):
            values = sorted(counts, key=lambda value: (value is None, value))
            answers.append(Answer(values, np.array([counts[value] for value in values]).T))
            if (
                len(values) < 1 + (ask.low is not None)
                or (answers[-1].counts.sum(axis=1) > ask.node.counts).any()
            ):
                raise self.source.changed()
        return answers

    def _within(self, ask: Ask, number: int) -> str:
        if ask.low is None:
            return str(number)
        stored = self.columns[ask.column]
        # Infinity is read as the largest double, so a window that ends there has no end.
        ends = [(">=", ask.low), ("<=", ask.high)]
        tests = [
            f"{stored.value} {sign} {self._literal(end)}"
            for sign, end in ends
            if end not in (LARGEST, -LARGEST)
        ]
        return f"CASE WHEN {' AND '.join(tests) or f'{stored.value} IS NOT NULL'} THEN {number} END"
