"""What an SQL expression stands for: a column, a derived value or a constant, on which rows."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from sqlglot import exp

from rulegen.errors import RulegenError, suggest
from rulegen.model.columns.column import Column, matching
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import MONTHS, WEEKDAYS
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.predicates.predicate import ALWAYS, NEVER, And, IsMissing, Predicate, any_of
from rulegen.model.predicates.regions import Space
from rulegen.policy.idioms import Idioms, Subject
from rulegen.sql.statement import Node, Statement

Type = exp.DataType.Type
OPERATOR_KEYS: dict[type, list[str]] = {
    exp.Add: ["plus"],
    exp.Sub: ["minus", "since"],
    exp.Mul: ["times"],
    exp.Div: ["over"],
    exp.SafeDivide: ["over"],
}
TRUNCATING = ("sqlite", "postgres", "sqlserver")  # where 7 / 2 is 3
FROM_SUNDAY = (*WEEKDAYS[-1:], *WEEKDAYS[:-1])
# For each part of a date: its operator, the names that this gives, and SQL's number for the first.
PARTS: dict[str, tuple[str, tuple[str, ...], int]] = {
    "hour": ("hour", (), 0),
    "day": ("day", (), 0),
    "month": ("month", MONTHS, 1),
    "isodow": ("weekday", WEEKDAYS, 1),
    "dow": ("weekday", FROM_SUNDAY, 0),
    "dayofweek": ("weekday", FROM_SUNDAY, 1),
    "weekday": ("weekday", WEEKDAYS, 0),
}
PART_FUNCTIONS: dict[type, str] = {exp.Hour: "hour", exp.Day: "day", exp.DayOfMonth: "day"}
PART_FUNCTIONS |= {exp.Month: "month", exp.Year: "year", exp.DayOfWeekIso: "isodow"}
PART_FORMATS = {"%H": "hour", "%d": "day", "%m": "month", "%Y": "year", "%w": "dow"}
FOLDS: dict[type, Callable[[str], str]] = {exp.Lower: str.lower, exp.Upper: str.upper}
TODAY = exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime, exp.CurrentDatetime
INEXPRESSIBLE = "rules cannot say this exactly. Make it a column of the table."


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

    def branches(self, node: Node) -> list[Branch]:
        """Return what the expression can be. Each row is in exactly one of the branches."""
        node = node.unnest()
        if subject := self._idioms.recognised(node):
            return [Branch(ALWAYS, replace(subject, column=self._space.add(subject.column)))]
        if cases := self._as_cases(node):
            return self._first_of(cases)
        branches = []
        for operands in product(*map(self.branches, self._operands(node))):
            when = self._space.simplified(And(tuple(operand.when for operand in operands)))
            if when != NEVER:
                values = [operand.value for operand in operands]
                branches.append(Branch(when, None if None in values else self._value(node, values)))
        return branches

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
        if isinstance(node, exp.Abs):
            return [(self._where_true(node.this < 0), -exp.paren(node.this)), (ALWAYS, node.this)]
        # DuckDB gives infinity for a division by zero, where others give NULL or stop.
        is_unguarded = isinstance(node, exp.Div) and _divisor(node) is node.expression
        if is_unguarded and self._dialect == "duckdb" and node.expression.find(exp.Column):
            above, below = exp.paren(node.this), exp.paren(node.expression)
            return [
                (self._where_true(below.eq(0).and_(above < 0)), -math.inf),
                (self._where_true(below.eq(0).and_(above >= 0)), math.inf),  # NaN is above all
                (ALWAYS, exp.SafeDivide(this=above, expression=below)),
            ]
        return []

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
            return [node.this, _divisor(node)]
        if type(node) in OPERATOR_KEYS or isinstance(node, exp.DateDiff):
            return [node.this, node.expression]
        if isinstance(node, exp.Extract):
            return [node.expression]
        if isinstance(node, exp.Anonymous):
            return node.expressions[:1]
        inner = node.args.get("this")
        return [inner] if isinstance(inner, Node) and not isinstance(node, exp.Column) else []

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
            return Subject(self.derived(node, ["since"], *operands), is_whole=True)
        operand = operands[0]
        if (part := self._date_part(node)) and isinstance(operand, Subject):
            if part == "year" and operand.column.kind == "date":
                return Subject(operand.column, is_whole=True, is_year=True)
            if part in PARTS:
                key, names, first = PARTS[part]
                numbers = {name: number for number, name in enumerate(names, first)}
                return Subject(self.derived(node, [key], *operands), is_whole=True, numbers=numbers)
        if (converted := self._converted(node, operand)) is None:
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
                raise self._refuse(node, "rules hold numbers as doubles, and this one is too long.")
            return int(node.name) if node.name.isdecimal() else number
        raise self._refuse(node, INEXPRESSIBLE)

    def _arithmetic(self, node: Node, keys: list[str], operands: list[Any]) -> Any:
        is_text = all(isinstance(operand, str) for operand in operands)
        if is_text and keys == ["plus"] and self._dialect == "sqlserver":
            return "".join(operands)
        subjects = [operand for operand in operands if isinstance(operand, Subject)]
        is_whole = all(map(_is_whole, operands))
        if keys == ["over"] and is_whole and self._dialect in TRUNCATING:
            raise self._refuse(
                node,
                f"{self._dialect} drops the remainder if these are stored as integers. If they are"
                " not, multiply the first by 1.0.",
            )
        if any(subject.column.kind == "date" for subject in subjects):
            has_time = any(subject.has_time for subject in subjects)
            if has_time or self._dialect in ("sqlite", "mysql"):
                raise self._refuse(node, "this is no count of whole days. Use DATEDIFF, or dates.")
            is_whole = True
        is_whole = is_whole and keys != ["over"]
        if keys == ["times"] and 1 in operands and subjects:
            return replace(subjects[0], is_whole=is_whole)
        if subjects:
            return Subject(self.derived(node, keys, *operands), is_whole)
        result = Formula(keys[0], ()).result([self._operand(node, number) for number in operands])
        return int(result) if is_whole else result

    def _date_part(self, node: Node) -> str | None:
        """Return the part of a date that the node takes, if its numbering is certain."""
        counts_from_one = self._dialect in ("mysql", "spark", "bigquery")
        if isinstance(node, exp.DayOfWeek):
            return "dayofweek" if counts_from_one else "dow"
        if isinstance(node, exp.Anonymous):
            return "weekday" if counts_from_one and node.name.lower() == "weekday" else None
        if isinstance(node, exp.Extract):
            certain = ["hour", "day", "month", "year"]
            if self._dialect in ("portable", "postgres", "duckdb"):
                certain += ["dow", "isodow"]  # elsewhere these differ, or depend on a setting
            return node.name.lower() if node.name.lower() in certain else None
        if isinstance(node, exp.TimeToStr) and isinstance(node.parent, exp.Cast):
            return PART_FORMATS.get(node.text("format"))
        return PART_FUNCTIONS.get(type(node))

    def _converted(self, node: Node, value: Any) -> Any:
        """Apply a cast or a function of text. Return None if rules cannot follow it."""
        is_subject = isinstance(value, Subject)
        if is_subject:
            kind = value.column.kind if value.is_plain else "numeric"
        else:
            kind = {int: "numeric", float: "numeric", str: "text"}.get(type(value))
        is_day = isinstance(node, exp.Date | exp.TsOrDsToDate) or _casts_to(node, Type.DATE)
        if is_day and not (node.args.get("zone") or node.args.get("format") or node.expressions):
            if kind == "date":
                return replace(value, has_time=False)
            return value[:10] if kind == "text" else None
        is_moment = isinstance(node, exp.TimeStrToTime | exp.TsOrDsToTimestamp)
        if is_moment or _casts_to(node, Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.DATETIME):
            return value if kind in ("date", "text") else None
        if kind == "numeric" and _casts_to(node, Type.DOUBLE, Type.FLOAT):
            return replace(value, is_whole=False) if is_subject else float(value)
        if kind == "numeric" and _casts_to(node, *exp.DataType.INTEGER_TYPES):
            return value if _is_whole(value) else None
        return self._converted_text(node, value) if kind in ("nominal", "text") else None

    def _converted_text(self, node: Node, text: Subject | str) -> Subject | str | None:
        is_binary = _casts_to(node, Type.BINARY, Type.VARBINARY)
        is_unicode = _casts_to(node, Type.CHARACTER_SET) and "utf8mb4" in node.args["to"].sql()
        if is_binary or is_unicode or _casts_to(node, *exp.DataType.TEXT_TYPES):
            if any(size.name.lower() != "max" for size in node.args["to"].expressions):
                return None  # it would cut the text short
            return replace(text, is_binary=is_binary) if isinstance(text, Subject) else text
        fold = FOLDS.get(type(node))
        if isinstance(text, str):
            return fold(text) if fold else None
        if fold and not text.is_binary:  # bytes have no letter case
            return replace(text, fold=fold)
        if isinstance(node, exp.Trim) and not node.expression:  # rules trim all text
            return text
        if isinstance(node, exp.Collate) and node.expression.name.upper().endswith("_BIN2"):
            return replace(text, is_binary=True)
        if isinstance(node, exp.Replace) and node.args.get("replacement"):
            old, new = self.constant(node.expression), self.constant(node.args["replacement"])
            if isinstance(old, str) and isinstance(new, str):
                return replace(text, replacements=(*text.replacements, (old, new)))
        return None


def _is_whole(value: Any) -> bool:
    return value.is_whole if isinstance(value, Subject) else type(value) is int


def _casts_to(node: Node, *types: Any) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*types)


def _divisor(division: Node) -> Node:
    """Look through NULLIF(x, 0), as a division by zero is missing in rules anyway."""
    inner = division.expression.unnest()
    is_guard = isinstance(inner, exp.Nullif) and inner.expression.name in ("0", "0.0")
    return inner.this if is_guard else division.expression  # type: ignore[no-any-return]


def arms(node: Node) -> list[tuple[Node, Node]]:
    """Return each test of a CASE or an IF, with its result. An ELSE has the test TRUE."""
    if isinstance(node, exp.If):
        pairs, default = [(node.this, node.args["true"])], node.args.get("false")
    else:
        pairs, default = [], node.args.get("default")
        for arm in node.args["ifs"]:
            test = arm.this
            if node.this:  # CASE x WHEN 1
                test = exp.EQ(this=node.this.copy(), expression=test.copy())
            pairs.append((test, arm.args["true"]))
    return [*pairs, (exp.true(), default)] if default else pairs
