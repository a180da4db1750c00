"""Read a stored column in SQL, and test it."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulegen.errors import quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import (
    BLANKS,
    BOOLEAN_WORDS,
    BOOLEANS,
    DASHES,
    NO_VALUE,
    NUMBER,
    Column,
    show,
)
from rulegen.model.columns.terms import DAY_1970, EPOCHS, Day, Term
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Connectives, Infix, InfixPrinter, ValueSet
from rulegen.sql.definitions import CLEANED, TEXT, Definitions
from rulegen.sql.syntax import Dialect

INFINITE = "1.797e308"  # a literal that every engine reads, above any threshold in practice
MONTH_NAMES = "'janfebmaraprmayjunjulaugsepoctnovdec'"


@dataclass(frozen=True)
class Field(InfixPrinter):
    """A column as it stands in a database table."""

    column: Column
    name: str  # quoted already
    dialect: Dialect
    untyped: bool = False
    ready: bool = False  # `name` is an expression that needs no conversion
    definitions: Definitions | None = None  # of a statement, which cleans each column once

    connectives = Connectives(" AND ", " OR ", "1 = 1", "1 = 0")

    def predicate(self, test: Condition) -> str:
        """Return a condition as SQL that is safe to join with AND."""
        return self.spell(test.predicate, self.column).conjunct

    def is_missing(self, column: Column, negated: bool) -> Infix:
        return Infix(f"{self.value} IS NOT NULL" if negated else f"{self.value} IS NULL")

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Infix]:
        return [Infix(self._compare(self.value, test.sign, test.bound)) for test in bounds]

    def among(self, column: Column, test: ValueSet) -> Infix:
        is_text, guards = column.kind == "nominal", column.spelling.guards
        if is_text and "number" in guards and all(map(NUMBER.fullmatch, test.present)):
            return Infix(self._among_numbers(test))
        return Infix(self._among_texts(test) if is_text else self._among_booleans(test))

    def _compare(self, value: str, sign: str, bound: float | str) -> str:
        if isinstance(bound, str) and self.counts_days:
            return f"{value} {sign} {Day.of(bound).number - DAY_1970}"
        if isinstance(bound, str):
            return f"{value} {sign} {self.dialect.day_literal.format(bound)}"
        if abs(bound) >= 2**53 and not self.untyped:  # rules see a big integer as its double
            value = self.dialect.as_double(value)
        return f"{value} {sign} {self.dialect.number(bound)}"

    def once(self, sql: str, stage: str = CLEANED) -> str:
        """Return the name that a statement gives to this SQL, or else the SQL itself."""
        if not self.definitions or sql == self.name:
            return sql
        return self.definitions.name(stage, self.column.name, sql)

    @property
    def trimmed(self) -> str:
        return f"TRIM({self.in_training_zone(self.dialect.text)})"

    @property
    def zone_conversion(self) -> str:
        """The dialect's pattern that converts to the zone of training, if both are there."""
        dialect, spelling = self.dialect, self.column.spelling
        if not spelling.zone or (self.untyped and not dialect.has_zone):
            return ""
        return dialect.in_zone if spelling.zone_minutes is None else dialect.at_offset

    def in_training_zone(self, pattern: str) -> str:
        """Apply a pattern to the cell, converting a timestamp to the zone of training first."""
        dialect, spelling, as_stored = (
            self.dialect,
            self.column.spelling,
            pattern.format(c=self.name),
        )
        if not self.zone_conversion:
            return as_stored
        zone = dialect.literal(spelling.zone)
        local = self.zone_conversion.format(c=self.name, z=zone, m=spelling.zone_minutes)
        converted = pattern.format(c=local)
        if not dialect.has_zone:
            return converted
        has_zone = dialect.has_zone.format(c=self.name)
        return f"(CASE WHEN {has_zone} THEN {converted} ELSE {as_stored} END)"

    def member(self, value: str, items: Sequence[str], wanted: bool, or_null: bool) -> str:
        """Test that `value` is among the literals, or is not. With none, test for NULL."""
        if not items:
            return f"{self.name} IS NULL" if wanted else f"{self.name} IS NOT NULL"
        if len(items) == 1:
            text = f"{value} {'=' if wanted else '<>'} {items[0]}"
        else:
            text = f"{value} {'IN' if wanted else 'NOT IN'} ({', '.join(items)})"
        return f"({text} OR {self.name} IS NULL)" if or_null else text

    def _among_numbers(self, test: ValueSet) -> str:
        """Compare codes as numbers, which is how a database holds them."""
        number = replace(self, column=replace(self.column, kind="numeric")).value
        items = [self.dialect.number(float(text)) for text in test.present]
        return replace(self, name=number).member(number, items, not test.negated, test.passes(None))

    def _among_texts(self, test: ValueSet) -> str:
        dialect, spelling, values = self.dialect, self.column.spelling, test.present
        wanted, or_null = not test.negated, test.passes(None)
        items = [dialect.exact_literal(text) for text in self._stored_texts(test)]
        trims = self.untyped or "padding" in spelling.guards
        text = self.trimmed if trims else self.name
        if dialect.strict_booleans and self._may_be_loaded_as_booleans(values):
            text = text if trims else dialect.text.format(c=text)
            meanings = dict.fromkeys(BOOLEAN_WORDS[value.lower()] for value in values)
            items += [dialect.literal(show(meaning)) for meaning in meanings]
        cell = self.once(dialect.exact.format(text)) if items else self.name
        result = self.member(cell, items, wanted, or_null)
        are_boolean_words = values and all(text.lower() in BOOLEAN_WORDS for text in values)
        if self.untyped and dialect.guesses_booleans and are_boolean_words:
            # A column that was loaded as booleans no longer says Yes when it is cast to text.
            uncast = self.member(self.name, items[: len(values)], wanted, or_null and not wanted)
            return f"({result} OR {uncast})" if wanted else f"{result} AND {uncast}"
        return result

    def _may_be_loaded_as_booleans(self, tested: Sequence[str]) -> bool:
        values = [*tested, *(self.column.seen.values if self.column.seen else ())]
        return bool(values) and all(value.lower() in BOOLEAN_WORDS for value in values)

    def _stored_texts(self, test: ValueSet) -> list[str]:
        """Return every way in which the table may spell the values, missing ones included."""
        spelling, texts = self.column.spelling, test.present
        if None in test.values:
            texts += spelling.missing
            if self.untyped or "blank" in spelling.guards:
                texts += BLANKS
        texts += [cell for cell in spelling.unclean if spelling.tidy(cell) in texts]
        if not spelling.keeps_returns:
            texts += [t.replace("\n", end) for t in sorted(test.present) for end in ("\r\n", "\r")]
        return list(dict.fromkeys(texts))

    def _among_booleans(self, test: ValueSet) -> str:
        passing, or_null = list(filter(test.passes, (False, True))), test.passes(None)
        if test.passes(False) == test.passes(True) == or_null:
            return "1 = 1" if or_null else "1 = 0"
        if not self.untyped:
            return self.member(self.name, list(map(self.dialect.literal, passing)), True, or_null)
        # Blank text is no NULL, so a test that passes it lists the words that fail.
        items = [f"'{word}'" for word, value in BOOLEANS.items() if test.passes(value) != or_null]
        text = self.dialect.boolean_text.format(t=self.trimmed)
        return self.member(self.once(f"LOWER({text})"), items, not or_null, or_null)

    @property
    def counts_days(self) -> bool:
        """Whether its value is the days since 1970, as the dialect can make no date of a number."""
        return bool(self.column.spelling.epoch) and not self.dialect.from_days

    @property
    def hours(self) -> Term:
        """The hours since 1970, for a column whose dates are stored as numbers."""
        column = replace(self.column, kind="numeric").with_spelling(epoch="")
        number = replace(self, column=column, definitions=None).value
        double = self.dialect.term(self.dialect.as_double(number))
        hours: Term = EPOCHS[self.column.spelling.epoch].hours(double)
        return hours

    @property
    def value(self) -> str:
        """The SQL of the column's number or day, which is NULL where that is missing."""
        return self.name if self.ready else self.once(self._cleaned())

    def _cleaned(self) -> str:
        column, dialect = self.column, self.dialect
        if column.spelling.epoch:
            return (dialect.from_days or "{}").format((self.hours // 24).text)
        if not self.untyped:
            value = self.in_training_zone(dialect.day) if column.kind == "date" else self.name
            value = dialect.without_nan.format(value) if "nan" in column.spelling.guards else value
        else:
            value = self._day() if column.kind == "date" else self._number()
            markers = [
                dialect.literal(marker)
                for marker in column.spelling.missing
                if marker.upper() not in NO_VALUE
                and not (column.kind == "numeric" and NUMBER.fullmatch(marker))
            ]
            if markers:
                value = f"CASE WHEN {self.trimmed} NOT IN ({', '.join(markers)}) THEN {value} END"
        for number in column.spelling.missing_numbers if column.kind == "numeric" else ():
            value = f"NULLIF({value}, {dialect.number(number)})"
        return f"({value})" if value.startswith("CASE") else value

    def _number(self) -> str:
        """Return the SQL that parses raw text as a number."""
        spelling, dialect = self.column.spelling, self.dialect
        spaces = " \u00a0\u202f" if spelling.symbols else ""
        changes = dict.fromkeys(spelling.thousands + spelling.symbols + spaces, "")
        if spelling.decimal == ",":
            changes[","] = "."
        changes |= {"(": "-", ")": ""} if spelling.accounting else {}
        changes |= dict.fromkeys(sorted(spelling.unclean, key=len, reverse=True), INFINITE)
        cell, text, plain = self.name, self.trimmed, self.trimmed
        for old, new in (changes | {"−": "-"}).items():
            plain = f"REPLACE({plain}, {dialect.literal(old)}, '{new}')"
        if spelling.accounting:
            dashes = ", ".join(map(dialect.literal, DASHES))
            plain = f"(CASE WHEN {plain} IN ({dashes}) THEN '0' ELSE {plain} END)"
        if dialect.to_number.count("{n}") > 2:
            plain = self.once(plain, TEXT)
        if changes and dialect.always_untyped:  # a stored number must stay as it is
            cell = f"IIF(TYPEOF({cell}) = 'text', {plain}, {cell})"
        elif "." in changes:  # 1.500 would pass for a plain number
            cell = text = plain
        return dialect.to_number.format(c=cell, t=text, n=plain)

    def _day(self) -> str:
        """Return the SQL that parses raw text as a day, in ISO form or in the column's own."""
        dialect, pattern, text = self.dialect, self.column.spelling.date_format, self.trimmed
        text = self.once(text, TEXT) if pattern or self.zone_conversion else text
        iso = dialect.to_day.format(c=self.name, t=text)
        if not pattern:
            return iso
        if gap := self.column.spelling.date_gap:
            text = f"REPLACE({text}, '{gap}', '{pattern[2]}')"
        if dialect.always_untyped:
            return f"COALESCE({iso}, {self._day_by_parts(text)})"
        if not set(re.findall("%(.)", pattern)) <= dialect.directives.keys():
            option = option_name("untyped")
            raise dialect.refuse(
                f"the dates of {quoted(self.column.name)} ({pattern}) with {option}",
                f"Store them as dates and leave out {option}.",
            )
        spelt = re.sub("%(.)", lambda match: dialect.directives[match[1]], pattern)
        parse = dialect.parse_day if "%d" in pattern else dialect.parse_month or dialect.parse_day
        return f"COALESCE({iso}, {parse.format(t=text, f=dialect.literal(spelt))})"

    def _day_by_parts(self, text: str) -> str:
        """SQLite parses ISO days only, but reads the number at the start of any text."""
        pattern = re.findall("%(.)([^%]*)", self.column.spelling.date_format)
        names_month = any(directive in "bB" for directive, _ in pattern)
        # A month without a day starts on 1, and a blank on 0, which is no date.
        parts = {"d": f"{text} GLOB '*[1-9]*'"}
        for position, (directive, gap) in enumerate(pattern, 1):
            characters = string.ascii_letters if directive in "bB" else string.digits
            part, rest = text, f"LTRIM(LTRIM({text}, '{characters}'), {self.dialect.literal(gap)})"
            # Two numbers with no gap between them are told apart by their widths.
            if not gap and position < len(pattern) and not names_month:
                width = 4 if directive == "Y" else 2
                part, rest = f"SUBSTR({text}, 1, {width})", f"SUBSTR({text}, {width + 1})"
            if directive in "bB":
                part = f"(INSTR({MONTH_NAMES}, LOWER(SUBSTR({part}, 1, 3))) + 2) / 3"
            elif directive == "y":
                part = f"({part} + 31) % 100 + 1969"
            parts[directive.lower().replace("b", "m")] = part
            text = rest
        return f"DATE(PRINTF('%04d-%02d-%02d', {parts['y']}, {parts['m']}, {parts['d']}))"
