"""A dataset in memory that remembers its answers, for rules that are changed step by step.

It gives exactly the results of `MemoryDataset`. One thread may use it at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from rulegen.cores import across_cores
from rulegen.formats.raw import Array
from rulegen.learner.data.cached_histograms import CachedHistograms, NodeCache
from rulegen.learner.data.cached_tallies import CachedTallies
from rulegen.learner.data.dataset import MemoryDataset, Profile, profile
from rulegen.learner.data.recent import Recent
from rulegen.model.columns.column import Column
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.constraints import Constraints
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import row_numbers
from rulegen.table.features import Feature, NamedColumns, Table
from rulegen.table.response import Response


class CachedRows:
    """One set of rows, and all that has been worked out about it."""

    def __init__(
        self, response: Response, keys: Mapping[str, Array], read: Callable[[str], Feature]
    ) -> None:
        """`read` gives a column by its name, and must always give the same for one name."""
        self.response, self._keys, self._read = response, keys, read
        self.features: dict[str, Feature] = {}
        self.tallies = CachedTallies(self.features, response)
        self.nodes = NodeCache(self.features, len(response))
        self.profiles: dict[str, Profile] = {}
        self.value_sums = Recent[list[float]](10_000, len)
        self._remainders = Recent["CachedRows"](1)
        self._datasets = Recent["CachedDataset"](8)

    def table(self, columns: Sequence[Column], constraints: Constraints) -> Table:
        new = [column.name for column in columns if column.name not in self.features]
        self.features.update(zip(new, across_cores(self._read, new, len(self.response))))
        features = [replace(self.features[column.name], column=column) for column in columns]
        return Table(features, self.response, NamedColumns(), constraints, self._keys)

    def _subset(self, rows: Array) -> "CachedRows":
        keys, features = {name: key[rows] for name, key in self._keys.items()}, self.features
        return CachedRows(self.response.take(rows), keys, lambda name: features[name].take(rows))

    @cached_property
    def _labelled(self) -> "CachedRows":
        return self._subset(self.response.labelled_rows)

    def dataset(self, columns: Sequence[Column], constraints: Constraints) -> "CachedDataset":
        """Return a dataset of these columns, which is the same object if it is asked for again."""
        key = tuple(columns), repr(constraints)
        return self._datasets.get(key, partial(self._new_dataset, columns, constraints))

    def _new_dataset(self, columns: Sequence[Column], constraints: Constraints) -> "CachedDataset":
        table = self.table(columns, constraints)
        if self.response.unlabelled is None:
            return CachedDataset(table, self, self)
        labelled = replace(self._labelled.table(columns, constraints), with_unlabelled=table)
        return CachedDataset(labelled, self._labelled, self)

    def outside(self, regions: Sequence[Region]) -> "CachedRows":
        """Return the rows that lie in none of these regions."""
        bitsets = self.tallies.bitsets
        free = bitsets.outside(regions)
        if np.array_equal(free, bitsets.all_rows):
            return self
        return self._remainders.get(tuple(regions), lambda: self._subset(row_numbers(free)))


@dataclass(frozen=True)
class CachedDataset(MemoryDataset):
    labelled: CachedRows
    all_rows: CachedRows

    @cached_property
    def profiles(self) -> Sequence[Profile]:
        known, counts = self.labelled.profiles, self.table.response.amounts.count
        for name in self.table.feature.keys() - known.keys():
            known[name] = profile(self.table.feature[name], counts)
        return [replace(known[f.column.name], column=f.column) for f in self.table.features]

    def with_columns(self, columns: Sequence[Column]) -> MemoryDataset:
        wider = super().with_columns(columns)
        # A newly derived column is not in the cache, and may be another value under a known name.
        is_known = all(column.name in self.table.feature for column in columns)
        return replace(self, table=wider.table) if is_known else wider

    def only(self, names: Sequence[str]) -> MemoryDataset:
        return replace(self, table=super().only(names).table)

    def outside(self, regions: Sequence[Region]) -> "CachedDataset | None":
        rest = self.all_rows.outside(regions)
        if not rest.response.has_outcomes:
            return None
        if rest is self.all_rows:
            return self
        return rest.dataset([f.column for f in self.table.features], self.constraints)

    def source(self, binned: bool) -> CachedHistograms:
        return CachedHistograms(self.table, binned, self.labelled.nodes)

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        return self.all_rows.tallies.tally(rule_set)

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        return self.all_rows.tallies.flows(old, new)

    def audit(self, rule_set: RuleSet) -> list[RuleAudit]:
        return self.all_rows.tallies.audit(rule_set)

    def value_sums(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        if name not in self.table.feature:
            return []
        key = name, label, tuple(rule.when for rule in rule_set.all_rules)
        add_up = partial(super().value_sums, rule_set, name, label)
        return list(self.labelled.value_sums.get(key, add_up))
