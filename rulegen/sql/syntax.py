"""How one SQL dialect writes names, literals and conversions."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import Label, show
from rulegen.model.columns.terms import Term

TIME = "'(T|:|,? +)[0-9][0-9]?:.*'"


def standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@cache
def _keywords() -> frozenset[str]:
    lines = Path(__file__).with_name("keywords.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if line[:1] != "#" for word in line.split())


@dataclass(frozen=True)
class Dialect:
    """In the patterns, {c} is the column, {t} its trimmed text, and {n} that as a plain number.

    A stored number is cast itself, as its text may have fewer digits. So a single-precision
    value counts as the double that it equals, here as everywhere.
    """

    name: str = "portable"
    quotes: str = '""'
    plain_name: str = "[A-Za-z][A-Za-z0-9_]*"
    bad_name: str = r"\A\Z"
    bad_table_name: str = ""  # where it differs; a quoted name may then hold a whole path
    name_limit: tuple[int, str] = (10**6, "characters")
    fold: Callable[[str], object] = lambda name: name.encode().lower()
    upper_case: bool = False  # it stores a name that has no quotes in upper case
    string: Callable[[str], str] = standard_string
    exact: str = "{}"  # text that compares byte for byte
    exact_string: str = "{}"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    double: str = "DOUBLE"
    long_doubles: bool = False  # parses numbers through 80-bit floats, as SQLite did until 3.43
    whole_suffix: str = ""
    narrows_literals: bool = False  # to single precision, beside a column of that type
    round: str = "ROUND"  # of a double, to a whole one of any size
    day: str = "CAST({c} AS DATE)"
    day_literal: str = "DATE '{}'"
    deepest: int = 100
    replace_view: str = "DROP VIEW IF EXISTS {0};\nCREATE VIEW {0} AS"
    # A statement names the values that it cleans, and must keep them out of its result. It does so
    # with `star_without`, or else a `lateral` join, or else a subquery that reads the outer row.
    names_values: bool = True  # it has one of the three
    star_without: str = ""
    lateral: str = ""
    fence: str = ""  # ends a subquery that must not be merged into the query around it
    # For timestamps with a zone. {z} is the zone to convert to, which is {m} minutes ahead of UTC.
    in_zone: str = ""
    at_offset: str = ""
    has_zone: str = ""  # tests the column's type, where one without a zone can be told apart
    # For derived values. Each operator has its own spellings too.
    integer: str = "INTEGER"
    modulo: str = "{} % {}"
    from_days: str = "(DATE '1970-01-01' + {})"
    hour: str = "EXTRACT(HOUR FROM CAST({c} AS TIMESTAMP))"
    # The text of a date that is not ISO, from its hour on.
    clock: str = f"SUBSTRING({{t}}, CHAR_LENGTH(REGEXP_REPLACE({{t}}, {TIME}, '')) + 2, 20)"
    unlowered: str | None = None  # the letters that LOWER may get wrong, if not all beyond ASCII
    exact_like: str = ""  # where `exact` would not do
    escape: str = "!"  # in LIKE. With a backslash, there is no ESCAPE clause.
    without_nan: str = "NULLIF({}, 'NaN')"
    # The rest is for tables loaded as raw text.
    always_untyped: bool = False
    guesses_booleans: bool = False  # its CSV reader turns Yes and No into booleans
    strict_booleans: bool = False  # it does too, and cannot then compare them with text
    text: str = "CAST({c} AS VARCHAR)"
    boolean_text: str = "{t}"
    to_number: str = ""
    to_day: str = "TRY_CAST(LEFT({t}, 10) AS DATE)"
    parse_day: str = ""  # with {f}, a format written in `directives`
    parse_month: str = ""  # where `parse_day` does not take a month for its first day
    directives: Mapping[str, str] = field(default_factory=dict)

    def refuse(self, what: str, advice: str) -> RulegenError:
        return RulegenError(f"The {self.name} dialect cannot express {what}. {advice}")

    def term(self, text: str, cast: bool = True) -> Term:
        """Wrap SQL so that Python's arithmetic signs build on it.

        Engines differ on dividing whole numbers, so // is written with FLOOR. Its result needs
        the `cast` before %, unless `text` is a whole number.
        """
        syntax = {sign: f"{{}} {sign} {{}}" for sign in "+-*/"}
        floor = "FLOOR({} / {}.0)"
        floor = f"CAST({floor} AS {self.integer})" if cast else floor
        return Term(text, syntax | {"number": "{}", "%": self.modulo, "//": floor})

    def identifier(self, name: str) -> str:
        if self.upper_case and re.fullmatch('"[^"]+"', name):  # no other way names a lower-case one
            return self._quoted(name[1:-1], self.bad_name)
        return self._name(name, self.bad_name)

    def _name(self, name: str, bad: str) -> str:
        if not re.fullmatch(self.plain_name, name):
            return self._quoted(name, bad)
        in_quotes = self._quoted(name.upper() if self.upper_case else name, bad)
        return in_quotes if name.lower() in _keywords() else name

    def _quoted(self, name: str, bad: str) -> str:
        (limit, unit), advice = self.name_limit, f"Use {option_name('rename')}."
        if len(name.encode() if unit == "bytes" else name) > limit:
            raise self.refuse(f"the name {quoted(name)}: it is over {limit} {unit}", advice)
        if forbidden := re.search(rf"\x00|\A\Z|{bad}", name):
            raise self.refuse(f"{forbidden[0]!r} in the name {quoted(name)}", advice)
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def table(self, name: str) -> str:
        """Quote each part of TABLE or SCHEMA.TABLE that needs it, or that the user quoted."""
        part = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[^."`\[][^.]*'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
            raise RulegenError(
                f"{quoted(name)} is not a valid table name. Write TABLE or SCHEMA.TABLE."
            )
        bad = self.bad_table_name or self.bad_name
        return ".".join(
            self._quoted(p[1:-1].replace('""', '"'), bad) if p[0] in '"`[' else self._name(p, bad)
            for p in re.findall(part, name)
        )

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            text = self.number(value)  # with an exponent, so that it comes back as a double
            return text if "e" in text else text + "e0"
        if "\0" in value:
            raise self.refuse(f"the NUL character in {quoted(value)}", "Remove it from the table.")
        return self.string(value)

    def as_double(self, sql: str) -> str:
        return f"CAST({sql} AS {self.double})"

    def exact_literal(self, text: str) -> str:
        return self.exact_string.format(self.literal(text))

    def number(self, value: float) -> str:
        """Return the shortest literal that the engine reads as this very double."""
        text = show(value)
        digits = len(re.sub(r"e.*|\D", "", text).lstrip("0"))
        if self.long_doubles and 0 < abs(value) < 1e-290:
            return f"({value * 2.0**124:.16e} / {2**62} / {2**62})"  # SQLite scales these twice
        if self.long_doubles and not (digits <= 15 and _survives_two_roundings(text, value)):
            return f"{value:.16e}"
        if "e" in text:
            return text
        if self.narrows_literals and not _is_single(value):
            return text + "e0"
        # A long decimal literal becomes a double by a division that can be one bit off.
        return text + ("e0" if digits > 15 else "" if "." in text else self.whole_suffix)


def _is_single(value: float) -> bool:
    return (math.frexp(value)[0] * 2**24).is_integer()


def _survives_two_roundings(text: str, value: float) -> bool:
    unit = Fraction(2) ** (math.frexp(value)[1] - 64)
    exact_scale = not value or 1e-12 < abs(value) < 1e22
    return exact_scale and float(round(Fraction(text) / unit) * unit) == value
