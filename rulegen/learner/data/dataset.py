"""A table to learn from, wherever it is, and the one that is in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective
from rulegen.model.columns.column import Column, Seen
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.regions import When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import fired, passing
from rulegen.table.amounts import numbers_of
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, Named, Table
from rulegen.table.moments import holds_times


@dataclass(frozen=True)
class Profile:
    column: Column
    distinct: int  # values
    present: int  # rows with a value
    span: float | None  # from the lowest value to the highest, where all are whole numbers
    has_clock: bool = False  # timestamps, or times of day


class Dataset(Protocol):
    @property
    def profiles(self) -> Sequence[Profile]: ...

    @property
    def named(self) -> Named: ...

    @property
    def constraints(self) -> Constraints: ...

    @property
    def outcome(self) -> Outcome: ...

    def only(self, names: Sequence[str]) -> "Dataset": ...

    def with_columns(self, columns: Sequence[Column]) -> "Dataset":
        """Each is a new derived value, or gives one of its columns another use."""

    def narrowed(self, when: When) -> "Dataset":
        """The rows that pass, and others too where it saves no time to leave them out."""

    def seen(self, name: str) -> Seen: ...

    def source(self, binned: bool) -> HistogramSource: ...

    def sample(self) -> Table:
        """Rows, for the learners that need them. A database gives a bounded number."""

    def class_sample(self, shares: Sequence[float]) -> Table:
        """About this share of each class's rows."""

    def worth(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        """For each rule and fallback: that column, summed over its rows of one class.

        None at all without the column. A blank is 0.
        """

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        """The rows that each rule and fallback answers."""

    def confirm(self, rule_set: RuleSet) -> None:
        """That the rows are still those that the rules were learned from."""

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        """The rows that each pair of rules shares, by their positions, where there are any."""


@dataclass(frozen=True)
class MemoryDataset:
    table: Table

    @cached_property
    def profiles(self) -> Sequence[Profile]:
        return [profile(own, self.table.response.amounts.count) for own in self.table.features]

    @property
    def named(self) -> Named:
        return self.table.named

    @property
    def constraints(self) -> Constraints:
        return self.table.constraints

    @property
    def outcome(self) -> Outcome:
        return self.table.response.outcome

    def with_columns(self, columns: Sequence[Column]) -> "MemoryDataset":
        features = dict(self.table.feature)
        derive = Deriver(features)
        for column in columns:
            own = features.get(column.name)
            features[column.name] = replace(own, column=column) if own else derive(column)
        return MemoryDataset(replace(self.table, features=list(features.values())))

    def only(self, names: Sequence[str]) -> "MemoryDataset":
        features, constraints = [self.table.feature[n] for n in names], self.table.constraints
        return MemoryDataset(
            replace(self.table, features=features, constraints=constraints.within(names))
        )

    def narrowed(self, when: When) -> "MemoryDataset":
        rows = passing(self.table.feature, when, np.arange(len(self.table)))
        return MemoryDataset(self.table.take(rows)) if 0 < 2 * len(rows) < len(self.table) else self

    def seen(self, name: str) -> Seen:
        feature = self.table.feature[name]
        values = tuple(feature.values.tolist()) if feature.column.kind == "nominal" else ()
        return Seen(values, bool((feature.codes == len(feature.values)).any()))

    def source(self, binned: bool) -> HistogramSource:
        return MemoryHistograms(self.table, binned)

    def sample(self) -> Table:
        return self.table.repeated()

    def class_sample(self, shares: Sequence[float]) -> Table:
        table = self.table.repeated()
        order = table.shuffled_rows()
        labels = table.response.labels.take(order)
        sizes = np.ceil(self.table.response.sums()[: len(shares)] * np.array(shares))
        kept = [np.flatnonzero(labels == j)[: int(size)] for j, size in enumerate(sizes)]
        return table.take(order.take(np.sort(np.concatenate(kept))))

    def worth(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        if name not in self.table.feature:
            return []
        rows = np.flatnonzero(self.table.response.labels == label)
        features = {own: self.table.feature[own].take(rows) for own in (name, *rule_set.tests)}
        amounts, rules = (
            np.nan_to_num(numbers_of(features[name])),
            fired(rule_set, features, len(rows)),
        )
        for factor in self.table.response.amounts:
            amounts = amounts if factor is None else amounts * factor[rows]
        return [math.fsum(amounts[rules == j]) for j in range(len(rule_set.all_rules))]

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        rules = fired(rule_set, self.table.feature, len(self.table))
        return self.table.response.tally(rules, len(rule_set.all_rules))

    def confirm(self, rule_set: RuleSet) -> None:
        pass

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        before, after = (fired(own, self.table.feature, len(self.table)) for own in (old, new))
        keys = before * len(new.all_rules) + after
        pairs = np.unique(keys)
        evidence = self.table.response.tally(pairs.searchsorted(keys), len(pairs))
        return {divmod(key, len(new.all_rules)): own for key, own in zip(pairs.tolist(), evidence)}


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


def inputs_of(dataset: Dataset) -> Dataset:
    """The columns that rules are learned on."""
    names = [own.column.name for own in dataset.profiles if own.column.use == "input"]
    return dataset if len(names) == len(dataset.profiles) else dataset.only(names)


def by_value(dataset: Dataset, names: Sequence[str]) -> tuple[list[ValueCounts], Objective]:
    """The sums of each value of these columns."""
    source = dataset.only(names).source(binned=False)
    root = GrowingNode(None, None, source.objective.whole)
    return source.value_counts([ValueQuery(root, name) for name in names]), source.objective
