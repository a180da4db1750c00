"""Checks of options. Each takes a value and the option's name, and gives the value to keep."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import as_text, clean, date_format_problem
from rulegen.model.rules.constraints import join_values
from rulegen.model.tasks import DAYS_IN

Check = Callable[[Any, str], Any]


def texts(value: Any, option: str) -> tuple[str, ...]:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if many else [value]))


def markers(value: Any, option: str) -> tuple[str, ...]:
    return tuple(sorted(set(map(clean, texts(value, option)))))


def number(kind: type, low: float, high: float, wanted: str) -> Check:
    def check(value: Any, option: str) -> Any:
        if (
            not isinstance(value, Integral if kind is int else Real)
            or not low <= float(value) <= high
        ):
            raise RulegenError(f"{option} needs {wanted}, not {quoted(value)}.")
        return kind(value)  # NumPy's numbers are not JSON

    return check


def whole(low: int) -> Check:
    return number(int, low, 2**62, f"a whole number of {low} or more")


def rows_or_share(value: Any, option: str) -> int | str:
    text = value.replace(" ", "") if isinstance(value, str) else ""
    if re.fullmatch(r"[0-9]*\.?[0-9]+%", text) and 0 < float(text[:-1]) <= 100:
        return text
    check = number(int, 1, 2**62, "a whole number of 1 or more, or a share such as 5%")
    return int(check(int(text[:20]) if text.isdecimal() else value, option))


def share(value: Any, option: str) -> float:
    text = str(value).replace(" ", "")
    if re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]{1,2})?%?", text):
        fraction = float(Fraction(text.rstrip("%")) / (100 if "%" in text else 1))
        if 0 < fraction <= 1:
            return fraction
    raise RulegenError(f"{option} needs a share, such as 30% or 0.3, not {quoted(value)}.")


def budget(value: Any, option: str) -> int | str:
    """From Python, a share may also be a number below 1."""
    if re.fullmatch(r"0?\.[0-9]+|[0-9.]+e-[0-9]+", str(value)):
        value = f"{Decimal(str(value)).scaleb(2):f}%"
    return rows_or_share(value, option)


def budget_or_pace(value: Any, option: str) -> int | str:
    """Check a budget that may also be a number of rows in each period, such as 10/day."""
    if "/" not in str(value):
        return budget(value, option)
    rows, _, period = str(value).replace(" ", "").lower().partition("/")
    if not (re.fullmatch(r"[0-9]{0,15}\.?[0-9]{1,15}", rows) and float(rows) and period in DAYS_IN):
        raise RulegenError(
            f"{option} needs a number of rows per day, week or month, as in 10/day,"
            f" not {quoted(value)}."
        )
    return f"{rows}/{period}"


def line_range(value: Any, option: str) -> tuple[int, int]:
    text = value if isinstance(value, str) else ":".join(map(str, texts(value, option)))
    if ends := re.fullmatch(" *([0-9]{0,19}) *: *([0-9]{0,19}) *", text):
        first, last = int(ends[1] or 1), int(ends[2] or 2**62)
        if 1 <= first <= last:
            return first, last
    raise RulegenError(f"{option} needs FIRST:LAST, as in 5:120 or 5:, not {quoted(value)}.")


def column_name(value: Any, option: str) -> Any:
    if not isinstance(value, str | Integral):
        raise RulegenError(
            f"{option} needs the name of a column, not a value of type {type(value).__name__}."
            " For arrays, use rulegen.RuleClassifier or RuleRegressor."
        )
    return value


def outcome_kind(value: Any, option: str) -> str:
    if value not in ("classes", "quantity"):
        raise RulegenError(f"{option} needs 'classes' or 'quantity', not {quoted(value)}.")
    return str(value)


def pairs(value: Any, option: str) -> tuple[str, ...]:
    """NAME=VALUE texts, which from Python may be a dict."""
    if isinstance(value, Mapping):
        return tuple(f"{name}={text}" for name, text in value.items())
    return texts(value, option)


def orders(value: Any, option: str) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = {
            k: v if isinstance(v, str) else join_values(map(as_text, v)) for k, v in value.items()
        }
    return pairs(value, option)


def date_format(value: str, option: str) -> str:
    if value and (problem := date_format_problem(value)):
        raise RulegenError(f"{option}: {problem}")
    return value


def decimal_mark(value: str, option: str) -> str:
    if value not in (".", ","):
        raise RulegenError(f"{option} needs '.' or ',', not {quoted(value)}.")
    return value


def renames(value: Any, option: str) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        return tuple(value.items())
    pairs = tuple(p.rpartition("=")[::2] if isinstance(p, str) else p for p in value)
    if not all(old and new for old, new in pairs):
        raise RulegenError(f"{option} needs OLD=NEW, as in 'Net pay=net_pay', not {quoted(value)}.")
    return pairs


def held_share(value: Any) -> float | None:
    """The share that a holdout such as 25% or 0.25 asks for. None for a table or a file."""
    text = str(value).replace(" ", "") if isinstance(value, str | Real) else ""
    if not re.fullmatch(r"[0-9]*\.?[0-9]+%?", text) or os.path.isfile(text):
        return None
    if not 0 < (share := float(text.rstrip("%")) / (100 if "%" in text else 1)) < 1:
        raise RulegenError(
            f"{option_name('holdout')} needs a file, or a share such as 25% or 0.25, not"
            f" {quoted(value)}.",
            "holdout",
        )
    return share


def wants_no_holdout(holdout: Any) -> bool:
    """Check whether `holdout` asks for no holdout, as None and "0%" do."""
    return holdout is None or (
        isinstance(holdout, str | int | float) and str(holdout).strip() in ("0", "0.0", "0%")
    )
