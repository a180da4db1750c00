"""Arithmetic that is written once, and runs on numbers, on arrays, and on the text of a target."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

SUM, PRODUCT, WHOLE = 1, 2, 3  # how tightly an expression holds together
MARCH_1900 = date(1900, 3, 1).toordinal()


@dataclass(frozen=True)
class Term:
    """An expression of a target, whose `syntax` has a pattern for each sign and for a "number"."""

    text: str
    syntax: Mapping[str, str]
    binding: int = WHOLE

    def _with(self, sign: str, other: "Term | float") -> "Term":
        if not isinstance(other, Term):
            other = Term(self.syntax["number"].format(other), self.syntax)
        pattern, binding = self.syntax[sign], SUM if sign in "+-" else PRODUCT
        text = pattern.format(self._within(binding), other._within(binding + 1))
        return Term(text, self.syntax, binding if pattern.startswith("{} ") else WHOLE)

    def _within(self, binding: int) -> str:
        return f"({self.text})" if self.binding < binding else self.text

    def __add__(self, other: "Term | float") -> "Term":
        return self._with("+", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self._with("-", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self._with("*", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self._with("/", other)

    def __floordiv__(self, other: float) -> "Term":
        return self._with("//", other)

    def __mod__(self, other: int) -> "Term":
        return self._with("%", other)


class Day(NamedTuple):
    """A date, as operators take it."""

    number: Any  # 1 for the first day of the year 1, which was a Monday
    year: Any
    month: Any
    day: Any

    @classmethod
    def of(cls, text: str) -> "Day":
        day = date.fromisoformat(text)
        return cls(day.toordinal(), day.year, day.month, day.day)

    # The next two methods start the year in March, so that a leap day is its last day and
    # each run of five months has 153 days.

    @classmethod
    def of_digits(cls, digits: Any) -> "Day":
        """Make the day that a number such as 20240331 spells."""
        shifted, month, day = digits - 300, digits // 100 % 100, digits % 100
        years = shifted // 10**4 * 365 + shifted // 40_000 - shifted // 10**6 + shifted // 4_000_000
        number = years + ((month + 9) % 12 * 153 + 2) // 5 + day - 306
        return cls(number, digits // 10**4, month, day)

    @classmethod
    def of_number(cls, number: Any) -> "Day":
        """Make a day from March 1900 to February 2100, when every fourth year is a leap year."""
        quarters = (number - MARCH_1900) * 4 + 3
        fifths = quarters % 1461 // 4 * 5 + 2
        year = quarters // 1461 + fifths // 1530 + 1900
        return cls(number, year, (fifths // 153 + 2) % 12 + 1, fifths % 153 // 5 + 1)


class Epoch(NamedTuple):
    """A way of writing a moment as a number."""

    zero: int  # the number of 1970-01-01
    per_day: int
    slack: float = 0  # in hours. A fraction of a day is rounded, and may fall just short.

    def hours(self, number: Any) -> Any:
        """Return the hours since 1970, with their fraction."""
        since = number - self.zero if self.zero else number
        hours = since * 24 / self.per_day
        return hours + self.slack if self.slack else hours


EPOCHS = {
    "seconds": Epoch(0, 86_400),
    "milliseconds": Epoch(0, 86_400_000),
    "spreadsheet": Epoch(25_569, 1, 0.00014),
}
DAY_1970 = date(1970, 1, 1).toordinal()
EPOCH_HOURS = range(-604_848, 1_139_568)  # from 1901 to 2099
