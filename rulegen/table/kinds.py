"""Decide each column's kind, and speak up where a few cells spoil it."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted
from rulegen.model.columns.column import NUMBER, Column, Kind, Spelling
from rulegen.table.cells import Cells
from rulegen.table.dates import SHAPE, date_column
from rulegen.table.numbers import Numbers, shared_unit

# With more distinct numbers than this, a column is a measurement rather than `2, 4, more`.
FEW = 10
TRUE_OR_FALSE = "(?i)^(true|false)$"


def decimal_mark(columns: Iterable[Numbers | None]) -> str | None:
    """The mark that the file's clear columns agree on; it settles `1,234` in the others."""
    marks = {numbers.evidence for numbers in columns if numbers} - {""}
    return marks.pop() if len(marks) == 1 else None


def infer(
    cells: Cells,
    numbers: Numbers | None,
    wanted: Kind | None,
    decimal: str | None,
    date_format: str | None,
) -> Column:
    """`wanted` is the kind that an option or the file declares."""
    column = Column(cells.name, "nominal", Spelling(tuple(cells.markers)))
    numeric = replace(column, kind="numeric")
    if numbers is None:
        kind = cells.distinct.type
        native: Kind = "date" if kind == pa.date32() else "numeric"
        return replace(column, kind="boolean" if kind == pa.bool_() else wanted or native)
    if not len(cells.texts):
        return replace(column, kind=wanted or "nominal")
    if wanted == "numeric":
        _refuse_strays(numbers, "Correct it, or name it with --missing.")
        return numbers.column(numeric, decimal)
    if not numbers.plain and cells.all_match(TRUE_OR_FALSE):
        return replace(column, kind="boolean")
    if wanted == "nominal":
        return column
    may_be_dates = date_format or not (cells.raw.typed or numbers.fits.all())
    if may_be_dates and (dates := date_column(cells, column, date_format, wanted == "date")):
        return dates
    if cells.raw.typed:
        if len(cells.texts) > FEW and (numbers.fits.all() or cells.all_match(SHAPE)):
            note(
                f"{quoted(cells.name)} is stored as text, so it is nominal. If it holds numbers or "
                "dates, convert it, or use --numeric or --date-format."
            )
        return column
    return numbers.column(numeric, decimal) if _is_numeric(numbers) else column


def _is_numeric(numbers: Numbers) -> bool:
    cells, fits = numbers.cells, numbers.fits
    name, many = quoted(cells.name), fits.sum() > FEW
    if not numbers.plain and (not fits.any() or cells.all_match(r"^\D*$")):
        if len(fits) > FEW and (unit := shared_unit(cells)):
            where, text = cells.example(~fits)
            raise RulegenError(
                f"{where}: the numbers in {name} carry a unit ({quoted(text)}). Remove "
                f"{quoted(unit)} from the cells, or use --nominal or --ignore."
            )
        return False
    if (codes := cells.have_leading_zeros()).any():
        if many:
            where, text = cells.example(codes)
            note(
                f"{where}: {quoted(text)} has a leading zero, so {name} is nominal. --numeric"
                " overrides."
            )
        return False
    if fits.all():
        if (
            pc.max(pc.binary_length(cells.texts)).as_py() > 16
            and (long := cells.matches(r"^\d{17,}$")).any()
        ):
            where, text = cells.example(long)
            note(
                f"{where}: {quoted(text)} has more digits than a number keeps. If {name} holds"
                " codes, use --nominal."
            )
        return True
    stray_share = cells.share(~fits)
    wordless = stray_share < 0.6 and not (cells.matches(r"\pL") & ~fits).any()
    if many and (stray_share <= 0.1 or (~fits).sum() <= FEW // 2 or wordless):
        _refuse_strays(numbers, "Correct it, or use --missing, --nominal or --ignore.")
    if many or stray_share <= 0.2:
        where, text = cells.example(~fits)
        note(
            f"{where}: {quoted(text)} is not a number, so {name} is nominal. "
            "If it marks a missing value, name it with --missing."
        )
    return False


def _refuse_strays(numbers: Numbers, advice: str) -> None:
    if not numbers.fits.all():
        cells = numbers.cells
        where, text = cells.example(~numbers.fits)
        if numbers.symbol == "%" and NUMBER.fullmatch(text):
            raise RulegenError(
                f"{where}: {quoted(text)} has no %, but other cells of {quoted(cells.name)} do."
                " Write all alike."
            )
        if re.fullmatch(r"\(.*\d.*\)", text):
            advice = "Write all negative numbers alike, in brackets or with a minus sign."
        others = int((~numbers.fits).sum()) - 1
        more = f" (and {others:,} more)" if others else ""
        units = (
            " Remove a row of units, or skip it with --rows FIRST:"
            if where == cells.raw.where(0)
            else ""
        )
        raise RulegenError(
            f"{where}: {quoted(text)}{more} is not a number, but {quoted(cells.name)} holds "
            f"numbers. {advice}{units}"
        )
