"""A condition as SQL."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulegen.errors import quoted
from rulegen.model.columns.column import (
    BLANKS,
    BOOLEAN_WORDS,
    BOOLEANS,
    DASHES,
    NO_VALUE,
    NUMBER,
    Column,
)
from rulegen.model.columns.terms import DAY_1970, EPOCHS, Day, Term
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons
from rulegen.sql.dialects import Dialect

INFINITE = "1.797e308"  # a literal that every engine reads, above any threshold in practice


@dataclass(frozen=True)
class Field:
    """A column as it stands in a database table."""

    column: Column
    name: str  # quoted already
    dialect: Dialect
    untyped: bool = False
    ready: bool = False  # `name` is an expression that needs no conversion

    def predicate(self, test: Condition) -> str:
        """Safe to join with AND."""
        if not test.bounded and not test.values and test.only != test.missing:
            return "1 = 1" if test.missing else "1 = 0"
        if self.column.kind == "nominal":
            return self._among_texts(test)
        if self.column.kind == "boolean":
            return self._among_booleans(test)
        value = self.value
        if not test.bounded:
            return f"{value} IS NULL" if test.only else f"{value} IS NOT NULL"
        text = " AND ".join(
            self._compare(value, *own) for own in comparisons(test.above, test.up_to)
        )
        text = f"({text})" if test.missing and None not in (test.above, test.up_to) else text
        return f"({text} OR {value} IS NULL)" if test.missing else text

    def _compare(self, value: str, sign: str, bound: float | str) -> str:
        if isinstance(bound, str) and self.counts_days:
            return f"{value} {sign} {Day.of(bound).number - DAY_1970}"
        if isinstance(bound, str):
            return f"{value} {sign} {self.dialect.day_literal.format(bound)}"
        if abs(bound) >= 2**53 and not self.untyped:  # rules see a big integer as its double
            value = f"CAST({value} AS {self.dialect.double})"
        return f"{value} {sign} {self.dialect.number(bound)}"

    @property
    def trimmed(self) -> str:
        return f"TRIM({self.dialect.text.format(c=self.name)})"

    def member(self, value: str, items: Sequence[str], wanted: bool, or_null: bool) -> str:
        if not items:
            return f"{self.name} IS NULL" if wanted else f"{self.name} IS NOT NULL"
        if len(items) == 1:
            text = f"{value} {'=' if wanted else '<>'} {items[0]}"
        else:
            text = f"{value} {'IN' if wanted else 'NOT IN'} ({', '.join(items)})"
        return f"({text} OR {self.name} IS NULL)" if or_null else text

    def _among_texts(self, test: Condition) -> str:
        dialect, texts = self.dialect, self.column.arranged(test.values)
        if test.missing == test.only:
            texts += self.column.spelling.missing
            if self.untyped or "blank" in self.column.spelling.guards:
                texts += BLANKS
        spelling = self.column.spelling
        texts += [cell for cell in spelling.unclean if spelling.tidy(cell) in texts]
        if not spelling.keeps_returns:
            texts += [t.replace("\n", end) for t in test.values for end in ("\r\n", "\r")]
        texts = list(dict.fromkeys(texts))
        items = [dialect.exact_string.format(dialect.literal(text)) for text in texts]
        trims = self.untyped or "padding" in spelling.guards
        value = dialect.exact.format(self.trimmed if trims else self.name)
        result = self.member(value, items, test.only, test.missing)
        words = {text.lower() for text in test.values}
        if self.untyped and dialect.guesses_booleans and words and words <= BOOLEAN_WORDS.keys():
            # As text, a column that was loaded as booleans no longer says Yes.
            also = self.member(
                self.name, items[: len(test.values)], test.only, test.missing and not test.only
            )
            return f"({result} OR {also})" if test.only else f"{result} AND {also}"
        return result

    def _among_booleans(self, test: Condition) -> str:
        passing = [value for value in (False, True) if test.passes(value)]
        if len(passing) == 2 and test.missing:
            return "1 = 1"
        if not passing and not test.missing:
            return "1 = 0"
        if not self.untyped:
            items = [self.dialect.literal(value) for value in passing]
            return self.member(self.name, items, True, test.missing)
        items = [
            f"'{word}'" for word, value in BOOLEANS.items() if (value in passing) != test.missing
        ]
        text = self.dialect.boolean_text.format(t=self.trimmed)
        return self.member(f"LOWER({text})", items, not test.missing, test.missing)

    @property
    def counts_days(self) -> bool:
        """Whether its value is the days since 1970, as the dialect can make no date of a number."""
        return bool(self.column.spelling.epoch) and not self.dialect.from_days

    @property
    def hours(self) -> Term:
        """Since 1970, of dates that are numbers."""
        number = replace(self, column=replace(self.column, kind="numeric").spelt(epoch="")).value
        double = self.dialect.term(f"CAST({number} AS {self.dialect.double})")
        hours: Term = EPOCHS[self.column.spelling.epoch].hours(double)
        return hours

    @property
    def value(self) -> str:
        """A number or a day, and NULL where it is missing."""
        column, dialect = self.column, self.dialect
        if self.ready:
            return self.name
        if column.spelling.epoch:
            return (dialect.from_days or "{}").format((self.hours // 24).text)
        if not self.untyped:
            value = dialect.day.format(c=self.name) if column.kind == "date" else self.name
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
        if changes and dialect.always_untyped:  # a stored number must stay as it is
            cell = f"IIF(TYPEOF({cell}) = 'text', {plain}, {cell})"
        elif "." in changes:  # 1.500 would pass for a plain number
            cell = text = plain
        return dialect.to_number.format(c=cell, t=text, n=plain)

    def _day(self) -> str:
        dialect, pattern, text = self.dialect, self.column.spelling.date_format, self.trimmed
        iso = dialect.to_day.format(c=self.name, t=text)
        if not pattern:
            return iso
        if gap := self.column.spelling.date_gap:
            text = f"REPLACE({text}, '{gap}', '{pattern[2]}')"
        if dialect.always_untyped:
            return f"COALESCE({iso}, {self._day_by_parts(text)})"
        if not set(re.findall("%(.)", pattern)) <= dialect.directives.keys():
            raise dialect.refuse(
                f"the dates of {quoted(self.column.name)} ({pattern}) with --untyped",
                "Store them as dates and leave out --untyped.",
            )
        spelt = re.sub("%(.)", lambda found: dialect.directives[found[1]], pattern)
        parse = dialect.parse_day if "%d" in pattern else dialect.parse_month or dialect.parse_day
        return f"COALESCE({iso}, {parse.format(t=text, f=dialect.literal(spelt))})"

    def _day_by_parts(self, text: str) -> str:
        """SQLite parses ISO days only, but reads the number at the start of any text."""
        pattern = re.findall("%(.)([^%]*)", self.column.spelling.date_format)
        parts, first_day = {}, f"{text} GLOB '*[1-9]*'"  # of a month: 1, or 0 for a blank
        for directive, gap in pattern:
            part, own = text, string.digits
            if directive in "bB":
                months = "'janfebmaraprmayjunjulaugsepoctnovdec'"
                part, own = (
                    f"(INSTR({months}, LOWER(SUBSTR({text}, 1, 3))) + 2) / 3",
                    string.ascii_letters,
                )
            elif directive == "y":
                part = f"({text} + 31) % 100 + 1969"
            parts[directive.lower().replace("b", "m")] = part
            # Two numbers with no gap between them are told apart by their widths.
            if not gap and len(parts) < len(pattern) and not {"b", "B"} & dict(pattern).keys():
                width = 4 if directive == "Y" else 2
                parts[directive.lower().replace("b", "m")] = part.replace(
                    text, f"SUBSTR({text}, 1, {width})"
                )
                text = f"SUBSTR({text}, {width + 1})"
            else:
                text = f"LTRIM(LTRIM({text}, '{own}'), {self.dialect.literal(gap)})"
        day = parts.get("d", first_day)
        return f"DATE(PRINTF('%04d-%02d-%02d', {parts['y']}, {parts['m']}, {day}))"
