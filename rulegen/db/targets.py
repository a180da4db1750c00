"""The target column inside a database, and the sums of the rows that each rule answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.db.columns import EnumeratedColumn, StoredColumn, rule_number
from rulegen.db.table import DatabaseTable
from rulegen.model.outcomes import Evidence, Outcome
from rulegen.model.ruleset import RuleSet


@dataclass(frozen=True)
class StoredTargets:
    """A query selects `cells`, groups by `y`, and hands the groups to `sums`."""

    outcome: Outcome
    labels: EnumeratedColumn | None  # whose values are positions among the classes

    @property
    def slots(self) -> int:
        return len(self.outcome.classes) or 1

    @property
    def cells(self) -> str:
        return f"{self.labels.value if self.labels else 0} AS y"

    def label(self, cell: Any) -> int | None:
        label: int | None = self.labels.read(cell) if self.labels else 0
        return label

    def sums(self, groups: Sequence[Sequence[Any]], size: int) -> Array:
        """(sums, size), from the (place, y, rows) that a query gave."""
        sums = np.zeros((self.slots, size), dtype=np.int64)
        for place, cell, rows in groups:
            if (label := self.label(cell)) is not None:
                sums[label, place] += rows
        return sums


def tally(
    table: DatabaseTable,
    rule_set: RuleSet,
    columns: Mapping[str, StoredColumn],
    targets: StoredTargets,
) -> list[Evidence]:
    fired = f"SELECT {rule_number(rule_set, columns)} AS r, {targets.cells} FROM {table.rows}"
    groups = table.db.rows(f"SELECT r, y, COUNT(*) FROM ({fired}) AS fired GROUP BY r, y")
    with table.unchanged():
        sums = targets.sums(groups, len(rule_set.all_rules))
    return [targets.outcome.evidence(own) for own in sums.T.tolist()]
