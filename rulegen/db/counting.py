"""Answer the learner's questions with GROUP BY: one query a level, and one to refine its cuts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import LARGEST
from rulegen.db.stored import COLUMNS_A_QUERY, Listed, Source, Stored
from rulegen.learner.counter import Answer, Ask, Branch, Domain, Tally, runs
from rulegen.learner.cuts import starts_of
from rulegen.model.conditions import Condition
from rulegen.model.thresholds import threshold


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
        self._keys = [self._key(domain) for domain in domains]
        self._bucket = [{v: j for j, v in enumerate([*d.low.tolist(), None])} for d in domains]

    def _key(self, domain: Domain) -> str:
        """What to group a column by: its value {v}, or else its bucket, found by halving."""
        if domain.low is domain.high:
            return "{v}"
        name = domain.column.name
        field = replace(self.columns[name].field, name="{v}")

        def search(first: int, last: int) -> str:
            if first == last:
                return str(first)
            middle = (first + last) // 2
            cut = threshold(domain.high[middle], domain.low[middle + 1])
            test = field.predicate(Condition(name, up_to=cut))
            return (
                f"CASE WHEN {test} THEN {search(first, middle)} ELSE {search(middle + 1, last)} END"
            )

        return (
            f"CASE WHEN {{v}} IS NULL THEN {len(domain.low)} ELSE"
            f" {search(0, len(domain.low) - 1)} END"
        )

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

    def _cells(self, nodes: Sequence[Branch], columns: range) -> Iterator[tuple[int, ...]]:
        domains = [self.domains[j] for j in columns]
        names, each = [domain.column.name for domain in domains], range(len(columns))
        keys = (self._keys[columns[j]].replace("{v}", f"v{j}") for j in each)
        rows = self._rows([(node, str(j)) for j, node in enumerate(nodes)], names)
        query = (
            "SELECT node, y, COUNT(*), CASE"
            f" {' '.join(f'WHEN GROUPING(k{j}) = 0 THEN {j}' for j in each)} END,"
            f" {', '.join(f'k{j}' for j in each)} FROM (SELECT node, y,"
            f" {', '.join(f'{key} AS k{j}' for j, key in enumerate(keys))} FROM {rows}) AS keyed"
            f" GROUP BY GROUPING SETS ({', '.join(f'(node, y, k{j})' for j in each)})"
        )
        try:
            for node, cell, count, j, *cells in self.source.db.stream(query):
                if (label := self.target.read(cell)) is not None:
                    bucket = cells[j]
                    if domains[j].low is domains[j].high:
                        bucket = self._bucket[columns[j]][self.columns[names[j]].read(bucket)]
                    yield node, columns[j], bucket, label, count
        except KeyError:
            raise self.source.changed() from None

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
        try:
            for j, cell, count, *cells in self.source.db.stream(query):
                if (label := self.target.read(cell)) is not None:
                    name = asks[j].column
                    found[j][self.columns[name].read(cells[names.index(name)])][label] += count
        except KeyError:
            raise self.source.changed() from None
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
        dialect = stored.field.dialect
        spell = (
            dialect.day_literal.format
            if isinstance(ask.low, str)
            else lambda x: dialect.literal(float(x))
        )
        # Infinity is read as the largest double, so a window that ends there has no end.
        ends = [(">=", ask.low), ("<=", ask.high)]
        tests = [
            f"{stored.value} {sign} {spell(end)}"
            for sign, end in ends
            if end not in (LARGEST, -LARGEST)
        ]
        return f"CASE WHEN {' AND '.join(tests) or f'{stored.value} IS NOT NULL'} THEN {number} END"
