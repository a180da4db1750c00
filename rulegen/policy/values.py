"""What an SQL expression stands for, in the terms of rules."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from sqlglot import exp

from rulegen.errors import RulegenError, suggest
from rulegen.model.columns.column import Column, matching
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import MONTHS, WEEKDAYS
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.predicates.conditions import Condition
from rulegen.policy.logic import ALWAYS, Logic, Ways, is_missing
from rulegen.sql.statement import Node, Statement

Type = exp.DataType.Type
SIGNS: dict[type, list[str]] = {
    exp.Add: ["plus"],
    exp.Sub: ["minus", "since"],
    exp.Mul: ["times"],
    exp.Div: ["over"],
    exp.SafeDivide: ["over"],
}
TRUNCATING = ("sqlite", "postgres", "sqlserver")  # where 7 / 2 is 3
# For each part of a date: its operator, and SQL's numbers for the names that this gives.
FROM_SUNDAY = (*WEEKDAYS[-1:], *WEEKDAYS[:-1])
PARTS: dict[str, tuple[str, dict[str, int]]] = {
    "hour": ("hour", {}),
    "day": ("day", {}),
    "month": ("month", {name: n for n, name in enumerate(MONTHS, 1)}),
    "isodow": ("weekday", {name: n for n, name in enumerate(WEEKDAYS, 1)}),
    "dow": ("weekday", {name: n for n, name in enumerate(FROM_SUNDAY)}),
    "dayofweek": ("weekday", {name: n for n, name in enumerate(FROM_SUNDAY, 1)}),
    "weekday": ("weekday", {name: n for n, name in enumerate(WEEKDAYS)}),
}
PART_FUNCTIONS: dict[type, str] = {
    exp.Hour: "hour",
    exp.Day: "day",
    exp.DayOfMonth: "day",
    exp.Month: "month",
}
PART_FUNCTIONS |= {exp.Year: "year", exp.DayOfWeekIso: "isodow"}
PART_FORMATS = {"%H": "hour", "%d": "day", "%m": "month", "%Y": "year", "%w": "dow"}
TODAY = exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime, exp.CurrentDatetime


@dataclass(frozen=True)
class Subject:
    """A column or a derived value, as an expression sees it."""

    column: Column
    is_whole: bool = False  # so that the engine may hold it as an integer
    has_time: bool = False
    fold: Callable[[str], str] | None = None  # of letter case
    numbers: Mapping[str, int] | None = None  # that stand for its names
    is_year: bool = False

    @property
    def is_plain(self) -> bool:
        return not (self.numbers or self.is_year)


class Option(NamedTuple):
    """What an expression is, for some rows: a Subject, a constant, or None for NULL."""

    ways: Ways
    value: Any


class Values:
    def __init__(
        self,
        statement: Statement,
        columns: dict[str, Column],
        whole: Collection[str],
        timestamps: Collection[str],
        holds: Callable[[Node], Ways],
    ) -> None:
        """Derived values are added to `columns`. `holds` says where a test is true."""
        self.statement, self.columns, self.logic = statement, columns, Logic(columns)
        self._whole, self._timestamps, self._holds = whole, timestamps, holds
        self._dialect, self.refuse = statement.dialect.name, statement.refuse

    def options(self, node: Node) -> list[Option]:
        """They share no row, and leave none out."""
        node = node.unnest()
        if isinstance(node, exp.Case | exp.If):
            return self._first([(self._holds(when), then) for when, then in arms(node)])
        if isinstance(node, exp.Coalesce):
            *firsts, last = node.this, *node.expressions
            return self._first([*((self.present(own), own) for own in firsts), (ALWAYS, last)])
        if isinstance(node, exp.Nullif):
            if node.expression.is_string and node.expression.name == "NaN":  # missing in rules
                return self.options(node.this)
            is_equal = self._holds(exp.EQ(this=node.this.copy(), expression=node.expression.copy()))
            return self._first([(is_equal, exp.Null()), (ALWAYS, node.this)])
        if isinstance(node, exp.Abs):
            is_negative = self._holds(node.this < 0)
            return self._first([(is_negative, -exp.paren(node.this)), (ALWAYS, node.this)])
        if self._is_endless(node):
            above, below = exp.paren(node.this), exp.paren(node.expression)
            ends = [(self._holds(below.eq(0).and_(above < 0)), -math.inf)]
            ends += [(self._holds(below.eq(0).and_(above >= 0)), math.inf)]  # NaN is above all
            return self._first([*ends, (ALWAYS, exp.SafeDivide(this=above, expression=below))])
        found = []
        for chosen in product(*map(self.options, self._operands(node))):
            if ways := self.logic.all_of(own.ways for own in chosen):
                values = [own.value for own in chosen]
                found.append(Option(ways, None if None in values else self._value(node, values)))
        return found

    def present(self, node: Node, wanted: bool = True) -> Ways:
        """Where it is not NULL; or, unless `wanted`, where it is."""

        def part(value: Any) -> Ways:
            if not isinstance(value, Subject):
                return ALWAYS if (value is not None) == wanted else []
            name = value.column.name
            return self.logic.of(Condition(name) if wanted else is_missing(name))

        options = self.options(node)
        return self.logic.either(self.logic.both(own.ways, part(own.value)) for own in options)

    def derived(self, node: Node, keys: list[str], *operands: Any) -> Column:
        given = [self._operand(node, own) for own in operands]
        parser = FormulaParser("", self.columns, "")
        try:
            formula = parser.checked(parser.applied(keys, [(own, 0) for own in given]), 0)
        except RulegenError as error:
            raise self.refuse(node, str(error).splitlines()[0].removeprefix(": ")) from None
        column = column_for(formula, self.columns, "aside")
        return self.columns.setdefault(column.name, column)

    def _operand(self, node: Node, value: Any) -> Formula | str | float:
        if isinstance(value, Subject) and value.is_plain:
            return value.column.formula or value.column.name
        if type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, Piece):
            return str(value)
        raise self.refuse(node, "rules cannot work this out. Compare a column with a value.")

    def _first(self, cases: list[tuple[Ways, Any]]) -> list[Option]:
        found, rest = [], ALWAYS
        for ways, then in cases:
            own = self.logic.both(rest, ways)
            inner = self.options(then) if isinstance(then, Node) else [Option(ALWAYS, then)]
            found += [Option(self.logic.both(own, o.ways), o.value) for o in inner]
            rest = self.logic.both(rest, self.logic.opposite(ways))
        return [own for own in (*found, Option(rest, None)) if own.ways]

    def _is_endless(self, node: Node) -> bool:
        """DuckDB gives infinity for a division by zero, where others give NULL or stop."""
        is_open = isinstance(node, exp.Div) and self._divisor(node) is node.expression
        return is_open and self._dialect == "duckdb" and bool(node.expression.find(exp.Column))

    @staticmethod
    def _divisor(node: Node) -> Node:
        inner = node.expression.unnest()
        is_guard = isinstance(inner, exp.Nullif) and inner.expression.name in ("0", "0.0")
        return inner.this if is_guard else node.expression  # type: ignore[no-any-return]

    def _operands(self, node: Node) -> list[Node]:
        is_call = isinstance(node, exp.Anonymous) and node.name.lower() in ("now", "getdate")
        if isinstance(node, TODAY) or is_call:
            raise self.refuse(node, "a rule cannot know today's date. Make it a column.")
        if isinstance(node, exp.Div | exp.SafeDivide):
            return [node.this, self._divisor(node)]
        if type(node) in SIGNS or isinstance(node, exp.DateDiff):
            return [node.this, node.expression]
        if isinstance(node, exp.Extract | exp.Introducer):
            return [node.expression]
        if isinstance(node, exp.Anonymous):
            return node.expressions[:1]
        inner = node.args.get("this")
        return [inner] if isinstance(inner, Node) and not isinstance(node, exp.Column) else []

    def _value(self, node: Node, values: list[Any]) -> Any:
        if isinstance(node, exp.Column):
            return self._column(node)
        if not values:
            return self._constant(node)
        if type(node) in SIGNS:
            return self._arithmetic(node, SIGNS[type(node)], values)
        if isinstance(node, exp.Neg):
            return self._arithmetic(node, ["times"], [-1, *values])
        if isinstance(node, exp.DateDiff) and node.text("unit").upper() in ("", "DAY"):
            return Subject(self.derived(node, ["since"], *values), is_whole=True)
        if (part := self._part(node)) and isinstance(values[0], Subject):
            if part == "year" and values[0].column.kind == "date":
                return Subject(values[0].column, is_whole=True, is_year=True)
            if part in PARTS:
                column = self.derived(node, [PARTS[part][0]], *values)
                return Subject(column, is_whole=True, numbers=PARTS[part][1])
        if (found := self._converted(node, values[0])) is None:
            raise self._unknown(node)
        return found

    def _unknown(self, node: Node) -> RulegenError:
        return self.refuse(node, "rules cannot say this exactly. Make it a column of the table.")

    def _column(self, node: exp.Column) -> Subject:
        if node.name in self.columns and self.columns[node.name].formula:  # of rulegen's own SQL
            column = self.columns[node.name]
            return Subject(column, numbers={name: n for n, name in enumerate(column.order, 1)})
        names = [name for name, own in self.columns.items() if not own.formula]
        if len(found := matching(node.name, names)) != 1:
            hint = suggest(node.name, self.statement.columns)
            raise self.refuse(node, f"the table has no such column. {hint}")
        [name] = found
        return Subject(self.columns[name], name in self._whole, name in self._timestamps)

    def _constant(self, node: Node) -> Any:
        if isinstance(node, exp.Null | exp.Boolean):
            return node.to_py()
        if node.is_string or isinstance(node, exp.National | exp.ByteString | exp.RawString):
            return node.name
        if isinstance(node, exp.HexString) and self.statement.is_own:
            return bytes.fromhex(node.name).decode()
        if node.is_number and math.isfinite(number := float(node.name)):
            if node.name.isdecimal() and int(node.name) != number:
                raise self.refuse(node, "rules hold numbers as doubles, and this one is too long.")
            return int(node.name) if node.name.isdecimal() else number
        raise self._unknown(node)

    def _arithmetic(self, node: Node, keys: list[str], values: list[Any]) -> Any:
        if self.statement.is_own and all(isinstance(own, str) for own in values):
            return "".join(values)
        subjects = [own for own in values if isinstance(own, Subject)]
        is_whole = all(own.is_whole if own in subjects else type(own) is int for own in values)
        truncates = self._dialect in TRUNCATING and not self.statement.is_own
        if keys == ["over"] and is_whole and truncates:
            raise self.refuse(
                node,
                f"{self._dialect} drops the remainder if these are stored as integers. If they are"
                " not, multiply the first by 1.0.",
            )
        if any(own.column.kind == "date" for own in subjects):
            if any(own.has_time for own in subjects) or self._dialect in ("sqlite", "mysql"):
                raise self.refuse(node, "this is no count of whole days. Use DATEDIFF, or dates.")
            is_whole = True
        if keys == ["times"] and 1 in values and subjects:
            return replace(subjects[0], is_whole=is_whole)
        if subjects:
            return Subject(self.derived(node, keys, *values), is_whole and keys != ["over"])
        found = Formula(keys[0], ()).result([self._operand(node, own) for own in values])
        return int(found) if is_whole and keys != ["over"] else found

    def _part(self, node: Node) -> str | None:
        counts_from_one = self._dialect in ("mysql", "spark", "bigquery")
        if isinstance(node, exp.DayOfWeek):
            return "dayofweek" if counts_from_one else "dow"
        if isinstance(node, exp.Anonymous):
            return "weekday" if counts_from_one and node.name.lower() == "weekday" else None
        if isinstance(
            node, exp.Extract
        ):  # elsewhere the numbers of weekdays differ, or are a setting
            is_sure = self._dialect in ("portable", "postgres", "duckdb")
            sure = ("hour", "day", "month", "year", *(("dow", "isodow") if is_sure else ()))
            return node.name.lower() if node.name.lower() in sure else None
        if isinstance(node, exp.TimeToStr) and isinstance(node.parent, exp.Cast):
            return PART_FORMATS.get(node.text("format"))
        return PART_FUNCTIONS.get(type(node))

    def _converted(self, node: Node, value: Any) -> Any:
        """Where a cast or a function of text changes nothing that rules can see."""
        is_subject = isinstance(value, Subject)
        kind = "numeric" if type(value) in (int, float) else "text" if type(value) is str else None
        kind = ("numeric" if not value.is_plain else value.column.kind) if is_subject else kind
        is_text, to = kind in ("nominal", "text"), node.to if isinstance(node, exp.Cast) else None
        if isinstance(node, exp.Lower | exp.Upper) and is_text:
            fold = str.lower if isinstance(node, exp.Lower) else str.upper
            return replace(value, fold=fold) if is_subject else fold(value)
        if isinstance(node, exp.Trim) and not (node.expression or node.args.get("position")):
            return value if kind == "nominal" else None
        is_day = isinstance(node, exp.Date | exp.TsOrDsToDate) or (to and to.is_type(Type.DATE))
        if is_day and not (node.args.get("zone") or node.args.get("format") or node.expressions):
            if kind == "date":
                return replace(value, has_time=False)
            return value[:10] if kind == "text" else None
        is_moment = isinstance(node, exp.TimeStrToTime | exp.TsOrDsToTimestamp)
        if is_moment or (to and to.is_type(Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.DATETIME)):
            return value if kind in ("date", "text") else None
        if to and kind == "numeric" and to.is_type(Type.DOUBLE, Type.FLOAT):
            return replace(value, is_whole=False) if is_subject else float(value)
        if to and kind == "numeric" and to.is_type(*exp.DataType.INTEGER_TYPES):
            return value if (value.is_whole if is_subject else type(value) is int) else None
        if to and is_text and to.is_type(*exp.DataType.TEXT_TYPES) and not to.expressions:
            return value
        tidies = exp.Cast, exp.Collate, exp.Introducer, exp.Replace, exp.Trim
        return value if self.statement.is_own and is_text and isinstance(node, tidies) else None


class Piece(str):
    """Text that is looked for, as against the name of a column."""

    __slots__ = ()


def arms(node: Node) -> list[tuple[Node, Node]]:
    """Each test of a CASE or an IF, and its result. An ELSE has the test TRUE."""
    if isinstance(node, exp.If):
        found, default = [(node.this, node.args["true"])], node.args.get("false")
    else:
        subject, default = node.this, node.args.get("default")
        found = [
            (
                exp.EQ(this=subject.copy(), expression=own.this.copy()) if subject else own.this,
                own.args["true"],
            )
            for own in node.args["ifs"]
        ]
    return found + ([(exp.true(), default)] if default else [])
