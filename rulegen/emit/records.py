"""Rules over a typed record: each value is worked out once, and then compared.

A number or a date is a double, and text is empty where it is missing. Java, Go, C# and a
spreadsheet differ only in how they spell that.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import TEXT_VIEWS, Operator, View
from rulegen.model.language.words import expression
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Code, Printer, listed_values
from rulegen.model.program import lower
from rulegen.model.ruleset import RuleSet

PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `str.strip` takes off
FieldType = Literal["numeric", "boolean", "nominal", "date", "timestamp", "time"]


def field_type(column: Column, rule_set: RuleSet) -> FieldType:
    """Return the column's kind, or a type with a time of day if the rules need its hour."""
    if (column.name, "clock") not in rule_set.reads:
        return column.kind
    is_text = any((column.name, view) in rule_set.reads for view in TEXT_VIEWS)
    if column.kind == "nominal" and (is_text or column.name in rule_set.tests):
        raise RulegenError(
            f"A typed field cannot hold {quoted(column.name)} both as text and as a time of day."
            f" Learn with {option_name('ignore')} on one of the two, or use Python, JavaScript"
            " or SQL."
        )
    return "timestamp" if column.kind == "date" else "time"


def typed_cell(column: Column, rule_set: RuleSet, cell: Any) -> Any:
    """Convert a cell for its field. A timestamp becomes its ISO day and hour, a time its hour."""
    kind, value = field_type(column, rule_set), column.read(cell)
    if kind == "time":
        return column.hour(cell)
    return (value, column.hour(cell)) if kind == "timestamp" and value else value


def unifies_line_breaks(column: Column, tests: Sequence[Condition]) -> bool:
    """Return whether a cell's CR and CRLF must become LF before these tests can match it."""
    if column.kind != "nominal" or column.spelling.keeps_returns:
        return False
    return any("\n" in value for test in tests for value in listed_values(test.predicate))


class RecordWriter(Printer[Code]):
    """Bind every value of the program to a name, and spell every test on those names."""

    def __init__(self, rule_set: RuleSet) -> None:
        self.rule_set, self.program = rule_set, lower(rule_set).pruned()
        self.types = {column.name: field_type(column, rule_set) for column in self.program.inputs}
        self._names: dict[object, str] = {}  # of the values that are bound so far
        for column in self.program.tested:
            self.variable(column)
        tests = dict.fromkeys(test for step in self.program.steps for test in step.when)
        self.code = {t: self.spell(t.predicate, rule_set.column[t.column]) for t in tests}

    def _bind(self, key: object, title: str, kind: str, code: Callable[[], str]) -> str:
        if key not in self._names:
            self._names[key] = self.define(title, kind, code())
        return self._names[key]

    def variable(self, column: Column) -> str:
        """Return the name that holds a column's value, and bind it on first use."""
        if column.formula:
            return self._derived(column.formula, column.name)
        kind = "numeric" if column.kind == "date" else column.kind
        return self._bind(column.name, column.name, kind, lambda: self.read(column))

    def _derived(self, formula: Formula, title: str = "") -> str:
        operator = formula.operator

        def code() -> str:
            operands = list(map(self._operand, formula.operands, operator.takes))
            return operands[0] if operator.takes == ("clock",) else self.apply(operator, operands)

        kind = "test" if operator.negated else Column.derived("", formula).kind
        return self._bind(formula, title or expression(formula), kind, code)

    def _operand(self, operand: Formula | str | float, view: View) -> str:
        if isinstance(operand, Formula):
            # Constants are worked out here, as a compiler may keep more digits than a double has.
            return self._derived(operand) if operand.sources else self.number(operand.constant)
        if not isinstance(operand, str):
            return self.number(operand)
        if view == "piece":
            return self.text(operand)
        column = self.rule_set.column[operand]
        if view == "clock":
            return self.hour(column)
        name = self.variable(column)
        if view != "text":
            return name
        return self._bind((name, view), f"lower {operand}", "nominal", lambda: self.lowercase(name))

    def bound(self, test: Comparison) -> str:
        return self.day(test.bound) if isinstance(test.bound, str) else self.number(test.bound)

    @abstractmethod
    def define(self, title: str, kind: str, code: str) -> str:
        """Store a value and return its name. Its kind is a column's, or "test" for a text test."""

    @abstractmethod
    def read(self, column: Column) -> str: ...

    @abstractmethod
    def hour(self, column: Column) -> str: ...

    @abstractmethod
    def lowercase(self, name: str) -> str: ...

    @abstractmethod
    def apply(self, operator: Operator, operands: Sequence[str]) -> str: ...

    @abstractmethod
    def text(self, value: str) -> str: ...

    @abstractmethod
    def number(self, value: float | None) -> str: ...

    @abstractmethod
    def day(self, value: str) -> str: ...
