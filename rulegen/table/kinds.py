"""Infer each column's kind, and report the few stray cells that would change it."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import NUMBER, Column, Kind, Spelling
from rulegen.table.account import ColumnWarning, report_evidence, warn_of_column
from rulegen.table.cells import DistinctCells
from rulegen.table.dates import SHAPE, date_column
from rulegen.table.names import names_a_code, names_a_measure
from rulegen.table.numbers import Numbers, shared_unit
from rulegen.table.plain import PlainNumbers

# With more distinct numbers than this, a column is a measurement rather than `2, 4, more`.
FEW = 10
EVEN_STEPS = 0.75  # the share of a counter's numbers that follow the one before by its usual step
TRUE_OR_FALSE = "(?i)^(true|false)$"


def decimal_mark(columns: Iterable[Numbers | PlainNumbers | None]) -> str | None:
    """Return the decimal mark that all unambiguous columns agree on. It settles `1,234`."""
    marks = {numbers.proven_decimal for numbers in columns if numbers} - {""}
    return marks.pop() if len(marks) == 1 else None


def infer(
    cells: DistinctCells,
    numbers: Numbers | None,
    wanted: Kind | None,
    decimal: str | None,
    date_format: str | None,
) -> Column:
    """Return the column with its kind and format. `wanted` is a kind that was declared for it.

    `numbers` is None where the source stores the column as something other than text.
    """
    column = Column(cells.name, "nominal", Spelling(tuple(cells.markers)))
    numeric = replace(column, kind="numeric")
    if numbers is None:
        kind = cells.distinct.type
        native: Kind = "date" if kind == pa.date32() else "numeric"
        return replace(column, kind="boolean" if kind == pa.bool_() else wanted or native)
    if not len(cells.texts):
        return replace(column, kind=wanted or "nominal")
    if wanted == "numeric":
        _refuse_strays(numbers, f"Correct it, or name it with {option_name('missing')}.")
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
            problem = f"{quoted(cells.name)} is stored as text, so it is read as categories."
            advice = (
                f"If a column holds numbers or dates, convert it, or use {option_name('numeric')}"
                f" or {option_name('date_format')}."
            )
            warn_of_column(ColumnWarning(cells.name, "values stored as text", problem, advice))
        return column
    return numbers.column(numeric, decimal) if _is_numeric(numbers) else column


def _is_numeric(numbers: Numbers) -> bool:
    """Whether to read the text as numbers. Near misses get a note, or are refused."""
    cells, fits = numbers.cells, numbers.fits
    name, many = quoted(cells.name), fits.sum() > FEW
    if not numbers.plain and (not fits.any() or cells.all_match(r"^\D*$")):
        if len(fits) > FEW and (unit := shared_unit(cells)):
            where, text = cells.example(~fits)
            raise RulegenError(
                f"{where}: the numbers in {name} carry a unit ({quoted(text)}). Remove"
                f" {quoted(unit)} from the cells, or use {option_name('nominal')} or"
                f" {option_name('ignore')}."
            )
        return False
    if (codes := cells.have_leading_zeros()).any():
        if many:
            problem = f"{cells.cite(codes)} has a leading zero, so {name} is read as categories."
            advice = f"To read such a column as numbers, use {option_name('numeric')}."
            warn_of_column(ColumnWarning(cells.name, "leading zeros", problem, advice))
        return False
    if fits.all():
        longest = pc.max(pc.binary_length(cells.texts)).as_py()
        if longest > 16 and (long := cells.matches(r"^\d{17,}$")).any():
            problem = f"{cells.cite(long)} in {name} has more digits than a number keeps."
            advice = f"If such a column holds codes, use {option_name('nominal')}."
            warn_of_column(ColumnWarning(cells.name, "very long numbers", problem, advice))
        return True
    stray_share = cells.share(~fits)
    if many and _are_ids(numbers):
        where, text = cells.example(~fits)
        place = where.removeprefix(f"{cells.raw.name}, ")
        problem = f"{name} mixes numbers with text ({place}: {quoted(text)})."
        advice = "The numbers look like IDs, so they are read as categories."
        report_evidence(ColumnWarning(cells.name, "text among ID numbers", problem, advice))
        return False
    wordless = stray_share < 0.6 and not (cells.matches(r"\pL") & ~fits).any()
    if many and (stray_share <= 0.1 or (~fits).sum() <= FEW // 2 or wordless):
        _refuse_strays(
            numbers,
            f"Correct it, or use {option_name('missing')}, {option_name('nominal')} or"
            f" {option_name('ignore')}.",
        )
    if many or stray_share <= 0.2:
        problem = f"{cells.cite(~fits)} is not a number, so {name} is read as categories."
        advice = f"If such a cell marks a missing value, use {option_name('missing')}."
        warn_of_column(ColumnWarning(cells.name, "text among numbers", problem, advice))
    return False


def _are_ids(numbers: Numbers) -> bool:
    """Whether the numbers among a column's cells are IDs: by its name, or as a counter's are."""
    cells = numbers.cells
    digits = cells.matches(r"^\d{1,18}$")
    if (digits != numbers.fits).any() or names_a_measure(cells.name):
        return False
    if names_a_code(cells.name):
        return True
    if digits.sum() <= 2 * FEW or cells.repeats(digits):
        return False
    steps = np.diff(np.sort(cells.texts.filter(digits).cast(pa.int64()).to_numpy()))
    return bool(np.mean(steps == steps.min()) >= EVEN_STEPS)


def _refuse_strays(numbers: Numbers, advice: str) -> None:
    """Refuse the cells that are not numbers, if a numeric column has any."""
    cells, strays = numbers.cells, ~numbers.fits
    if not strays.any():
        return
    where, text = cells.example(strays)
    cell, name = f"{where}: {quoted(text)}", quoted(cells.name)
    cells.refuse_repeated_header(strays)
    if numbers.symbol == "%" and NUMBER.fullmatch(text):
        raise RulegenError(
            f"{cell} has no %, but other cells of {name} do. Write all its cells alike."
        )
    if re.fullmatch(r"\(.*\d.*\)", text):
        advice = "Write all negative numbers alike, in brackets or with a minus sign."
    if where == cells.raw.where(0):
        advice += (
            " Remove a row of units, or use"
            f" {option_name('rows', placeholder='FIRST:')} to start below it."
        )
    if others := int(strays.sum()) - 1:
        cell += f" (and {others:,} more)"
    raise RulegenError(f"{cell} is not a number, but {name} holds numbers. {advice}")
