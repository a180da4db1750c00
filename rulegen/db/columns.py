"""A column inside a database: the SQL for its value, and for a test on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulegen.model.predicates.conditions import Condition
from rulegen.model.program import steps
from rulegen.model.ruleset import RuleSet
from rulegen.sql.predicates import Field
from rulegen.table.features import LARGEST


@dataclass(frozen=True)
class EnumeratedColumn:
    """A column whose distinct cells are all known. Tests name the cells that pass."""

    field: Field
    meaning: Mapping[Any, Any]  # each cell's value, or None where it is missing

    @property
    def value(self) -> str:
        return self.field.name

    def read(self, cell: Any) -> Any:
        return None if cell is None else self.meaning[cell]

    def predicate(self, test: Condition) -> str:
        """List the cells that pass or those that fail, whichever are fewer."""
        passing = [cell for cell, value in self.meaning.items() if test.passes(value)]
        failing = [cell for cell, value in self.meaning.items() if not test.passes(value)]
        lists_passing, null_passes = len(passing) <= len(failing), test.passes(None)
        listed = passing if lists_passing else failing
        if not listed and lists_passing != null_passes:
            return "1 = 1" if null_passes else "1 = 0"
        items = [self.field.dialect.literal(cell) for cell in listed]
        return self.field.member(self.value, items, lists_passing, null_passes)


@dataclass(frozen=True)
class OrderedColumn:
    """A column of numbers or days, which the engine compares itself."""

    field: Field  # its name is an expression that is NULL where the value is missing

    @property
    def value(self) -> str:
        return self.field.name

    def read(self, cell: Any) -> Any:
        if cell is None or self.field.column.kind == "date":
            return cell and str(cell)
        return float(min(max(cell, -LARGEST), LARGEST)) + 0.0

    def predicate(self, test: Condition) -> str:
        return self.field.predicate(test)


StoredColumn = EnumeratedColumn | OrderedColumn


def rule_number(rule_set: RuleSet, columns: Mapping[str, StoredColumn]) -> str:
    """Return SQL for the position in `rule_set.all_rules` of the rule that answers a row."""
    position = {rule.id: j for j, rule in enumerate(rule_set.all_rules)}
    parts = ["CASE WHEN 1 = 0 THEN 0"]
    for step in steps(rule_set, "nested"):
        answer = position[step.rule.id] if step.rule else "CASE"
        when = " AND ".join(columns[test.column].predicate(test) for test in step.when)
        parts.append(f"WHEN {when} THEN {answer}" if when else f"ELSE {answer} END")
    return "\n".join(parts)
