"""A table inside a database, as something to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.db.columns import StoredColumn, rule_number
from rulegen.db.histograms import DatabaseHistograms
from rulegen.db.quantiles import of_derived
from rulegen.db.response import StoredResponse
from rulegen.db.table import DatabaseTable
from rulegen.errors import note
from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column, Seen
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.ruleset import RuleSet
from rulegen.table.features import Named, Table, feature_of
from rulegen.table.response import Response
from rulegen.table.sums import Amounts

SAMPLE = 50_000
MODULUS = 1_000_003  # a prime, for turning a hash into a fraction


@dataclass(frozen=True)
class DatabaseDataset:
    table: DatabaseTable
    columns: Mapping[str, StoredColumn]
    bins: Mapping[str, Bins]
    profiles: Sequence[Profile]
    response: StoredResponse
    whole: Array
    named: Named
    constraints: Constraints
    binned: bool

    @property
    def outcome(self) -> Outcome:
        return self.response.outcome

    def with_columns(self, columns: Sequence[Column]) -> "DatabaseDataset":
        profiles, bins = {own.column.name: own for own in self.profiles}, dict(self.bins)
        for column in (own for own in columns if own.name in profiles):
            profiles[column.name] = replace(profiles[column.name], column=column)
        sources = {name: (own.column, name) for name, own in profiles.items()}
        new = {c: self.table.derived(c, sources) for c in columns if c.name not in profiles}
        for name, found in of_derived(self.table, new, self.binned).items():
            bins[name], profiles[name] = found
        stored = {**self.columns, **{column.name: own for column, own in new.items()}}
        return replace(self, columns=stored, bins=bins, profiles=list(profiles.values()))

    def only(self, names: Sequence[str]) -> "DatabaseDataset":
        profiles = [own for own in self.profiles if own.column.name in names]
        return replace(self, profiles=profiles, constraints=self.constraints.within(names))

    def narrowed(self, when: When) -> "DatabaseDataset":
        return self

    def seen(self, name: str) -> Seen:
        [profile] = (own for own in self.profiles if own.column.name == name)
        values = self.bins[name].low.tolist() if profile.column.kind == "nominal" else ()
        return Seen(tuple(sorted(values)), profile.present < self.response.rows)

    def source(self, binned: bool) -> DatabaseHistograms:
        """`binned` was settled when the columns were surveyed."""
        bins = [self.bins[profile.column.name] for profile in self.profiles]
        return DatabaseHistograms(
            self.table, self.columns, self.response, bins, self.whole, self.constraints
        )

    def sample(self) -> Table:
        if (rows := self.response.rows) > SAMPLE:
            note(f"Choosing on a sample of about {SAMPLE:,} rows. The figures count all {rows:,}.")
        return self._drawn(f"{min(1.0, SAMPLE / rows):e}")

    def class_sample(self, shares: Sequence[float]) -> Table:
        arms = (f"WHEN {self._is_class(j)} THEN {share:e}" for j, share in enumerate(shares))
        table = self._drawn(f"CASE {' '.join(arms)} END")
        return table.take(table.shuffled_rows())

    def _is_class(self, label: int) -> str:
        assert self.response.labels
        return self.response.labels.predicate(Condition.among("", [label]))

    def worth(self, rule_set: RuleSet, name: str, label: int) -> list[float]:
        if name not in self.columns:
            return []
        factors = [self.columns[name].value, *(own.text for own in self.response.amounts if own)]
        found = self.table.db.rows(
            f"SELECT r, SUM(v) FROM (SELECT {rule_number(rule_set, self.columns)} AS r,"
            f" {' * '.join(factors)} AS v FROM {self.table.rows} WHERE {self._is_class(label)})"
            " AS cases GROUP BY r"
        )
        sums = {rule: float(own or 0) for rule, own in found}
        return [sums.get(j, 0.0) for j in range(len(rule_set.all_rules))]

    def _drawn(self, share: str) -> Table:
        """Equal rows are drawn together, by a hash of their cells, so order has no say."""
        profiles = [own for own in self.profiles if own.column.name in self.columns]
        columns = [self.columns[profile.column.name] for profile in profiles]
        response, db = self.response, self.table.db
        amounts = {k: own for k, own in response.amounts._asdict().items() if own and k != "count"}
        values = [column.value for column in columns]
        values += [
            response.labels.value if response.labels else "0",
            *(a.text for a in amounts.values()),
        ]
        names = ", ".join(f"v{j}" for j in range(len(values)))
        cells = ", ".join(f"{value} AS v{j}" for j, value in enumerate(values))
        fraction = f"{db.engine.row_hash.format(cells=names, modulus=MODULUS)} / {MODULUS}.0"
        drawn = (
            f"SELECT {names}, FLOOR(SUM(c) * MAX(s) + {fraction}) AS copies"
            f" FROM (SELECT {cells}, {self.table.row_count} AS c, {share} AS s"
            f" FROM {self.table.rows}) AS cells GROUP BY {names}"
        )
        found = db.stream(f"SELECT * FROM ({drawn}) AS drawn WHERE copies > 0")
        fetched = zip(*(row for *row, copies in found for _ in range(int(copies))))
        with self.table.unchanged():
            features = [
                feature_of(profile.column, list(map(column.read, next(fetched))))
                for profile, column in zip(profiles, columns)
            ]
            labels = np.array(list(map(response.label, next(fetched))), dtype=np.intp)
        own = Amounts(**{key: np.array(cells, dtype=float) for key, cells in zip(amounts, fetched)})
        return Table(
            features, Response(response.outcome, labels, own), self.named, self.constraints
        )

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        evidence, slots = self.response.tally(rule_set, self.columns), self.response.slots
        whole = total(evidence)
        counts = list(whole.sums[:slots]) if self.response.labels else [whole.rows]
        if counts != self.whole[:slots].tolist():
            raise self.table.changed()
        return evidence

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        before, after = (rule_number(own, self.columns) for own in (old, new))
        found = self.response.tally_by(f"({before}) * {len(new.all_rules)} + ({after})")
        return {divmod(key, len(new.all_rules)): own for key, own in found.items()}

    def confirm(self, rule_set: RuleSet) -> None:
        """Count the rules once more, which shows a change in rows that no late level read."""
        if any(
            rule_set.statistics(rule) != now
            for rule, now in zip(rule_set.rules, self.tally(rule_set))
        ):
            raise self.table.changed()
