"""What an SQL expression stands for: a column, a derived value or a constant, on which rows."""

import math
import operator
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from sqlglot import exp

from rulegen.errors import RulegenError, suggest
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import Column, matching
from rulegen.model.columns.formulas import Formula
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    And,
    IsMissing,
    Membership,
    Predicate,
    all_of,
    any_of,
)
from rulegen.model.predicates.regions import Space, TooManyRules
from rulegen.policy.conversions import Conversions, is_whole_number, overflows
from rulegen.policy.dates import PARTS, date_part, date_texts
from rulegen.policy.idioms import Idioms, Subject
from rulegen.policy.intervals import shifted_date
from rulegen.policy.rounding import UncertainHalf
from rulegen.policy.syntax import arms, divisor, is_decimal, without_implied_cast
from rulegen.sql.statement import Node, Statement

OPERATOR_KEYS: dict[type, list[str]] = {
    exp.Add: ["plus"],
    exp.Sub: ["minus", "since"],
    exp.Mul: ["times"],
    exp.Div: ["over"],
    exp.SafeDivide: ["over"],
}
TRUNCATING = ("sqlite", "postgres", "sqlserver")  # where 7 / 2 is 3
EXACT_ARITHMETIC: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
}
SKIPPING_NULLS = ("duckdb", "postgres", "spark", "sqlserver")  # in GREATEST and LEAST
UNCERTAIN_HALF = (
    "how a half is rounded here depends on the column's type."
    " Compare the number itself, without rounding it."
)
SINGLE_PRECISION = "this type may have single precision, and rules use doubles. Cast to a double."
DATE_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
TODAY = exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime, exp.CurrentDatetime
INEXPRESSIBLE = "rules cannot express this exactly. Make it a column of the table."


class Branch(NamedTuple):
    """On the rows that pass `when`, an expression is a Subject, a constant, or None for NULL."""

    when: Predicate
    value: Any


class Piece(str):
    """Text that is looked for, as against the name of a column."""

    __slots__ = ()


class Values:
    def __init__(
        self,
        statement: Statement,
        space: Space,
        whole_numbers: Collection[str],
        timestamps: Collection[str],
        where_true: Callable[[Node], Predicate],
    ) -> None:
        """Derived values are added to `space`. `where_true` reads the tests inside a value."""
        self._statement, self._space, self._where_true = statement, space, where_true
        self._whole_numbers, self._timestamps = whole_numbers, timestamps
        self._dialect, self._refuse = statement.dialect.name, statement.refuse
        self._idioms = Idioms(statement, space.column, self._column)
        self._conversions = Conversions(self._dialect, self.constant)

    def branches(self, node: Node) -> list[Branch]:
        """Return what the expression can be. Each row is in exactly one of the branches."""
        node = node.unnest()
        is_unit_first = isinstance(node, exp.DateDiff) and node.this.name.lower() in DATE_UNITS
        if is_unit_first and node.args.get("unit") and self._dialect == "portable":
            advice = f"Name your engine with {option_name('dialect')}."
            raise self._refuse(node, f"engines differ in how they read this. {advice}")
        if subject := self._idioms.recognised(node):
            return [Branch(ALWAYS, replace(subject, column=self._space.add(subject.column)))]
        if isinstance(node, exp.Add | exp.Sub) and isinstance(node.expression, exp.Interval):
            sign = 1 if isinstance(node, exp.Add) else -1
            if not (day := shifted_date(self.constant(node.this), node.expression, sign)):
                raise self._refuse(node, INEXPRESSIBLE)
            return [Branch(ALWAYS, day)]
        if cases := self._as_cases(node):
            return self._first_of(cases)
        branches = []
        for operands in product(*map(self.branches, self._operands(node))):
            when = self._space.simplified(And(tuple(operand.when for operand in operands)))
            if when == NEVER:
                continue
            values = [operand.value for operand in operands]
            if None in values or (values and overflows(node, values[0])):
                branches.append(Branch(when, None))
            elif values and (parts := self._fixed_date_parts(node, values[0])):
                branches += [Branch(And((when, part.when)), part.value) for part in parts]
            else:
                branches.append(Branch(when, self._value(node, values)))
            if len(branches) > limits.POLICY_RULES:
                raise TooManyRules
        return branches

    def _fixed_date_parts(self, node: Node, date: Any) -> list[Branch]:
        """List the constants that the node makes of a date: names, or the hour 0 of a whole day."""
        if not (isinstance(date, Subject) and date.column.kind == "date" and date.is_plain):
            return []
        part, name = date_part(self._statement, node), date.column.name
        if part == "hour" and date.is_day:
            return [Branch(IsMissing(name, negated=True), 0), Branch(IsMissing(name), None)]
        if part or not (entry := date_texts(self._statement, node)):
            return []
        key, texts = entry
        name = self.derived(node, [key], date).name
        named = [Branch(Membership(name, (value,)), text) for value, text in texts.items()]
        return [*named, Branch(IsMissing(name), None)]

    def skips_nulls(self, node: Node) -> bool:
        """Whether a GREATEST or LEAST passes over NULL, rather than giving NULL."""
        if self._dialect == "portable":
            has_null = any_of(*map(self.is_null, node.iter_expressions()))
            if self._space.normal_form(has_null):
                advice = f"Name your engine with {option_name('dialect')}."
                raise self._refuse(node, f"engines differ in how this treats a NULL. {advice}")
        return self._dialect in SKIPPING_NULLS or bool(
            self._dialect == "snowflake" and node.args.get("ignore_nulls")
        )

    def constant(self, node: Node) -> Any:
        """Return the value that the expression has on every row, or None if there is none."""
        first, *others = self.branches(node)
        return None if others or isinstance(first.value, Subject) else first.value

    def is_null(self, node: Node, wanted: bool = True) -> Predicate:
        """Return where the expression is NULL or, if that is not `wanted`, where it is not."""
        parts: list[Predicate] = []
        for when, value in self.branches(node):
            if isinstance(value, Subject):
                parts.append(And((when, IsMissing(value.column.name, negated=not wanted))))
            elif (value is None) == wanted:
                parts.append(when)
        return any_of(*parts)

    def derived(self, node: Node, keys: list[str], *operands: Any) -> Column:
        """Return the derived value that applies whichever of these operators suits the operands."""
        placed = [(self._operand(node, operand), 0) for operand in operands]
        parser = FormulaParser("", self._space.column, "")
        try:
            formula = parser.checked(parser.applied(keys, placed), 0)
        except RulegenError as error:
            raise self._refuse(node, str(error).splitlines()[0].removeprefix(": ")) from None
        return self._space.add(column_for(formula, self._space.column, "aside"))

    def _operand(self, node: Node, value: Any) -> Formula | str | float:
        if isinstance(value, Subject) and value.is_plain and not value.replacements:
            return value.column.formula or value.column.name
        if type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, Piece):
            return str(value)
        raise self._refuse(node, "rules cannot work this out. Compare a column with a value.")

    def _as_cases(self, node: Node) -> list[tuple[Predicate, Any]]:
        """Write an expression that chooses among values as the tests and results of a CASE."""
        if isinstance(node, exp.Case | exp.If):
            return [(self._where_true(test), then) for test, then in arms(node)]
        if isinstance(node, exp.Coalesce):
            *firsts, last = node.this, *node.expressions
            return [*((self.is_null(part, False), part) for part in firsts), (ALWAYS, last)]
        if isinstance(node, exp.Nullif):
            if node.expression.is_string and node.expression.name == "NaN":  # missing in rules
                return [(ALWAYS, node.this)]
            is_equal = exp.EQ(this=node.this.copy(), expression=node.expression.copy())
            return [(self._where_true(is_equal), None), (ALWAYS, node.this)]
        if isinstance(node, exp.Greatest | exp.Least):
            return self._extreme_as_cases(node)
        if (
            isinstance(node, exp.Cast)
            and isinstance(node.this.unnest(), exp.Predicate | exp.Connector | exp.Not)
            and node.to.is_type(*exp.DataType.INTEGER_TYPES)
        ):
            return [(self._where_true(node.this), 1), (self._where_true(exp.not_(node.this)), 0)]
        if isinstance(node, exp.Abs):
            return [(self._where_true(node.this < 0), -exp.paren(node.this)), (ALWAYS, node.this)]
        # DuckDB gives infinity for a division by zero, where others give NULL or stop.
        is_unguarded = isinstance(node, exp.Div) and divisor(node) is node.expression
        if is_unguarded and self._dialect == "duckdb" and node.expression.find(exp.Column):
            above, below = exp.paren(node.this), exp.paren(node.expression)
            return [
                (self._where_true(below.eq(0).and_(above < 0)), -math.inf),
                (self._where_true(below.eq(0).and_(above >= 0)), math.inf),  # NaN is above all
                (ALWAYS, exp.SafeDivide(this=above, expression=below)),
            ]
        return []

    def _extreme_as_cases(self, node: Node) -> list[tuple[Predicate, Any]]:
        """Choose the first operand of a GREATEST or LEAST that no later one beats."""
        operands, skips_nulls = [node.this, *node.expressions], self.skips_nulls(node)
        holds = exp.GTE if isinstance(node, exp.Greatest) else exp.LTE
        cases: list[tuple[Predicate, Any]] = []
        if not skips_nulls:
            cases.append((any_of(*map(self.is_null, operands)), None))
        for place, operand in enumerate(operands):
            tests = [self.is_null(operand, False)]
            for later in operands[place + 1 :]:
                unbeaten = self._where_true(holds(this=operand.copy(), expression=later.copy()))
                tests.append(any_of(unbeaten, self.is_null(later)))
            cases.append((all_of(*tests), operand))
        return cases

    def _first_of(self, cases: list[tuple[Predicate, Any]]) -> list[Branch]:
        """Give each row the result of the first test that it passes, and NULL if it passes none."""
        space, branches = self._space, []
        undecided: Predicate = ALWAYS
        for test, then in cases:
            results = self.branches(then) if isinstance(then, Node) else [Branch(ALWAYS, then)]
            for when, value in results:
                branches.append(Branch(space.simplified(And((undecided, test, when))), value))
            undecided = space.simplified(And((undecided, space.negation(test))))
        return [branch for branch in (*branches, Branch(undecided, None)) if branch.when != NEVER]

    def _operands(self, node: Node) -> list[Node]:
        is_now = isinstance(node, exp.Anonymous) and node.name.lower() in ("now", "getdate")
        if isinstance(node, TODAY) or is_now:
            raise self._refuse(node, "a rule cannot know today's date. Make it a column.")
        if isinstance(node, exp.Div | exp.SafeDivide):
            return [node.this, divisor(node)]
        if isinstance(node, exp.DateDiff) and self._counts_elapsed_days(node):
            return [without_implied_cast(node.this), without_implied_cast(node.expression)]
        if type(node) in OPERATOR_KEYS or isinstance(node, exp.DateDiff):
            return [node.this, node.expression]
        if isinstance(node, exp.Extract):
            return [node.expression]
        if isinstance(node, exp.Anonymous):
            return node.expressions[:1]
        inner = node.args.get("this")
        return [inner] if isinstance(inner, Node) and not isinstance(node, exp.Column) else []

    def _counts_elapsed_days(self, node: exp.DateDiff) -> bool:
        """Whether it counts whole spans of 24 hours between timestamps, rather than midnights."""
        return self._dialect == "bigquery" or (self._dialect == "spark" and bool(node.text("unit")))

    def _value(self, node: Node, operands: list[Any]) -> Any:
        """Apply the node to the values of its operands, none of which is NULL."""
        if isinstance(node, exp.Column):
            return self._column(node)
        if not operands:
            return self._literal(node)
        if type(node) in OPERATOR_KEYS:
            return self._arithmetic(node, OPERATOR_KEYS[type(node)], operands)
        if isinstance(node, exp.Neg):
            return self._arithmetic(node, ["times"], [-1, *operands])
        if isinstance(node, exp.DateDiff) and node.text("unit").upper() in ("", "DAY"):
            has_time = any(isinstance(side, Subject) and side.has_time for side in operands)
            if has_time and self._counts_elapsed_days(node):
                raise self._refuse(
                    node,
                    "on timestamps this counts whole spans of 24 hours, and rules count"
                    " calendar days. Cast both to dates, or make it a column of the table.",
                )
            return Subject(self.derived(node, ["since"], *operands), is_whole=True)
        if isinstance(node, exp.Cast) and self._statement.is_single_precision(node):
            raise self._refuse(node, SINGLE_PRECISION)
        operand = operands[0]
        if (part := date_part(self._statement, node)) and isinstance(operand, Subject):
            if part == "year" and operand.column.kind == "date":
                return Subject(operand.column, is_whole=True, is_year=True)
            if part in PARTS:
                key, names, first = PARTS[part]
                numbers = {name: number for number, name in enumerate(names, first)}
                return Subject(self.derived(node, [key], *operands), is_whole=True, numbers=numbers)
        try:
            converted = self._conversions.converted(node, operand)
        except UncertainHalf:
            raise self._refuse(node, UNCERTAIN_HALF) from None
        if converted is None:
            raise self._refuse(node, INEXPRESSIBLE)
        return converted

    def _column(self, node: exp.Column) -> Subject:
        columns = self._space.column
        names = matching(node.name, [name for name in columns if not columns[name].formula])
        if len(names) != 1:
            hint = suggest(node.name, self._statement.columns)
            raise self._refuse(node, f"the table has no such column. {hint}")
        [name] = names
        return Subject(columns[name], name in self._whole_numbers, name in self._timestamps)

    def _literal(self, node: Node) -> Any:
        if isinstance(node, exp.Null | exp.Boolean):
            return node.to_py()
        if node.is_string or isinstance(node, exp.National | exp.ByteString | exp.RawString):
            return node.name
        if isinstance(node, exp.Introducer) and node.name.lower() == "_utf8mb4":
            text, is_hex = node.expression.name, isinstance(node.expression, exp.HexString)
            with suppress(ValueError):
                return bytes.fromhex(text).decode() if is_hex else text
        if node.is_number and math.isfinite(number := float(node.name)):
            if node.name.isdecimal() and int(node.name) != number:
                raise self._refuse(
                    node,
                    "rules hold numbers as doubles, and this one is too long to be held exactly.",
                )
            return int(node.name) if node.name.isdecimal() else number
        raise self._refuse(node, INEXPRESSIBLE)

    def _arithmetic(self, node: Node, keys: list[str], operands: list[Any]) -> Any:
        is_text = all(isinstance(operand, str) for operand in operands)
        if is_text and keys == ["plus"] and self._dialect == "sqlserver":
            return "".join(operands)
        subjects = [operand for operand in operands if isinstance(operand, Subject)]
        is_whole = all(map(is_whole_number, operands))
        if keys == ["over"] and is_whole and self._dialect in TRUNCATING:
            raise self._refuse(
                node,
                f"{self._dialect} drops the remainder if these are stored as integers. If they are"
                " not, multiply the numerator by 1.0.",
            )
        if any(subject.column.kind == "date" for subject in subjects):
            has_time = any(subject.has_time for subject in subjects)
            if has_time or self._dialect in ("sqlite", "mysql"):
                raise self._refuse(
                    node,
                    "this subtraction does not give a count of whole days. Use DATEDIFF, or dates"
                    " without times.",
                )
            is_whole = True
        is_whole = is_whole and keys != ["over"]
        if keys == ["times"] and 1 in operands and subjects:
            return replace(subjects[0], is_whole=is_whole)
        adds_zero = (keys == ["plus"] and 0 in operands) or ("minus" in keys and operands[1] == 0)
        if adds_zero and subjects and subjects[0].column.kind == "numeric":
            return replace(subjects[0], is_whole=is_whole)
        if subjects:
            return Subject(self.derived(node, keys, *operands), is_whole)
        numbers = [self._operand(node, number) for number in operands]
        result = Formula(keys[0], ()).result(numbers)
        if keys[0] in EXACT_ARITHMETIC and result is not None and is_decimal(node, self._dialect):
            result = float(
                EXACT_ARITHMETIC[keys[0]](*(Fraction(str(number)) for number in numbers))
            )
        return int(result) if is_whole else result
