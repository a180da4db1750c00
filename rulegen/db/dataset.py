"""A table inside a database, as a `Dataset` to learn from."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rulegen.db.columns import OrderedColumn, StoredColumn, rule_number
from rulegen.db.connection import by_column
from rulegen.db.histograms import DatabaseHistograms
from rulegen.db.quantiles import of_derived
from rulegen.db.response import StoredResponse
from rulegen.db.table import COLUMNS_PER_QUERY, DatabaseTable
from rulegen.errors import note
from rulegen.formats import frames
from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column, Seen
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.table.features import Feature, NamedColumns, Table, feature_of, of_numbers
from rulegen.table.partition import keys_of_columns
from rulegen.table.response import Response
from rulegen.table.sums import Amounts

SAMPLE = 50_000
MOST_GROUPS = 200_000  # that are fetched to measure a design effect
MODULUS = 1_000_003  # a prime, for turning a hash into a fraction


def _feature(column: Column, stored: StoredColumn, cells: list[Any]) -> Feature:
    """Encode the cells that were fetched from a column."""
    if isinstance(stored, OrderedColumn) and column.kind == "numeric":
        return of_numbers(column, np.array(cells, dtype=float))
    return feature_of(column, list(map(stored.read, cells)))


@dataclass(frozen=True)
class DatabaseDataset:
    response: StoredResponse
    whole: Array  # the learner's sums over all rows, as they were when the table was surveyed
    columns: Mapping[str, StoredColumn]
    # The rest is needed only for learning, not for counting rows.
    bins: Mapping[str, Bins] = field(default_factory=dict)
    profiles: Sequence[Profile] = ()
    named: NamedColumns = field(default_factory=NamedColumns)
    constraints: Constraints = field(default_factory=Constraints)
    binned: bool = True
    # Filled when it is first needed, and shared by the copies of a dataset.
    seen_unlabelled: dict[str, Seen] = field(default_factory=dict)

    @property
    def table(self) -> DatabaseTable:
        return self.response.table

    @property
    def outcome(self) -> Outcome:
        return self.response.outcome

    @property
    def has_unlabelled(self) -> bool:
        return self.response.volume > self.response.rows

    def with_columns(self, columns: Sequence[Column]) -> "DatabaseDataset":
        profiles, bins = (
            {profile.column.name: profile for profile in self.profiles},
            dict(self.bins),
        )
        for column in columns:
            if column.name in profiles:
                profiles[column.name] = replace(profiles[column.name], column=column)
        sources = {name: (profile.column, name) for name, profile in profiles.items()}
        new = {c: self.table.derived(c, sources) for c in columns if c.name not in profiles}
        for name, description in of_derived(self.table, new, self.binned).items():
            bins[name], profiles[name] = description
        stored = {**self.columns, **{column.name: sql for column, sql in new.items()}}
        return replace(self, columns=stored, bins=bins, profiles=list(profiles.values()))

    def only(self, names: Sequence[str]) -> "DatabaseDataset":
        profiles = [profile for profile in self.profiles if profile.column.name in names]
        return replace(self, profiles=profiles, constraints=self.constraints.within(names))

    def narrowed(self, when: When) -> "DatabaseDataset":
        return self

    def group_sums(self, name: str) -> Array:
        """Fetch each group's sums. Of very many groups, a sample is enough. Blanks are in none."""
        table, cell = copy(self.table), self.table.key_cell(name)
        table.keep(f"{cell} IS NOT NULL")
        [groups] = table.row(f"COUNT(DISTINCT {cell})")
        if groups > MOST_GROUPS:
            table.keep(f"{self._fraction(cell)} < {MOST_GROUPS / groups:e}")
        return self.response.sums_by(cell, table)

    def grouped_by(self, name: str, outcome: Outcome) -> "DatabaseDataset":
        response = replace(self.response, outcome=outcome)
        return replace(self, response=response, named=self.named._replace(group=name))

    def _fraction(self, cells: str) -> str:
        """Return SQL that hashes these cells to a number from 0 to below 1."""
        return f"{self.table.db.engine.row_hash.format(cells=cells, modulus=MODULUS)} / {MODULUS}.0"

    def seen(self, name: str) -> Seen:
        [profile] = (profile for profile in self.profiles if profile.column.name == name)
        values = self.bins[name].low.tolist() if profile.column.kind == "nominal" else ()
        has_blanks = profile.present < self.response.rows
        if self.response.unlabelled and name in self.columns:
            if name not in self.seen_unlabelled:
                self.seen_unlabelled.update(self._survey_unlabelled(self.response.unlabelled.table))
            further = self.seen_unlabelled[name]
            values, has_blanks = {*values, *further.values}, has_blanks or further.blanks
        return Seen(tuple(sorted(values)), has_blanks)

    def _survey_unlabelled(self, table: DatabaseTable) -> Iterator[tuple[str, Seen]]:
        """Yield what the rows without an outcome have in each column that is not yet surveyed."""
        kinds = {profile.column.name: profile.column.kind for profile in self.profiles}
        names = [n for n in kinds if n in self.columns and n not in self.seen_unlabelled]
        for start in range(0, len(names), COLUMNS_PER_QUERY):
            batch = names[start : start + COLUMNS_PER_QUERY]
            present = (self.columns[name].predicate(Condition(name)) for name in batch)
            blanks = table.row(", ".join(f"MAX(CASE WHEN {p} THEN 0 ELSE 1 END)" for p in present))
            for name, has_blanks in zip(batch, blanks):
                stored, values = self.columns[name], set()
                if kinds[name] == "nominal":
                    query = f"SELECT DISTINCT {stored.value} FROM {table.rows}"
                    with self.table.unchanged():
                        values = {stored.read(cell) for (cell,) in table.db.rows(query)} - {None}
                yield name, Seen(tuple(values), bool(has_blanks))

    def value_range(self, name: str) -> tuple[Any, Any] | None:
        dates = self.columns[name]
        first, last = self.response.all_rows.row(f"MIN({dates.value}), MAX({dates.value})")
        return None if first is None else (dates.read(first), dates.read(last))

    def source(self, binned: bool) -> DatabaseHistograms:
        """Return the histogram source. The survey has already settled whether to bin."""
        bins = [self.bins[profile.column.name] for profile in self.profiles]
        return DatabaseHistograms(self.columns, self.response, bins, self.whole, self.constraints)

    def sample(self) -> Table:
        if (rows := self.response.rows) > SAMPLE:
            note(
                f"Choosing on a sample of about {SAMPLE:,} rows. The rules' figures count all"
                f" {rows:,} rows."
            )
        share = min(1.0, SAMPLE / rows)
        table = self._sampled(f"{share:e}")
        return table.with_outcome(self.outcome.sampled(share))

    def unlabelled_sample(self) -> Table | None:
        if not ((unlabelled := self.response.unlabelled) and unlabelled.rows):
            return None
        return replace(self, response=unlabelled)._sampled(f"{min(1, SAMPLE / unlabelled.rows):e}")

    def class_sample(self, shares: Sequence[float]) -> Table:
        arms = (f"WHEN {self._is_class(j)} THEN {share:e}" for j, share in enumerate(shares))
        table = self._sampled(f"CASE {' '.join(arms)} END")
        return table.take(table.shuffled_rows())

    def _is_class(self, label: int) -> str:
        assert self.response.labels
        return self.response.labels.predicate(Condition.among("", [label]))

    def value_sums(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        if name not in self.columns or not self.response.rows:
            return []
        factors = [self.columns[name].value, *(sql.text for sql in self.response.amounts if sql)]
        rows = self.table.db.rows(
            f"SELECT r, SUM(v) FROM (SELECT {rule_number(rule_set, self.columns)} AS r,"
            f" {' * '.join(factors)} AS v FROM {self.table.rows} WHERE {self._is_class(label)})"
            " AS cases GROUP BY r"
        )
        sums = {rule: float(amount or 0) for rule, amount in rows}
        return [sums.get(j, 0.0) for j in range(len(rule_set.all_rules))]

    def _sampled(self, share: str) -> Table:
        """Fetch about this share of the rows. `share` is SQL, so it can differ by class.

        Rows are drawn by a hash of their cells, so the sample does not depend on their order.
        """
        profiles = [profile for profile in self.profiles if profile.column.name in self.columns]
        columns = [self.columns[profile.column.name] for profile in profiles]
        response, db = self.response, self.table.db
        uncounted = response.amounts._replace(count=None)  # a count is drawn as that many rows
        amounts = {key: sql.text for key, sql in uncounted._asdict().items() if sql}
        label = response.labels.value if response.labels else "0"
        key_cells = {name: self.table.key_cell(name) for name in self.named.keys.values()}
        values = [*(column.value for column in columns), label, *amounts.values()]
        values += key_cells.values()
        names = ", ".join(f"v{j}" for j in range(len(values)))
        cells = ", ".join(f"{value} AS v{j}" for j, value in enumerate(values))
        source = (
            f"(SELECT *, {self._fraction(names)} AS u FROM (SELECT {cells},"
            f" {self.table.row_count} AS c, {share} AS s FROM {self.table.rows}) AS cells)"
            " AS hashed"
        )
        # Equal rows have an equal hash, so the hash alone rules out most rows, which is cheaper.
        copies = "FLOOR(SUM(c) * MAX(s) + u)"
        rows = db.stream(
            f"SELECT {names}, {copies} FROM {source}"
            f" WHERE u IN (SELECT u FROM {source} GROUP BY u HAVING {copies} > 0)"
            f" GROUP BY u, {names} HAVING {copies} > 0"
        )
        drawn = [row for row in rows for _ in range(int(row[-1]))]
        fetched = iter(by_column(drawn, len(values)))
        with self.table.unchanged():
            features = [
                _feature(profile.column, column, next(fetched))
                for profile, column in zip(profiles, columns)
            ]
            labels = np.array(list(map(response.label, next(fetched))), dtype=np.intp)
        arrays = {key: np.array(cells, dtype=float) for key, cells in zip(amounts, fetched)}
        sampled = Response(response.outcome, labels, Amounts(**arrays))
        keys = self._keys({name: list(cells) for name, cells in zip(key_cells, fetched)})
        return Table(features, sampled, self.named, self.constraints, keys)

    def _keys(self, cells: Mapping[str, list[Any]]) -> dict[str, Array]:
        """Read the sampled cells of the group and time columns, as a file's are read."""
        if not cells:
            return {}
        time_is_cast = self.named.time and self.table.kind(self.named.time) == "date"
        typed = self.table.typed and not time_is_cast  # dates were fetched as text
        raw = replace(frames.of_columns(self.table.name, cells), typed=typed)
        known = (bins.column for bins in self.bins.values())
        return keys_of_columns(raw, self.named.keys, known, ReadOptions())

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        statistics, slots = self.response.tally(rule_set, self.columns), self.response.slots
        whole = total(statistics)
        counts = list(whole.sums[:slots]) if self.response.labels else [whole.rows]
        if self.response.rows and counts != self.whole[:slots].tolist():
            raise self.table.changed()
        return statistics

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        before, after = rule_number(old, self.columns), rule_number(new, self.columns)
        by_pair = self.response.tally_by(f"({before}) * {len(new.all_rules)} + ({after})")
        return {divmod(key, len(new.all_rules)): statistics for key, statistics in by_pair.items()}

    def confirm(self, rule_set: RuleSet) -> None:
        """Count the rules once more, to catch a change in rows that no late level read."""
        recounted = zip(rule_set.rules, self.tally(rule_set))
        if any(rule_set.statistics(rule) != statistics for rule, statistics in recounted):
            raise self.table.changed()
