"""How a column of text writes its dates."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted
from rulegen.formats.raw import Array
from rulegen.model.columns.column import TIME_OF_DAY, Column
from rulegen.table.cells import Cells

YEARS = ("%Y", "%y")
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
# With points and a short year, only padded days: 1.2.10 is a version.
SHAPE = (
    r"^(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"
    r"|\d\d?[A-Za-z]{3}\d\d(\d\d)?|\d{4}(\. ?\d\d?){2}\.|(\d\d?\. ?){2}\d{4}\.?"
    r"|\d{4}-[A-Za-z]{3}-\d\d"
    r"|\d\d\.\d\d\.\d\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"({TIME_OF_DAY.pattern})?$"
)


def days(texts: Any) -> Any:
    """Without the time of day, a million timestamps are a few thousand distinct cells."""
    return pc.dictionary_encode(pc.replace_substring_regex(texts, TIME_OF_DAY.pattern, ""))


def date_column(
    cells: Cells, column: Column, given: str | None, sure: bool = False
) -> Column | None:
    """The column with its date format, or None where it does not hold dates.

    A `given` format wins where it fits, so a column in another format needs no second option.
    """
    if cells.all_match(MONTH_SHAPE):
        # All must fit, since 2010-11 beside 2012-13 is a season.
        for pattern in (given, *MONTH_FORMATS) if given else MONTH_FORMATS:
            months = replace(column, kind="date").spelt(date_format=pattern)
            if not unread_dates(cells, months).any():
                return months
    if not (given or sure or cells.share(cells.matches(SHAPE)) > 0.5):
        return None
    encoded = days(cells.texts)
    texts, index = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    shaped = sure or cells.share(cells.matches(SHAPE)) > 0.5
    readings: dict[str, list[Any]] = {}
    column, patterns = replace(column, kind="date"), [given] if given else []
    if shaped:
        patterns += FORMATS
    gaps = {
        found[1] for text in texts if (found := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{2,4}", text))
    }

    def spelt(pattern: str) -> Column:
        """A spreadsheet rewrites the dates that it can read with its own separator."""
        others = gaps - {pattern[2:3]} if len(gaps) == 2 and pattern[:2] in ("%d", "%m") else gaps
        return column.spelt(
            date_format=pattern, date_gap=min(others) if len(others) == 1 < len(gaps) else ""
        )

    for pattern in dict.fromkeys(patterns):
        trial = spelt(pattern)
        if any(_day(trial, text) for text in texts[:: 1 + len(texts) // 20]):
            readings[pattern] = [_day(trial, text) for text in texts]
            if all(readings[pattern]) and pattern in (given, ""):
                return trial
    if not readings:
        return None
    fits = {
        pattern: np.array([day is not None for day in found])[index]
        for pattern, found in readings.items()
    }
    best = max(fits, key=lambda pattern: fits[pattern].sum())
    if given and given in fits and cells.share(fits[given]) > 0.5:
        best = given
    if not fits[best].all():
        if not sure and cells.share(fits[best]) <= 0.5:
            return None
        where, text = cells.example(~fits[best])
        raise RulegenError(
            f"{where}: {quoted(text)} is not a date like the rest of {quoted(cells.name)} "
            f"({best or '%Y-%m-%d'}). "
            "Correct it, or use --missing, --date-format, --nominal or --ignore."
        )
    rivals = [p for p, found in readings.items() if all(found) and found != readings[best]]
    if rivals:
        where, text = cells.example(fits[best])
        raise RulegenError(
            f"{where}: the dates in {quoted(cells.name)}, such as {quoted(text)}, do not show "
            f"the order of day and month. Add --date-format '{best}' or '{rivals[0]}'."
        )
    if len(gaps) > 1:
        note(
            f"{cells.raw.name}: the dates in {quoted(cells.name)} have two separators, and"
            f" all are read as {best}."
        )
    return spelt(best)


def unread_dates(cells: Cells, column: Column) -> Array:
    """Which of the present cells this column's spelling does not read."""
    encoded = days(cells.texts)
    unread = [_day(column, text) is None for text in encoded.dictionary.to_pylist()]
    found: Array = np.array(unread).take(encoded.indices.to_numpy())
    return found


def _day(column: Column, text: str) -> Any:
    try:
        return column.read(text)
    except RulegenError:
        return None
