"""Read the columns of amounts: a quantity, and each row's count, weight or exposure."""

from collections.abc import Mapping, Sequence

import numpy as np

from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats.raw import Array, Raw
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.features import Feature, encode
from rulegen.table.reading import dots_as_missing, look
from rulegen.table.sums import MOST_ROWS, Amounts

LARGEST_AMOUNT = 1e60  # so that a weighted square stays far inside a double's range
LEAST_SIZE = 1e-60  # likewise. A weight or exposure below it counts as 0.


def number_feature(raw: Raw, name: str, markers: Sequence[str], reading: ReadOptions) -> Feature:
    cells, numbers = dots_as_missing(*look(raw, name, markers))
    decimal = reading.decimal
    if not decimal and numbers and len(numbers.decimals) > 1 and cells.matches("[.,]").any():
        decimal = kinds.decimal_mark(look(raw, other, ())[1] for other in raw.cells)
    column = kinds.infer(cells, numbers, "numeric", decimal, None)
    if column.kind != "numeric" or cells.distinct.type == "date32":
        raise RulegenError(f"{raw.name}: {quoted(name)} must hold numbers. Name another column.")
    return encode(cells, column)


def numbers_of(feature: Feature) -> Array:
    """NaN where one is missing."""
    numbers: Array = np.append(feature.values, np.nan)[feature.codes]
    return numbers


def problem_with(role: str, number: float | None) -> str | None:
    """What is wrong with this count, weight, exposure or value, if anything is."""
    if number is None or np.isnan(number):
        return "is blank"
    if abs(number) > LARGEST_AMOUNT:
        return "is infinite" if abs(number) > 1e308 else f"is over the limit of {LARGEST_AMOUNT:g}"
    if number < 0 and role != "value":
        return f"is negative ({number:g})"
    if role == "count" and number % 1:
        return f"is no whole number ({number:g}). For fractions, use --weight"
    return None


def checked(raw: Raw, role: str, name: str, numbers: Array) -> Array:
    fine = np.abs(numbers) <= LARGEST_AMOUNT
    if role != "value":
        fine &= numbers >= 0
    if role == "count":
        fine &= numbers == np.floor(numbers)
    if not fine.all():
        row = int(fine.argmin())
        refuse(raw.where(row), role, name, problem_with(role, numbers[row]))
    return numbers


def refuse(where: str, role: str, name: str, problem: str | None) -> None:
    what = role if role in ("count", "weight", "exposure") else "value"
    raise RulegenError(
        f"{where}: the {what} in {quoted(name)} {problem}. Correct it, or remove the row."
    )


def check_total(source: str, name: str, rows: float) -> None:
    if rows > MOST_ROWS:
        raise RulegenError(
            f"{source}: the counts in {quoted(name)} add up to over the limit of {MOST_ROWS:,}."
            " Use --weight."
        )


def zero_rows(where: str, role: str, name: str, zeros: int, rows: int) -> None:
    if zeros == rows:
        raise RulegenError(f"{where}: every {role} in {quoted(name)} is zero. Name another column.")
    note(f"{where}: left out {plural(zeros, 'row')} whose {role} in {quoted(name)} is 0.")


def read_sizes(raw: Raw, roles: Mapping[str, str], reading: ReadOptions) -> tuple[Raw, Amounts]:
    """The rows that stand for something, with their counts and their weights or exposures."""
    found: dict[str, Array] = {}
    for role, name in roles.items():
        numbers = checked(raw, role, name, numbers_of(number_feature(raw, name, (), reading)))
        found["count" if role == "count" else "size"] = numbers
        if role == "count":
            check_total(raw.name, name, numbers.sum())
        if not (kept := numbers >= LEAST_SIZE).all():
            zero_rows(raw.where(int(kept.argmin())), role, name, int((~kept).sum()), len(raw))
            raw, found = raw.keep(kept), {key: own[kept] for key, own in found.items()}
    return raw, Amounts(**found)
