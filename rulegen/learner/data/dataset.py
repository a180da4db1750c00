"""A table to learn from, wherever it is, and the one that is in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective
from rulegen.model.columns.column import Column, Seen
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.regions import Region, When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import Bitsets, fired, passing, row_numbers
from rulegen.scoring.overlaps import audit_in_memory
from rulegen.table.amounts import numbers_of
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, NamedColumns, Table
from rulegen.table.moments import holds_times
from rulegen.table.partition import group_numbers, with_group_key


@dataclass(frozen=True)
class Profile:
    """A summary of one column, which screening judges it by."""

    column: Column
    distinct: int  # values
    present: int  # rows with a value
    span: float | None  # from the lowest value to the highest, where all are whole numbers
    has_clock: bool = False  # timestamps, or times of day


class Dataset(Protocol):
    """The operations that learning needs of a table, in memory or in a database."""

    @property
    def profiles(self) -> Sequence[Profile]: ...

    @property
    def named(self) -> NamedColumns: ...

    @property
    def constraints(self) -> Constraints: ...

    @property
    def outcome(self) -> Outcome: ...

    @property
    def has_unlabelled(self) -> bool:
        """Whether some rows have no outcome. They are counted, and nothing is learned from them."""

    def only(self, names: Sequence[str]) -> "Dataset": ...

    def with_columns(self, columns: Sequence[Column]) -> "Dataset":
        """Add these derived columns. One with a known name replaces that column's definition."""

    def narrowed(self, when: When) -> "Dataset":
        """Keep the rows that pass, and the others too if dropping them would save no time."""

    def group_sums(self, name: str) -> Array:
        """Return the learner's sums for each group of this column, shape (sums, groups)."""

    def grouped_by(self, name: str, outcome: Outcome) -> "Dataset":
        """Make this column the group of each row, with an outcome that describes the groups."""

    def seen(self, name: str) -> Seen:
        """Return a column's categories and blanks, in rows with or without an outcome."""

    def value_range(self, name: str) -> tuple[Any, Any] | None:
        """Return a column's lowest and highest value, in rows with or without an outcome."""

    def source(self, binned: bool) -> HistogramSource: ...

    def sample(self) -> Table:
        """Return rows for the learners that need them. A database gives a bounded number."""

    def unlabelled_sample(self) -> Table | None:
        """Return rows with no outcome, as `sample` does, or None. Only their weights are known."""

    def class_sample(self, shares: Sequence[float]) -> Table:
        """Sample about the given share of each class's rows."""

    def value_sums(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        """Sum a column over one class's rows, for each rule and fallback.

        A blank counts as 0. The list is empty if the table has no such column, or no outcomes.
        """

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        """Return the statistics of the rows that each rule and fallback answers."""

    def confirm(self, rule_set: RuleSet) -> None:
        """Raise an error if the rows have changed since the rules were learned from them."""

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        """Return the statistics of the rows that each old and new rule share, by their indices."""


@dataclass(frozen=True)
class MemoryDataset:
    table: Table

    @cached_property
    def profiles(self) -> Sequence[Profile]:
        counts = self.table.response.amounts.count
        return [profile(feature, counts) for feature in self.table.features]

    @property
    def named(self) -> NamedColumns:
        return self.table.named

    @property
    def constraints(self) -> Constraints:
        return self.table.constraints

    @property
    def outcome(self) -> Outcome:
        return self.table.response.outcome

    @property
    def has_unlabelled(self) -> bool:
        return self.table.with_unlabelled is not None

    @cached_property
    def rivals(self) -> set[str]:
        """The columns that came close to being chosen. Learning a wide table's tree adds them."""
        return set()

    def with_columns(self, columns: Sequence[Column]) -> "MemoryDataset":
        def widened(table: Table) -> Table:
            features = dict(table.feature)
            derive = Deriver(features)
            for column in columns:
                known = features.get(column.name)
                features[column.name] = replace(known, column=column) if known else derive(column)
            return replace(table, features=list(features.values()))

        return MemoryDataset(self.table.changed(widened))

    def only(self, names: Sequence[str]) -> "MemoryDataset":
        def with_these(table: Table) -> Table:
            features = [table.feature[name] for name in names]
            return replace(table, features=features, constraints=table.constraints.within(names))

        return MemoryDataset(self.table.changed(with_these))

    def narrowed(self, when: When) -> "MemoryDataset":
        rows = passing(self.table.feature, when, np.arange(len(self.table)))
        if not 0 < 2 * len(rows) < len(self.table):
            return self
        table = self.table.take(rows)
        return MemoryDataset(replace(table, with_unlabelled=self.table.with_unlabelled))

    def _groups(self, name: str) -> Array:
        if name == self.named.group:  # the column itself is no feature
            return self.table.keys["group"]
        return group_numbers(self.table.feature[name])

    def group_sums(self, name: str) -> Array:
        response, groups = (
            self.table.response,
            np.unique(self._groups(name), return_inverse=True)[1],
        )
        count = int(groups.max()) + 1
        cells = response.labels.astype(np.intp) * count + groups
        return response.add_up(cells, response.slots * count).reshape(-1, count)

    def grouped_by(self, name: str, outcome: Outcome) -> "MemoryDataset":
        table = replace(
            self.table.with_outcome(outcome),
            named=self.named._replace(group=name),
            keys=with_group_key(self.table.keys, self._groups(name)),
        )
        return MemoryDataset(table)

    def seen(self, name: str) -> Seen:
        feature = self.table.all_rows.feature[name]
        values = tuple(feature.values.tolist()) if feature.column.kind == "nominal" else ()
        return Seen(values, bool((feature.codes == len(feature.values)).any()))

    def value_range(self, name: str) -> tuple[Any, Any] | None:
        dates = self.table.all_rows.feature[name].values
        return (dates[0], dates[-1]) if len(dates) else None

    def source(self, binned: bool) -> HistogramSource:
        return MemoryHistograms(self.table, binned)

    def sample(self) -> Table:
        return self.table.repeated()

    def unlabelled_sample(self) -> Table | None:
        table = self.table.all_rows
        if table.response.unlabelled is None:
            return None
        rows = table.take(np.flatnonzero(table.response.unlabelled))
        return replace(rows, response=rows.response.only_counted()).repeated()

    def class_sample(self, shares: Sequence[float]) -> Table:
        table = self.table.repeated()
        order = table.shuffled_rows()
        labels = table.response.labels.take(order)
        sizes = np.ceil(self.table.response.sums()[: len(shares)] * np.array(shares))
        kept = [np.flatnonzero(labels == j)[: int(size)] for j, size in enumerate(sizes)]
        return table.take(order.take(np.sort(np.concatenate(kept))))

    def value_sums(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        if name not in self.table.feature or not len(self.table):
            return []
        rows = np.flatnonzero(self.table.response.labels == label)
        features = {key: self.table.feature[key].take(rows) for key in (name, *rule_set.tests)}
        amounts = np.nan_to_num(numbers_of(features[name]))
        rules = fired(rule_set, features, len(rows))
        for factor in self.table.response.amounts:
            amounts = amounts if factor is None else amounts * factor[rows]
        return [math.fsum(amounts[rules == j].tolist()) for j in range(len(rule_set.all_rules))]

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        table = self.table.all_rows
        rules = fired(rule_set, table.feature, len(table))
        return table.response.tally(rules, len(rule_set.all_rules))

    def audit(self, rule_set: RuleSet) -> list[RuleAudit]:
        """Return the audit of each rule of a list, without its shares of a value."""
        table = self.table.all_rows

        def statistics(bitset: Array) -> Statistics:
            return table.response.take(row_numbers(bitset)).statistics()

        return audit_in_memory(Bitsets((table.feature, len(table))), rule_set, statistics)

    def outside(self, regions: Sequence[Region]) -> "MemoryDataset | None":
        """Return the rows in none of these regions, or None if none of them has an outcome."""
        table = self.table.all_rows
        rows = row_numbers(Bitsets((table.feature, len(table))).outside(regions))
        if not table.response.take(rows).has_outcomes:
            return None
        return self if len(rows) == len(table) else MemoryDataset(table.take(rows).labelled())

    def confirm(self, rule_set: RuleSet) -> None:
        pass

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        table = self.table.all_rows
        before, after = (fired(rules, table.feature, len(table)) for rules in (old, new))
        keys = before * len(new.all_rules) + after
        pairs = np.unique(keys)
        shared = table.response.tally(pairs.searchsorted(keys), len(pairs))
        return {divmod(key, len(new.all_rules)): rows for key, rows in zip(pairs.tolist(), shared)}


def profile(feature: Feature, counts: Array | None = None) -> Profile:
    values, span = feature.values, None
    numbers = feature.column.kind == "numeric" and len(values)
    # Above 1e15 every double is close to whole, whatever it measures.
    if numbers and np.abs(values).max() < 1e15 and (values == np.floor(values)).all():
        span = float(values[-1] - values[0])
    has_value = feature.codes < len(values)
    present = int(np.count_nonzero(has_value) if counts is None else counts[has_value].sum())
    return Profile(feature.column, len(values), present, span, has_clock(feature))


def has_clock(feature: Feature) -> bool:
    return len(feature.hours.values) > 1 if feature.hours else holds_times(feature)


def columns_of(dataset: Dataset) -> tuple[Column, ...]:
    return tuple(summary.column for summary in dataset.profiles)


def inputs_of(dataset: Dataset) -> Dataset:
    """Narrow a dataset to the columns that rules may test."""
    names = [column.name for column in columns_of(dataset) if column.use == "input"]
    return dataset if len(names) == len(dataset.profiles) else dataset.only(names)


def by_value(dataset: Dataset, names: Sequence[str]) -> tuple[list[ValueCounts], Objective]:
    """Return the sums of each value of these columns, and the objective that reads them."""
    source = dataset.only(names).source(binned=False)
    root = GrowingNode(None, None, source.objective.whole)
    return source.value_counts([ValueQuery(root, name) for name in names]), source.objective
