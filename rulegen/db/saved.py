"""Run saved rules over a table inside its database."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from rulegen.db.amounts import stored_response, without_outcomes
from rulegen.db.columns import EnumeratedColumn, StoredColumn, rule_number
from rulegen.db.dataset import DatabaseDataset
from rulegen.db.response import StoredResponse
from rulegen.db.table import MOST_CELLS, DatabaseTable
from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array, RawTable, find_column
from rulegen.interface import option_name
from rulegen.learner.counting import also_read
from rulegen.model.columns.column import BOOLEAN_WORDS, Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.scoring.inputs import saved_roles, target_of
from rulegen.table.features import Feature, feature_of


def boolean_respeller(column: Column, rule_set: RuleSet) -> Callable[[Any], Any]:
    """Return a function that turns booleans back into the words that the rules use.

    Some loaders store a column of Yes and No as booleans. For a column with a time zone, the
    function turns timestamps back from the connection's zone instead.
    """
    if column.spelling.zone:
        return lambda cell: _in_zone(cell, column.spelling.zone)
    named = [value for test in rule_set.tests.get(column.name, ()) for value in test.values]
    outcome = rule_set.outcome
    texts = [str(text) for text in (outcome.classes if column.name == outcome.target else named)]
    if column.kind != "nominal" or not all(text.lower() in BOOLEAN_WORDS for text in texts):
        return lambda cell: cell
    spelt = {False: "no", True: "yes"} | {BOOLEAN_WORDS[text.lower()]: text for text in texts}
    return lambda cell: spelt[cell] if isinstance(cell, bool) else cell


def _in_zone(cell: Any, zone: str) -> Any:
    if isinstance(cell, datetime) and cell.tzinfo:
        return pa.scalar(cell, pa.timestamp("us", zone)).as_py()
    return cell


class SavedRules:
    """A database table, with the SQL for each column that saved rules read from it."""

    def __init__(self, table: DatabaseTable, rule_set: RuleSet, target: str | None) -> None:
        self.table, self.rule_set = table, rule_set
        needed = *rule_set.inputs, *also_read(rule_set, list(table.types))
        names = {c: find_column(c.name, list(table.types), table.name) for c in needed}
        read = {c: name for c, name in names.items() if c.is_ordered or c.name in rule_set.tests}
        enumerated = [name for column, name in read.items() if not column.is_ordered]
        self.response = self._response(target)
        self.table = table = self.response.all_rows
        if not self.response.volume:
            raise RulegenError(
                f"{table.name} has no rows to check. Name a table or a query that has rows."
            )
        self._cells = table.distinct(enumerated)
        self.columns = {c.name: self.stored(c, name) for c, name in read.items()}
        sources = {column.name: (column, name) for column, name in names.items()}
        self.columns |= {c.name: table.derived(c, sources) for c in rule_set.used if c.formula}
        # Of text that is only searched, it is enough to know where it is blank.
        for name in sorted({test.column for test in rule_set.novelties} - self.columns.keys()):
            is_filled = Column.derived(name, Formula("is filled in", (name,)))
            field = table.derived(is_filled, sources).field
            self.columns[name] = EnumeratedColumn(field, {0: None, 1: "text"})

    @property
    def dataset(self) -> DatabaseDataset:
        """The table as a dataset that can count rows, but not be learned from."""
        whole = self.response.sums() if self.response.rows else np.zeros(0, dtype=np.int64)
        return DatabaseDataset(self.response, whole, self.columns)

    def _meaning(self, column: Column, name: str, cells: Mapping[Any, int]) -> dict[Any, Any]:
        """Read each distinct cell as the rules' column reads it."""
        if len(cells) > MOST_CELLS:
            raise RulegenError(
                f"{self.table.name}: {quoted(name)} is over the limit of {MOST_CELLS:,} distinct"
                " values. Export the table to a file."
            )
        spell = boolean_respeller(column, self.rule_set)
        try:
            return {cell: column.read(spell(cell)) for cell in cells}
        except RulegenError as error:
            raise RulegenError(
                f"{self.table.name}: {error}. Convert it with {option_name('query')}."
            ) from None

    def stored(self, column: Column, name: str) -> StoredColumn:
        """Return the SQL that reads the table's column `name` as `column`."""
        table = self.table
        if not column.is_ordered:
            return table.enumerated(column, name, self._meaning(column, name, self._cells[name]))
        stored = table.ordered(column, name)
        is_epoch = column.spelling.epoch and table.kind(name) == "numeric"
        if table.kind(name) != column.kind and not is_epoch:
            # SQL turns text that it cannot parse into NULL, so check that such cells are missing.
            query = (
                f"SELECT DISTINCT {table.cell(name)} FROM {table.rows} WHERE {stored.value} IS"
                " NULL LIMIT 1000"
            )
            null_in_sql = self._meaning(column, name, {row[0]: 1 for row in table.db.rows(query)})
            if unparsed := [cell for cell, value in null_in_sql.items() if value is not None]:
                raise RulegenError(
                    f"{table.name}: SQL cannot read {quoted(unparsed[0])} in {quoted(name)}."
                    f" Convert it with {option_name('query')}."
                )
        return stored

    def _response(self, name: str | None) -> StoredResponse:
        """Read the target from the column `name`. Without one, no row has an outcome."""
        table, rule_set, outcome = self.table, self.rule_set, self.rule_set.outcome
        roles = saved_roles(outcome, list(table.types), table.name, bool(name))
        if not name:
            return without_outcomes(table, roles, outcome)

        def read(raw: RawTable) -> Feature:
            if any(isinstance(label, str) for label in outcome.classes):
                spell = boolean_respeller(Column(outcome.target, "nominal"), rule_set)
                raw = table.as_table(name, map(spell, raw.cells[name].to_pylist()))
            return target_of(raw, rule_set, name, ReadOptions())

        def with_new_classes(target: Feature, rows: int) -> Outcome:
            return outcome.including(target.values.tolist(), table.name)

        return stored_response(table, name, roles, read, with_new_classes, outcome)

    def _any_of(self, tests: Sequence[Condition] | None) -> str:
        """Return SQL for passing any of the tests, or, given None, for matching no rule."""
        if tests is None:
            return f"{rule_number(self.rule_set, self.columns)} >= {len(self.rule_set.rules)}"
        return " OR ".join(self.columns[t.column].predicate(t) for t in tests) or "1 = 0"

    def count(self, tests: Sequence[Condition]) -> int:
        """Count the rows that pass any of these tests."""
        return self.table.count(self._any_of(tests))

    def fetch(
        self, tests: Sequence[Condition] | None, most: int
    ) -> tuple[dict[str, Feature], Array]:
        """Fetch at most so many rows that pass `_any_of`, and the count of each."""
        values = ", ".join([*(sql.value for sql in self.columns.values()), self.table.row_count])
        rows = self.table.db.rows(
            f"SELECT {values} FROM {self.table.rows} WHERE {self._any_of(tests)} LIMIT {most}"
        )
        with self.table.unchanged():
            features = {
                name: feature_of(self.rule_set.column[name], [stored.read(row[j]) for row in rows])
                for j, (name, stored) in enumerate(self.columns.items())
            }
        return features, np.array([float(row[-1]) for row in rows])
