"""A derived value as SQL, and conditions on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from rulegen.model.columns.column import BLANKS, Column, as_operand, clean
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import lowered
from rulegen.model.columns.terms import DAY_1970, Day
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import IsMissing
from rulegen.sql.definitions import DERIVED, TEXT, Definitions
from rulegen.sql.predicates import Field
from rulegen.sql.syntax import Dialect


@dataclass(frozen=True)
class Derived:
    column: Column
    formula: Formula
    sources: Mapping[str, Field]
    dialect: Dialect
    definitions: Definitions | None = None  # of a statement, which derives each value once

    def predicate(self, test: Condition) -> str:
        """Return a condition as SQL that is safe to join with AND."""
        column = self.column
        if column.domain and all(map(test.passes, column.domain)):
            return "1 = 1"
        if not test.possible(column):
            return "1 = 0"
        if column.kind == "boolean":
            return self._text_test(test.passes(True))
        value = self.value
        if self.definitions:
            value = self.definitions.name(DERIVED, column.name, value)
        field = Field(Column(column.name, "numeric"), value, self.dialect, ready=True)
        if not column.order:
            return field.predicate(test)
        numbers = [str(n) for n, name in enumerate(column.order, 1) if test.passes(name)]
        return field.member(field.name, numbers, True, test.passes(None))

    @property
    def value(self) -> str:
        """The SQL of the value as a number: a weekday or month from 1, and a text test 1 or 0."""
        if self.column.kind == "boolean":
            return f"(CASE WHEN {self._text_test(True)} THEN 1 ELSE 0 END)"
        text = self._number(self.formula)
        if "nan" in self.column.spelling.guards:
            return self.dialect.without_nan.format(text)
        return text

    def _number(self, formula: Formula) -> str:
        if formula.operator.takes[0] != "number":
            return self._of_dates(formula)
        arithmetic = self._arithmetic(formula)
        return arithmetic.spell(lambda sql, view: sql, lambda part: part.operator.sql["*"])

    def _arithmetic(self, formula: Formula) -> Formula:
        """Return the formula with each operand that is no arithmetic as the SQL of a double."""
        return replace(formula, operands=tuple(map(self._operand, formula.operands)))

    def _operand(self, operand: Formula | str | float) -> Formula | str:
        if isinstance(operand, str):
            field = self.sources[operand]
            return field.value if field.untyped else self.dialect.as_double(field.value)
        if not isinstance(operand, Formula):
            return self.dialect.literal(operand)
        if not operand.sources:  # an engine would work out a constant in decimals
            number = operand.constant
            return self.dialect.as_double("NULL") if number is None else self._operand(number)
        if operand.operator.takes[0] == "number":
            return self._arithmetic(operand)
        return self.dialect.as_double(self._of_dates(operand))

    def _of_dates(self, formula: Formula) -> str:
        operator, fields = formula.operator, [self.sources[str(name)] for name in formula.operands]
        if operator.takes == ("clock",):
            return operator.sql["*"].format(_hour(fields[0]))
        if self.dialect.name == "portable":  # its engines share no date functions
            return str(operator.meaning(*map(_day, fields)).text)
        pattern = operator.sql.get(self.dialect.name) or operator.sql["*"]
        return pattern.format(*(field.value for field in fields))

    def _text_test(self, wanted: bool) -> str:
        """Return the SQL for where the test gives `wanted`. A missing cell fails the test."""
        name, *pieces = map(str, self.formula.operands)
        field, dialect = self.sources[name], self.dialect
        markers = [*BLANKS, *field.column.spelling.missing]
        operator, view = self.formula.operator, self.formula.operator.takes[0]
        if not pieces:
            return field.spell(IsMissing(name, negated=wanted), field.column).conjunct
        text = _comparable(field, pieces[0], operator.like.count("%") < 2, view == "text")
        text = (dialect.exact_like or dialect.exact).format(text)
        like = _like(operator.like, pieces[0], dialect)
        passes, fails = f"{text} LIKE {like}", f"{text} NOT LIKE {like}"
        if operator.sql and dialect.name in ("portable", "sqlite"):
            passes = operator.sql["*"].format(text, dialect.literal(pieces[0]), len(pieces[0]))
            fails = f"NOT ({passes})"
        # A marker of a missing value may hold the piece, and must fail all the same.
        items = [
            dialect.exact_literal(marker)
            for marker in markers
            if self.formula.result([as_operand(marker, view), *pieces])
        ]
        marked = field.member(dialect.exact.format(field.trimmed), items, not wanted, False)
        if wanted:
            return passes + (f" AND {marked}" if items else "")
        return f"({fails} OR {field.name} IS NULL{f' OR {marked}' if items else ''})"


def _like(shape: str, piece: str, dialect: Dialect) -> str:
    """Return the LIKE pattern, with an ESCAPE clause if the piece has special characters."""
    special = "%_[" if dialect.exact_like else "%_"
    if not set(piece) & {*special, "\\"}:
        return dialect.literal(shape.format("", piece))
    escaped = "".join(dialect.escape + c if c in special + dialect.escape else c for c in piece)
    clause = "" if dialect.escape == "\\" else f" ESCAPE '{dialect.escape}'"
    return dialect.literal(shape.format("", escaped)) + clause


def _day(field: Field) -> Day:
    term = field.dialect.term
    if field.counts_days:
        return Day.of_number(term(field.value) + DAY_1970)
    return Day.of_digits(term(f"CAST(REPLACE({field.value} || '', '-', '') AS INT)", cast=False))


def _hour(field: Field) -> str:
    dialect, column = field.dialect, field.column
    if column.spelling.epoch:
        return ((field.hours // 1 % 24 + 24) % 24).text
    is_odd = "am_pm" in column.spelling.guards or column.spelling.unclean
    must_be_timestamp = field.zone_conversion and not dialect.has_zone
    may_be_text = field.untyped or (is_odd and not must_be_timestamp)
    if column.kind == "date" and not may_be_text:
        return field.in_training_zone(dialect.hour)
    text = field.once(field.trimmed, TEXT)
    blank = f"{field.value} IS NULL" if column.kind == "date" else _not_a_time(field, text)
    digits = f"REPLACE(SUBSTRING({_clock(field, text)}, 1, 2), ':', '')"
    hour = dialect.term(f"COALESCE(CAST(NULLIF({digits}, '') AS {dialect.integer}), 0)")
    return (
        f"(CASE WHEN {blank} THEN NULL WHEN LOWER({text}) LIKE '%pm%' THEN {(hour % 12 + 12).text}"
        f" WHEN LOWER({text}) LIKE '%am%' AND {text} NOT LIKE '%:%/%'"  # as America/Lima is
        f" THEN {(hour % 12).text} ELSE {hour.text} END)"
    )


def _not_a_time(field: Field, text: str) -> str:
    blank = f"{field.name} IS NULL OR {text} NOT LIKE '%:%'"
    markers = [field.dialect.literal(cell) for cell in field.column.spelling.missing if ":" in cell]
    return f"{blank} OR {text} IN ({', '.join(markers)})" if markers else blank


def _clock(field: Field, text: str) -> str:
    """Return the SQL of a cell's text from its hour on."""
    if field.column.kind != "date":
        return text
    if not field.column.spelling.date_format:
        return f"LTRIM(SUBSTRING({text}, 12, 20))"
    if field.dialect.always_untyped:  # the first colon follows the hour, or else the day
        spaced = f"{text} GLOB '*[T ][0-9]:*' OR {text} GLOB '*[T ][0-9][0-9]:*'"
        return f"LTRIM(SUBSTR({text}, INSTR({text} || ':', ':') + IIF({spaced}, -2, 1)), 'T ')"
    return f"LTRIM({field.dialect.clock.format(t=text)})"


@cache
def _capitals() -> dict[str, str]:
    """Map each capital letter beyond ASCII to its lower case."""
    letters = map(chr, range(128, 0x1F000))
    return {c: low for c in letters if (low := lowered(c)) != c and clean(c) == c}


def _comparable(field: Field, piece: str, at_an_end: bool, lower: bool) -> str:
    """Return the SQL of the text in which to seek a piece.

    Engines differ on LOWER, so the letters of the piece that it may get wrong are replaced first.
    """
    dialect, spelling = field.dialect, field.column.spelling
    text = field.trimmed if field.untyped or "padding" in spelling.guards else field.name
    ends = spelling.replacements.items()
    letters = set(lowered(piece)) - {" "}
    changes = {old: new for old, new in ends if set(lowered(old[0] + new)) & letters}
    padding = {old: new for old, new in ends if new == " " and at_an_end and " " not in piece}
    changes |= padding
    for capital, letter in _capitals().items() if lower else ():
        if letter in piece and (dialect.unlowered is None or capital in dialect.unlowered):
            changes[capital] = letter
    for old, new in changes.items():
        text = f"REPLACE({text}, {dialect.literal(old)}, {dialect.literal(new)})"
    text = f"TRIM({text})" if padding else text
    is_plain = text == field.name
    text = f"LOWER({text})" if lower else text
    return text if is_plain else field.once(text)
