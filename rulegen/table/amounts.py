"""Read the columns of amounts: a quantity, and each row's count, weight or exposure."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.features import Feature, encode
from rulegen.table.plain import plain_numbers
from rulegen.table.reading import dots_as_missing, scan_column
from rulegen.table.sums import MOST_ROWS, Amounts

LARGEST_AMOUNT = 1e60  # so that a weighted square stays far inside a double's range
LEAST_SIZE = 1e-60  # likewise. A weight or exposure below it counts as 0.


def number_feature(
    raw: RawTable, name: str, markers: Sequence[str], reading: ReadOptions
) -> Feature:
    """Read a column that must hold numbers, in any format."""
    if plain := plain_numbers(raw, name, markers):
        return plain.feature
    cells, numbers = dots_as_missing(*scan_column(raw, name, markers))
    decimal = reading.decimal
    if not decimal and numbers and len(numbers.decimals) > 1 and cells.matches("[.,]").any():
        decimal = kinds.decimal_mark(scan_column(raw, other, ())[1] for other in raw.cells)
    column = kinds.infer(cells, numbers, "numeric", decimal, None)
    if column.kind != "numeric" or cells.distinct.type == "date32":
        raise RulegenError(f"{raw.name}: {quoted(name)} must hold numbers. Name another column.")
    return encode(cells, column)


def numbers_of(feature: Feature) -> Array:
    """Return each row's number, with NaN where it is missing."""
    numbers: Array = np.append(feature.values, np.nan)[feature.codes]
    return numbers


def refuse_amount(where: str, role: str, name: str, number: float | None) -> NoReturn:
    """Say why this number cannot serve as a count, weight, exposure or value."""
    if number is None or np.isnan(number):
        problem = "is blank"
    elif abs(number) > 1e308:
        problem = "is infinite"
    elif abs(number) > LARGEST_AMOUNT:
        problem = f"is over the limit of {LARGEST_AMOUNT:g}"
    elif number < 0:
        problem = f"is negative ({number:g})"
    else:
        problem = f"is no whole number ({number:g}). For fractions, use {option_name('weight')}"
    what = role if role in ("count", "weight", "exposure") else "value"
    raise RulegenError(
        f"{where}: the {what} in {quoted(name)} {problem}. Correct it, or remove the row."
    )


def checked_amounts(raw: RawTable, role: str, name: str, numbers: Array) -> Array:
    """Return the numbers, or refuse the first that cannot serve in this role."""
    valid = np.abs(numbers) <= LARGEST_AMOUNT
    if role != "value":
        valid &= numbers >= 0
    if role == "count":
        valid &= numbers == np.floor(numbers)
    if not valid.all():
        row = int(valid.argmin())
        refuse_amount(raw.where(row), role, name, numbers[row])
    return numbers


def check_total(source: str, name: str, rows: float) -> None:
    if rows > MOST_ROWS:
        raise RulegenError(
            f"{source}: the counts in {quoted(name)} add up to over the limit of {MOST_ROWS:,}."
            f" Use {option_name('weight')}.",
            "count",
        )


def report_zero_rows(where: str, role: str, name: str, zeros: int, rows: int) -> None:
    """Note that rows with an amount of 0 are left out, or refuse if that leaves none."""
    if zeros == rows:
        raise RulegenError(
            f"{where}: every {role} in {quoted(name)} is zero. Name another column.", role
        )
    note(f"{where}: left out {plural(zeros, 'row')} whose {role} in {quoted(name)} is 0.")


def note_unlabelled(where: str, target: str, rows: int) -> None:
    note(
        f"{where}: {quoted(target)} is blank in {plural(rows, 'row')}. Such rows are counted in"
        " each rule's coverage, but they are not learned from and do not affect its rates."
    )


def weight_for_blanks(source: str, name: str, blanks: int, total: float, rows: float) -> float:
    """Return the mean weight, from the `total` of the `rows` that have one, and note its use."""
    # Rounding hides the order in which a database added the weights up.
    mean = float(f"{total / rows:.6g}") if rows else 1.0
    if blanks:
        note(
            f"{source}: {quoted(name)} is blank in {plural(blanks, 'row')} with no outcome, so each"
            f" has {'the mean weight,' if rows else 'a weight of'} {mean:g}."
        )
    return mean


def read_sizes(
    raw: RawTable, roles: Mapping[str, str], reading: ReadOptions, unlabelled: Array | None = None
) -> tuple[RawTable, Amounts]:
    """Read each row's count, weight or exposure, and drop the rows where one is 0.

    `unlabelled` marks the rows with no outcome, which need neither an exposure nor a weight.
    """
    amounts: dict[str, Array] = {}
    for role, name in sorted(roles.items()):  # counts come first, as the mean weight needs them
        numbers = numbers_of(number_feature(raw, name, (), reading))
        if unlabelled is not None and role == "exposure":
            numbers[unlabelled] = 1
        if unlabelled is not None and role == "weight":
            is_blank = unlabelled & np.isnan(numbers)
            has_weight = (numbers >= LEAST_SIZE) & (numbers <= LARGEST_AMOUNT)
            counts = amounts.get("count", np.ones(len(numbers)))[has_weight]
            total, blanks = float(numbers[has_weight] @ counts), int(is_blank.sum())
            numbers[is_blank] = weight_for_blanks(raw.name, name, blanks, total, counts.sum())
        numbers = checked_amounts(raw, role, name, numbers)
        amounts["count" if role == "count" else "size"] = numbers
        if role == "count":
            check_total(raw.name, name, numbers.sum())
        if not (kept := numbers >= LEAST_SIZE).all():
            report_zero_rows(
                raw.where(int(kept.argmin())), role, name, int((~kept).sum()), len(raw)
            )
            raw, amounts = raw.keep(kept), {key: column[kept] for key, column in amounts.items()}
            unlabelled = None if unlabelled is None else unlabelled[kept]
    return raw, Amounts(**amounts)
