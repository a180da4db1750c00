"""A table inside a database, as something to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import Table, Targets, feature_of
from rulegen.db.columns import StoredColumn
from rulegen.db.histograms import DatabaseHistograms
from rulegen.db.table import DatabaseTable
from rulegen.db.targets import StoredTargets, tally
from rulegen.errors import note
from rulegen.learner.dataset import Profile
from rulegen.learner.histograms import Bins
from rulegen.model.outcomes import Evidence, total
from rulegen.model.ruleset import RuleSet

SAMPLE = 50_000
MODULUS = 1_000_003  # a prime, for turning a hash into a fraction


@dataclass(frozen=True)
class DatabaseDataset:
    table: DatabaseTable
    columns: Mapping[str, StoredColumn]
    bins: Mapping[str, Bins]
    profiles: Sequence[Profile]
    targets: StoredTargets
    whole: Array
    named: frozenset[str]

    def only(self, names: Sequence[str]) -> "DatabaseDataset":
        return replace(self, profiles=[p for p in self.profiles if p.column.name in names])

    def source(self, binned: bool) -> DatabaseHistograms:
        """`binned` was settled when the columns were surveyed."""
        bins = [self.bins[profile.column.name] for profile in self.profiles]
        return DatabaseHistograms(self.table, self.columns, self.targets, bins, self.whole)

    @property
    def _evidence(self) -> Evidence:
        return self.targets.outcome.evidence(self.whole.tolist())

    def sample(self) -> Table:
        """Equal rows are drawn together, by a hash of their cells, so order has no say."""
        columns = [self.columns[profile.column.name] for profile in self.profiles]
        rows, db = self._evidence.rows, self.table.db
        if rows > SAMPLE:
            note(f"Choosing on a sample of about {SAMPLE:,} rows. The figures count all {rows:,}.")
        names = "".join(f"v{j}, " for j in range(len(columns))) + "y"
        cells = "".join(f"{column.value} AS v{j}, " for j, column in enumerate(columns))
        fraction = f"{db.engine.row_hash.format(cells=names, modulus=MODULUS)} / {MODULUS}.0"
        drawn = (
            f"SELECT {names}, FLOOR(COUNT(*) * {min(1.0, SAMPLE / rows):e} + {fraction}) AS copies"
            f" FROM (SELECT {cells}{self.targets.cells} FROM {self.table.rows}) AS cells"
            f" GROUP BY {names}"
        )
        found = [
            row
            for *row, copies in db.stream(f"SELECT * FROM ({drawn}) AS drawn WHERE copies > 0")
            for _ in range(int(copies))
        ]
        with self.table.unchanged():
            features = [
                feature_of(profile.column, [column.read(row[j]) for row in found])
                for j, (profile, column) in enumerate(zip(self.profiles, columns))
            ]
            labels = np.array([self.targets.label(row[-1]) for row in found], dtype=np.intp)
        return Table(features, Targets(self.targets.outcome, labels))

    def tally(self, rule_set: RuleSet) -> list[Evidence]:
        evidence = tally(self.table, rule_set, self.columns, self.targets)
        if total(evidence) != self._evidence:
            raise self.table.changed()
        return evidence

    def confirm(self, rule_set: RuleSet) -> None:
        """Count the rules once more, which shows a change in rows that no late level read."""
        if any(rule.evidence != now for rule, now in zip(rule_set.rules, self.tally(rule_set))):
            raise self.table.changed()
