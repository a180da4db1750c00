"""Columns, and what one cell of a column means.

The generated Python and JavaScript carry their own copies of `Column.read`.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import View, lowered
from rulegen.model.columns.terms import DAY_1970, EPOCH_HOURS, EPOCHS, Day

Kind = Literal["numeric", "boolean", "date", "nominal"]
# Rules are learned on an "input". Derived columns are proposed from inputs and from a "source".
# A column that is set "aside" is read only for a person's own expressions and rules.
Use = Literal["input", "source", "aside"]
# Dates are ISO days, which sort as text.
Value = str | float | bool
Label = str | int | float | bool

BLANKS = ("", "?")
# Compared in upper case, and only where the column is not nominal.
NOT_AVAILABLE = ("NA", "N/A", "NAN", "NULL")
SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
)
NO_VALUE = (*BLANKS, *NOT_AVAILABLE, *SPREADSHEET_ERRORS)
BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
# Nominal here, but some loaders turn a column of these into booleans.
BOOLEAN_WORDS = {"yes": True, "y": True, "t": True, "no": False, "n": False, "f": False}
INFINITY = re.compile("[+−-]?(?i:inf(inity)?)")
EXPECTED = {"numeric": "a number", "boolean": "true or false", "date": "a date", "nominal": "text"}
# Comma, point, apostrophes (Switzerland), and plain, no-break, narrow and thin spaces.
THOUSANDS = ",.'’ \u00a0\u202f\u2009"
SYMBOLS = "%$€£¥￥₹₩₽₺₪₫฿¢"
TIME_OF_DAY = re.compile(r"(T|:|,? +)\d\d?:\d\d.*")
# The hour, and any am or pm. A zone may follow: as letters or an offset, or else by its name.
CLOCK = re.compile(
    r"(?i)(\d\d?):\d\d[\d:.,]*\s?"
    r"(?:([ap]m\b)? ?(?![a-z]*[ap]m)(?:[a-z]{0,3}[cktz])?[ \d:+-]*"
    r"|[\dz:+-]*[ \[]?[a-z]+\/[\w/+-]+\]?)$"
)
GUARDS = ("blank", "nan", "padding", "am_pm", "number")
DASHES = ("-", "–", "—")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def clean(text: str) -> str:
    """Return text as rules compare it: trimmed, with accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def as_text(cell: Any) -> str:
    """Convert any cell to clean text. Every library's null is empty, and the number 1.0 is "1"."""
    if isinstance(cell, str):
        return clean(cell)
    text = str(cell)
    if text in ("None", "nan", "NaN", "<NA>", "NaT"):
        return ""
    whole, _, fraction = text.partition(".")
    return text if fraction.strip("0") else whole


def show(value: Label) -> str:
    """Format a value as people write it. A number reads back exactly."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


@dataclass(frozen=True)
class Spelling:
    """How the training table wrote a column's cells."""

    missing: tuple[str, ...] = ()  # texts that mean missing, beyond the usual ones
    decimal: str = "."
    thousands: str = ""  # each character may stand between groups of three digits
    symbols: str = ""  # currency and percent signs, which are dropped
    date_format: str = ""  # accepted besides ISO 8601
    unclean: tuple[str, ...] = ()  # cells that a database does not read as rulegen does
    guards: tuple[str, ...] = ()  # those of GUARDS that SQL needs to read that table rightly
    accounting: bool = False  # a negative number is in brackets, and 0 is a dash
    date_gap: str = ""  # a second separator, which some cells use in place of the format's
    keeps_returns: bool = False  # a value holds a carriage return, so line ends must be exact
    epoch: str = ""  # a key of EPOCHS, if the dates are written as numbers
    zone: str = ""  # of its timestamps: a name such as Europe/Paris, or an offset such as +05:30

    @cached_property
    def number_noise(self) -> str:
        """A pattern, for Python and JavaScript, of what to drop from a number."""
        patterns = []
        if self.symbols:
            patterns.append(rf"\s*[{self.symbols}]\s*")
        if self.thousands:
            lakhs = r"(?:\d\d,)*" if "," in self.thousands else ""  # as in 1,50,000
            patterns.append(rf"(?<=\d)[{self.thousands}](?={lakhs}\d{{3}}(?!\d))")
        return "|".join(patterns)

    @property
    def is_plain(self) -> bool:
        """Whether its numbers are written as programs read them."""
        return self.decimal == "." and not (self.number_noise or self.accounting)

    @cached_property
    def zone_minutes(self) -> int | None:
        """The minutes by which its zone is ahead of UTC, if the zone is given as an offset."""
        if not (offset := re.fullmatch(r"([+-])(\d\d):(\d\d)", self.zone)):
            return None
        return int(offset[1] + offset[2]) * 60 + int(offset[1] + offset[3])

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """Markers such as -999, which are missing however they are typed."""
        numbers = (float(text) for text in self.missing if NUMBER.fullmatch(text))
        return tuple(number for number in numbers if math.isfinite(number))

    def tidy(self, text: str) -> str:
        """Return nominal text as rules compare it, with line breaks of any kind made equal."""
        text = clean(text)
        return text if self.keeps_returns or "\r" not in text else re.sub(r"\r\n?", "\n", text)

    @property
    def replacements(self) -> dict[str, str]:
        """The replacements that clean the unclean cells: composed letters, and plain spaces."""
        replacements: dict[str, str] = {}
        for text in self.unclean:
            letters = re.findall("(?s).[\u0300-\u036f\u3099\u309a]*", text)
            replacements |= {
                letter: clean(letter) for letter in letters if clean(letter) != letter.strip()
            }
            replacements |= dict.fromkeys(re.sub(r"(?s)\S(.*\S)?| ", "", text), " ")
        return dict(sorted(replacements.items(), key=lambda item: (-len(item[0]), item)))

    def number(self, text: str) -> float:
        if self.number_noise:
            text = re.sub(self.number_noise, "", text)
        if self.accounting:
            text = "0" if text in DASHES else re.sub(r"^\((.*)\)$", r"-\1", text)
        return float(text.replace(self.decimal, ".").replace("−", "-"))

    def hours(self, text: str) -> int:
        """Return the hours since 1970 of a date that is written as a number."""
        hours = math.floor(EPOCHS[self.epoch].hours(float(text)))
        if hours not in EPOCH_HOURS:
            raise ValueError(text)
        return int(hours)

    def day(self, text: str) -> str:
        if self.epoch:
            return date.fromordinal(DAY_1970 + self.hours(text) // 24).isoformat()
        text = TIME_OF_DAY.sub("", text)
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text).isoformat()
        text = text.replace(self.date_gap, self.date_format[2]) if self.date_gap else text
        return datetime.strptime(text, self.date_format).date().isoformat()


class Seen(NamedTuple):
    """What a column held in the training data."""

    values: tuple[str, ...]  # if it holds categories; other text is not recorded
    blanks: bool


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    spelling: Spelling = Spelling()
    order: tuple[str, ...] = ()  # of a nominal column's values, lowest first, where they have one
    seen: "Seen | None" = None  # kept where the rules use the column
    formula: Formula | None = None  # of a value that is derived from other columns
    use: Use = "input"

    @classmethod
    def derived(cls, name: str, formula: Formula, use: Use = "input") -> "Column":
        operator = formula.operator
        kind: Kind = "nominal" if operator.names else "boolean" if operator.negated else "numeric"
        return cls(name, kind, order=operator.names, formula=formula, use=use)

    @property
    def sources(self) -> list[str]:
        """The columns of a row that give its value."""
        return self.formula.sources if self.formula else [self.name]

    @property
    def searched(self) -> list[str]:
        """The columns in whose text it looks for a piece."""
        return self.sources if self.formula and "piece" in self.formula.operator.takes else []

    @property
    def movers(self) -> set[str]:
        """The columns that must change for this value to rise. An hour can rise within a day."""
        return set() if self.formula and self.formula.key == "hour" else set(self.sources)

    @cached_property
    def domain(self) -> tuple[Value | None, ...]:
        """Every value that the column can hold, if they are few and known; otherwise empty."""
        operator = self.formula and self.formula.operator
        if self.kind == "boolean":
            return (False, True) if operator else (False, True, None)
        values: list[Value] = [*operator.names, *map(float, operator.span)] if operator else []
        return (*values, None) if values else ()

    @property
    def is_whole(self) -> bool:
        """Whether it can hold whole numbers only."""
        return bool(self.formula and (self.formula.operator.whole or self.formula.operator.span))

    def arranged(self, values: Iterable[Any]) -> list[Any]:
        """Sort values into the column's order, with any that are not in it last."""
        position = {value: j for j, value in enumerate(self.order)}
        return sorted(values, key=lambda value: position.get(value, len(position)))

    @property
    def has_zones(self) -> bool:
        """Whether its timestamps had a time zone in training, or several."""
        return self.kind == "date" and bool(self.spelling.zone or self.spelling.unclean)

    @property
    def is_ordered(self) -> bool:
        """Whether it is tested against thresholds, not sets of values."""
        return self.kind in ("numeric", "date")

    def with_spelling(self, **changes: Any) -> "Column":
        """Return the column with these fields of its spelling changed."""
        return replace(self, spelling=replace(self.spelling, **changes))

    def without_cells(self, keep: Collection[Value] = ()) -> "Column":
        """Reduce its unclean cells to their odd letters, except cells with a value in `keep`."""
        spelling = self.spelling
        kept = [cell for cell in spelling.unclean if spelling.tidy(cell) in keep]
        return self.with_spelling(unclean=tuple(dict.fromkeys([*spelling.replacements, *kept])))

    def read(self, cell: Any) -> Value | None:
        """Return the value of a cell, typed or text, or None where it is missing."""
        text, spelling = as_text(cell), self.spelling
        if text in BLANKS or text in spelling.missing:
            return None
        with suppress(ValueError, KeyError, TypeError, OverflowError):
            if self.kind == "nominal":
                # A boolean has lost its spelling (yes? t?), so it would match nothing.
                if isinstance(cell, str) or text not in ("True", "False"):
                    return spelling.tidy(text) if "\r" in text else text
            elif text.upper() in NO_VALUE:
                return None
            elif self.kind == "boolean":
                return BOOLEANS[text.lower()]
            elif self.kind == "date":
                return spelling.day(text)
            else:
                number = spelling.number(text) if isinstance(cell, str) else float(cell)
                return None if math.isnan(number) or number in spelling.missing_numbers else number
        raise RulegenError(
            f"column {quoted(self.name)} needs {EXPECTED[self.kind]}, not {quoted(cell)}"
        )

    def hour(self, cell: Any) -> float | None:
        """Return the hour of a timestamp or time, as written. A date alone has hour 0."""
        text = as_text(cell)
        if self.read(cell) is None or text.upper() in NO_VALUE:
            return None
        if self.spelling.epoch:
            return float(self.spelling.hours(text) % 24)
        if self.kind == "date":
            time = TIME_OF_DAY.search(text)
            text = text[time.end(1) :] if time else "0:00"
        if not (match := CLOCK.match(text)) or (hour := int(match[1])) > 23:
            raise RulegenError(
                f"column {quoted(self.name)} needs a time such as 17:30, not {quoted(cell)}"
            )
        return float(hour % 12 + 12 * (match[2].lower() == "pm") if match[2] else hour)

    def operand(self, cell: Any, view: View) -> Any:
        """Read a cell in the form that an operator takes."""
        return self.hour(cell) if view == "clock" else as_operand(self.read(cell), view)


def as_operand(value: Any, view: View) -> Any:
    if view == "text":
        return lowered(value or "")
    if view == "exact":
        return value or ""
    return Day.of(value) if view == "date" and value else value


def loosely(name: str) -> str:
    """Normalise a column name, ignoring letter case, padding and the choice of word separator."""
    return re.sub(r"[\s_-]+", "_", clean(name).casefold())


def matching(wanted: str, names: Sequence[str]) -> list[str]:
    """Return the names that equal `wanted`, or failing that those that loosely equal it."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if loosely(name) == loosely(wanted)]


def date_format_problem(pattern: str) -> str | None:
    """Say what is wrong with a date format, if anything. Every target must be able to read it."""
    parts = sorted(re.findall("%.?", re.sub("%[bB]", "%m", pattern.replace("%y", "%Y"))))
    if parts not in (["%Y", "%d", "%m"], ["%Y", "%m"]):
        return (
            f"{quoted(pattern)} is not a date format. It needs a month (%m, %b or %B) and a year"
            " (%Y or %y), as in %d/%m/%Y. The day (%d) is optional. Leave out the time."
        )
    return None
