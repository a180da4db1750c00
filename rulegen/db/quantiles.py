"""The bins of a database's numbers and dates, and of the values that are derived there."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.db.columns import EnumeratedColumn, OrderedColumn
from rulegen.db.table import COLUMNS_A_QUERY, DatabaseTable
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import MOST_BINS, Bins
from rulegen.model.columns.column import Column
from rulegen.sql.predicates import Field


class Bin(NamedTuple):
    low: Any
    high: Any
    values: int
    rows: int
    fractions: int  # values that are not whole numbers


def find_bins(
    table: DatabaseTable, columns: Mapping[str, OrderedColumn], binned: bool
) -> dict[str, list[Bin]]:
    found: dict[str, list[Bin]] = {name: [] for name in columns}
    for kind in ("numeric", "date"):  # the parts of a UNION need one type
        names = [name for name, stored in columns.items() if stored.field.column.kind == kind]
        queries = [_bins_query(table, j, columns[name], binned) for j, name in enumerate(names)]
        for first in range(0, len(names), COLUMNS_A_QUERY):
            union = "\nUNION ALL ".join(queries[first : first + COLUMNS_A_QUERY])
            for j, low, high, *counts in table.db.stream(union):
                found[names[j]].append(Bin(low, high, *map(int, counts)))
    return {name: sorted(own) for name, own in found.items()}


def _bins_query(table: DatabaseTable, number: int, column: OrderedColumn, binned: bool) -> str:
    """Gives `number`, then the fields of a `Bin`, for each bin."""
    counted = (
        f"SELECT v, CAST(SUM(c) AS BIGINT) AS n FROM (SELECT {column.value} AS v,"
        f" {table.row_count} AS c FROM {table.rows}) AS cells WHERE v IS NOT NULL GROUP BY v"
    )
    ranked = (
        "SELECT v, n, SUM(n) OVER (ORDER BY v ROWS UNBOUNDED PRECEDING) AS seen,"
        f" SUM(n) OVER () AS present, COUNT(*) OVER () AS size FROM ({counted}) AS counted"
    )
    key = "seen"  # which differs for every value
    if binned:
        # `present` times ceil(seen * MOST_BINS / present), as engines differ on division.
        lifted = f"(seen * {MOST_BINS} + present - 1)"
        key = f"CASE WHEN size <= {MOST_BINS} THEN seen ELSE {lifted} - {lifted} % present END"
    fractions = "1"
    if column.field.column.kind == "numeric":
        fractions = "SUM(CASE WHEN ABS(v) < 1e15 AND v = FLOOR(v) THEN 0 ELSE 1 END)"
    return (
        f"SELECT {number}, MIN(v), MAX(v), COUNT(*), SUM(n), {fractions}"
        f" FROM ({ranked}) AS ranked GROUP BY {key}"
    )


def described(column: Column, stored: OrderedColumn, found: Sequence[Bin]) -> tuple[Bins, Profile]:
    kind = float if column.kind == "numeric" else object
    low = np.array([stored.read(each.low) for each in found], dtype=kind)
    high = np.array([stored.read(each.high) for each in found], dtype=kind)
    distinct, present = sum(each.values for each in found), sum(each.rows for each in found)
    whole_numbers = found and not any(each.fractions for each in found)
    span = float(high[-1] - low[0]) if whole_numbers else None
    bins = Bins(column, low, low if distinct == len(low) else high)
    return bins, Profile(column, distinct, present, span)


def of_derived(
    table: DatabaseTable, columns: Mapping[Column, OrderedColumn | EnumeratedColumn], binned: bool
) -> dict[str, tuple[Bins, Profile]]:
    """In SQL they are all numbers."""
    numbers = {
        own.name: OrderedColumn(
            Field(
                Column(own.name, "numeric"),
                f"CAST({stored.value} AS {table.db.dialect.double})",
                table.db.dialect,
                ready=True,
            )
        )
        for own, stored in columns.items()
    }
    found, result = find_bins(table, numbers, binned), {}
    for column, stored in columns.items():
        if isinstance(stored, OrderedColumn):
            result[column.name] = described(column, stored, found[column.name])
            continue
        values = np.array(sorted(stored.read(own.low) for own in found[column.name]), dtype=object)
        present = sum(own.rows for own in found[column.name])
        result[column.name] = (
            Bins.of_values(column, values),
            Profile(column, len(values), present, None),
        )
    return result
