"""The pandas target, in which each value is a Series and each test gives a mask.

Cells are read by the functions of the Python target, once for each distinct cell.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.emit import literals
from rulegen.emit.code import PYTHON, PYTHON_READERS, Writer, module, reading, with_black
from rulegen.model.columns.column import Column, show
from rulegen.model.columns.operators import Operator, View
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Infix, ValueSet
from rulegen.model.program import lower
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

DTYPES = {
    "nominal": "category",
    "boolean": "category",
    "numeric": "float64",
    "date": "datetime64[s]",
}
# `&`, `|` and `~` bind more tightly than a comparison, so the writer marks comparisons with this.
COMPARISON = "comparison"


def _spelling(operator: Operator) -> str:
    """Spell an operator on Series. One on a single date or text is mapped over the cells."""
    if operator.pandas or operator.takes[0] in ("number", "clock"):
        return operator.pandas or operator.python
    pattern, newline, function = operator.python.partition("\n")
    cell = PYTHON.text.format("cell") if operator.takes[0] == "text" else "cell"
    dtype = "bool" if operator.negated else "category" if operator.names else "float64"
    mapped = f'_map({{0}}, lambda cell: {pattern.replace("{0}", cell)}, "{dtype}")'
    return mapped + newline + function


PANDAS = replace(PYTHON, reserved=PYTHON.reserved | {"frame", "answers"}, spelling=_spelling)


def _bracketed(part: Infix) -> str:
    return f"({part.text})" if part.connective else part.text


class SeriesWriter(Writer):
    @property
    def columns_to_read(self) -> list[Column]:
        """The inputs that need a variable. One that only gives its hour is read in place."""
        names = {name for name, view in self.rule_set.reads if view != "clock"}
        names.update(column.name for column in self.program.tested)
        return [column for column in self.program.inputs if column.name in names]

    def read(self, column: Column) -> str:
        return self._reader_call("_read", column, literals.python(DTYPES[column.kind]))

    def _reader_call(self, function: str, column: Column, *more: str) -> str:
        spelling = reading(column, self.rule_set.tests.get(column.name, ()))
        arguments = ["frame", literals.python(column.name), PYTHON_READERS[column.kind], *more]
        arguments += [f"{key}={literals.python(value)}" for key, value in spelling.items()]
        if column.spelling.zone:
            arguments.append(f"zone={literals.python(column.spelling.zone)}")
        return f"{function}({', '.join(arguments)})"

    def operand(self, operand: Any, view: View) -> str:
        if view == "clock":
            return self._reader_call("_read_hours", self.rule_set.column[operand])
        return self.variable[operand] if view == "text" else super().operand(operand, view)

    def needs_guard(self, column: Column) -> bool:
        return False  # NaN and NaT both fail every comparison

    def is_missing(self, column: Column, negated: bool) -> Infix:
        return Infix(f"{self.variable[column.name]}.{'notna' if negated else 'isna'}()")

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Infix]:
        name = self.variable[column.name]
        literal = show if column.kind == "numeric" else literals.python
        sides = (("==" if test.sign == "=" else test.sign, literal(test.bound)) for test in bounds)
        return [Infix(f"{name} {sign} {bound}", COMPARISON) for sign, bound in sides]

    def among(self, column: Column, test: ValueSet) -> Infix:
        name, values = self.variable[column.name], test.present
        parts = []
        if len(values) == 1 and isinstance(values[0], str):
            sign = "!=" if test.negated else "=="
            parts.append(Infix(f"{name} {sign} {literals.python(values[0])}", COMPARISON))
        elif values:
            listed = f"{name}.isin([{', '.join(map(literals.python, values))}])"
            parts.append(Infix(f"~{listed}" if test.negated else listed))
        if None in test.values:
            parts.append(self.is_missing(column, test.negated))
        return self.all_of(parts) if test.negated else self.any_of(parts)

    def all_of(self, parts: Sequence[Infix]) -> Infix:
        if len(parts) < 2:
            return super().all_of(parts)
        texts = (part.text if part.connective == "and" else _bracketed(part) for part in parts)
        return Infix(" & ".join(texts), "and")

    def any_of(self, parts: Sequence[Infix]) -> Infix:
        if len(parts) < 2:
            return super().any_of(parts)
        return Infix(" | ".join(map(_bracketed, parts)), "or")


def pandas(rule_set: RuleSet, options: EmitOptions, formatted: bool = True) -> str:
    writer = SeriesWriter(rule_set, lower(rule_set, options.layout), PANDAS)
    uses_nan = (
        any(column.kind == "numeric" for column in rule_set.inputs)
        or any(view == "clock" for _, view in rule_set.reads)
        or any("nan" in function for function in writer.functions)
    )
    source = module("pandas.py.j2", writer, uses_nan=uses_nan)
    return with_black(source) if formatted else source
