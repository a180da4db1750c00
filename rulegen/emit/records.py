"""Rules over a typed record: each value is worked out once, and then compared.

A number or a date is a double, and text is empty where it is missing. Java, Go, C# and a
spreadsheet differ only in how they spell that.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import TEXT_VIEWS, View
from rulegen.model.language.words import expression
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

FieldType = Literal["numeric", "boolean", "nominal", "date", "timestamp", "time"]


def field_type(column: Column, rule_set: RuleSet) -> FieldType:
    if (column.name, "clock") not in rule_set.reads:
        return column.kind
    is_text = any((column.name, view) in rule_set.reads for view in TEXT_VIEWS)
    if column.kind == "nominal" and (is_text or column.name in rule_set.tests):
        raise RulegenError(
            f"A typed field cannot hold {quoted(column.name)} both as text and as a time of day."
            " Learn with --ignore on one of the two, or use Python, JavaScript or SQL."
        )
    return "timestamp" if column.kind == "date" else "time"


def typed_cell(column: Column, rule_set: RuleSet, cell: Any) -> Any:
    """A cell for its field. A timestamp is its ISO day and its hour, and a time is its hour."""
    kind, value = field_type(column, rule_set), column.read(cell)
    if kind == "time":
        return column.hour(cell)
    return (value, column.hour(cell)) if kind == "timestamp" and value else value


class RecordWriter(ABC):
    def __init__(self, rule_set: RuleSet) -> None:
        self.rule_set = rule_set
        self.types = {own.name: field_type(own, rule_set) for own in rule_set.inputs}
        self._known: dict[object, str] = {}
        # Each rule with its tests, without the rules that no row can reach.
        self.tests: list[tuple[Rule, list[str]]] = []

    def write(self) -> None:
        for rule in self.rule_set.all_rules:
            columns = [self.rule_set.column[test.column] for test in rule.when]
            pairs = list(zip(rule.when, columns))
            if all(test.possible(column) for test, column in pairs):
                needed = [p for p in pairs if any(side.possible(p[1]) for side in p[0].opposites())]
                self.tests.append((rule, [self._test(*pair) for pair in needed]))
                if not needed:
                    return

    def _once(self, key: object, title: str, kind: str, code: str) -> str:
        if key not in self._known:
            self._known[key] = self.define(title, kind, code)
        return self._known[key]

    def value(self, column: Column) -> str:
        """The name under which the tests find it."""
        if column.formula:
            return self._derived(column.formula, column.name)
        kind = "numeric" if column.kind == "date" else column.kind
        return self._once(column.name, column.name, kind, self.read(column))

    def _derived(self, formula: Formula, title: str = "") -> str:
        operands = [self._operand(*pair) for pair in zip(formula.operands, formula.operator.takes)]
        kind = "test" if formula.operator.negated else Column.derived("", formula).kind
        is_hour = formula.operator.takes == ("clock",)
        code = operands[0] if is_hour else self.apply(formula, operands)
        return self._once(formula, title or expression(formula), kind, code)

    def _operand(self, own: Formula | str | float, view: View) -> str:
        if isinstance(own, Formula) and not own.sources:  # a compiler may keep more digits
            return self.number(own.value(lambda name, view: None))
        if isinstance(own, Formula):
            return self._derived(own)
        if not isinstance(own, str):
            return self.number(own)
        if view == "piece":
            return self.text(own)
        column = self.rule_set.column[own]
        if view == "clock":
            return self.hour(column)
        if view == "text":
            return self._once(
                (own, view), f"lower {own}", "nominal", self.lower(self.value(column))
            )
        return self.value(column)

    def _test(self, test: Condition, column: Column) -> str:
        name = self.value(column)
        if column.kind == "boolean":
            return self.among_truths(
                name, [own for own in column.domain if test.passes(own)], column
            )
        if column.kind == "nominal":
            values = [*column.arranged(test.values), *[""] * (test.missing == test.only)]
            return self.among(name, list(map(self.text, values)), test.only)
        if not test.bounded:
            return self.is_missing(name, test.missing)
        spell = self.day if column.kind == "date" else self.number
        bounds = [(sign, spell(bound)) for sign, bound in comparisons(test.above, test.up_to)]
        return self.within(name, bounds, test.missing)

    @abstractmethod
    def define(self, title: str, kind: str, code: str) -> str:
        """Keep a value, and give its name. Its kind is a column's, or "test"."""

    @abstractmethod
    def read(self, column: Column) -> str: ...

    @abstractmethod
    def hour(self, column: Column) -> str: ...

    @abstractmethod
    def lower(self, name: str) -> str: ...

    @abstractmethod
    def apply(self, formula: Formula, operands: Sequence[str]) -> str: ...

    @abstractmethod
    def text(self, value: str) -> str: ...

    @abstractmethod
    def number(self, value: float | None) -> str: ...

    @abstractmethod
    def day(self, value: str) -> str: ...

    @abstractmethod
    def is_missing(self, name: str, wanted: bool) -> str: ...

    @abstractmethod
    def within(self, name: str, bounds: Sequence[tuple[str, str]], or_missing: bool) -> str: ...

    @abstractmethod
    def among(self, name: str, texts: Sequence[str], wanted: bool) -> str: ...

    @abstractmethod
    def among_truths(self, name: str, passing: Sequence[Any], column: Column) -> str:
        """`passing` has some, but not all, of what the column can hold."""
