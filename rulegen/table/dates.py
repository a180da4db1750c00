"""Infer the format in which a column of text writes its dates."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.model.columns.column import TIME_OF_DAY, Column
from rulegen.table.account import ColumnWarning, warn_of_column
from rulegen.table.cells import DistinctCells

YEARS = ("%Y", "%y")
# In order of preference. The empty format stands for ISO 8601.
FORMATS = (
    *("", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *(
        gap.join([*order, y])
        for gap in "/.-"
        for order in (("%d", "%m"), ("%m", "%d"))
        for y in YEARS
    ),
    *("%y/%m/%d", "%y-%m-%d"),
    *(gap.join(["%d", month, y]) for gap in " -" for month in ("%b", "%B") for y in YEARS),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%d%b%Y", "%d%b%y", "%Y.%m.%d.", "%Y. %m. %d.", "%d.%m.%Y.", "%d. %m. %Y", "%Y-%b-%d"),
)
# A month is read as its first day.
MONTH_FORMATS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y年%m月")
MONTH_SHAPE = r"^((19|20)\d\d([-/]\d\d|年\d\d?月)|(\d\d[-/]|[A-Za-z]{3,9}[- ])(19|20)\d\d)$"
# Text that may be a date. With points and a short year it must be padded: 1.2.10 is a version.
SHAPE = (
    r"^(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"
    r"|\d\d?[A-Za-z]{3}\d\d(\d\d)?|\d{4}(\. ?\d\d?){2}\.|(\d\d?\. ?){2}\d{4}\.?"
    r"|\d{4}-[A-Za-z]{3}-\d\d"
    r"|\d\d\.\d\d\.\d\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"({TIME_OF_DAY.pattern})?$"
)
DIGITS_ONLY = re.compile(r"\d\d?([-/.])\d\d?\1\d{2,4}")  # captures the separator


def days(texts: Any) -> Any:
    """Drop the time of day and dictionary-encode, so that each day is parsed only once."""
    return pc.dictionary_encode(pc.replace_substring_regex(texts, TIME_OF_DAY.pattern, ""))


def date_column(
    cells: DistinctCells, column: Column, given: str | None, sure: bool = False
) -> Column | None:
    """Return the column with its date format, or None if it does not hold dates.

    The `given` format is preferred but not imposed, so a column in another format needs no second
    option. `sure` means that the column is known to hold dates.
    """
    column, patterns = replace(column, kind="date"), [given] if given else []
    if cells.all_match(MONTH_SHAPE):
        # All must fit, since 2010-11 beside 2012-13 is a season.
        for pattern in (*patterns, *MONTH_FORMATS):
            if not unread_dates(cells, months := column.with_spelling(date_format=pattern)).any():
                return months
    if sure or cells.share(cells.matches(SHAPE)) > 0.5:
        patterns += FORMATS
    return _with_best_format(cells, column, patterns, given, sure) if patterns else None


def _with_best_format(
    cells: DistinctCells, column: Column, patterns: list[str], given: str | None, sure: bool
) -> Column | None:
    """Choose the format that reads the most cells. Refuse stray cells and ambiguous dates."""
    encoded = days(cells.texts)
    texts, index = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    separators = {match[1] for text in texts if (match := DIGITS_ONLY.fullmatch(text))}
    parsed: dict[str, list[Any]] = {}  # by format, each text's date or None
    for pattern in dict.fromkeys(patterns):
        trial = _with_format(column, pattern, separators)
        if any(_day(trial, text) for text in texts[:: 1 + len(texts) // 20]):
            parsed[pattern] = [_day(trial, text) for text in texts]
            if all(parsed[pattern]) and pattern in (given, ""):
                return trial
    if not parsed:
        return None

    fits = {pattern: np.array(dates, dtype=bool)[index] for pattern, dates in parsed.items()}
    best = max(fits, key=lambda pattern: fits[pattern].sum())
    if given and given in fits and cells.share(fits[given]) > 0.5:
        best = given
    if not fits[best].all():
        if not sure and cells.share(fits[best]) <= 0.5:
            return None
        cells.refuse_repeated_header(~fits[best])
        raise RulegenError(
            f"{cells.cite(~fits[best])} is not a date like the rest of {quoted(cells.name)}"
            f" ({best or '%Y-%m-%d'}). Correct it, or use {option_name('missing')},"
            f" {option_name('date_format')}, {option_name('nominal')} or {option_name('ignore')}."
        )
    if rivals := [other for other, dates in parsed.items() if all(dates) and dates != parsed[best]]:
        where, text = cells.example(fits[best])
        raise RulegenError(
            f"{where}: the dates in {quoted(cells.name)}, such as {quoted(text)}, do not show the"
            f" order of day and month. Add {option_name('date_format', placeholder=repr(best))} or"
            f" '{rivals[0]}'.",
            "date_format",
        )
    if len(separators) > 1:
        problem = (
            f"{cells.raw.name}: the dates in {quoted(cells.name)} have two separators, and"
            f" all are read as {best}."
        )
        advice = "Check that day and month come in the same order with both separators."
        warn_of_column(ColumnWarning(cells.name, "two date separators", problem, advice))
    return _with_format(column, best, separators)


def _with_format(column: Column, pattern: str, separators: set[str]) -> Column:
    """Allow a second separator, since a spreadsheet rewrites the dates that it can read."""
    others = separators - {pattern[2:3]}
    mixed = len(separators) == 2 and len(others) == 1 and pattern[:2] in ("%d", "%m")
    return column.with_spelling(date_format=pattern, date_gap=others.pop() if mixed else "")


def unread_dates(cells: DistinctCells, column: Column) -> Array:
    """Mark the present cells that the column's date format cannot read."""
    encoded = days(cells.texts)
    unread = np.array([_day(column, text) is None for text in encoded.dictionary.to_pylist()])
    return np.asarray(unread.take(encoded.indices.to_numpy()))


def _day(column: Column, text: str) -> Any:
    try:
        return column.read(text)
    except RulegenError:
        return None
