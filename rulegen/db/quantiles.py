"""Find the quantile bins of a database's numbers and dates, and of derived columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.db.columns import OrderedColumn, StoredColumn
from rulegen.db.table import COLUMNS_PER_QUERY, DatabaseTable
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import MOST_BINS, Bins
from rulegen.model.columns.column import Column


class Bin(NamedTuple):
    low: Any
    high: Any
    values: int  # distinct ones
    rows: int
    fractions: int  # values that are not whole numbers


def find_bins(
    table: DatabaseTable, columns: Mapping[str, OrderedColumn], binned: bool
) -> dict[str, list[Bin]]:
    """Return each column's bins in order. Unless `binned`, each value is a bin of its own."""
    bins: dict[str, list[Bin]] = {name: [] for name in columns}
    for kind in ("numeric", "date"):  # the parts of a UNION need one type
        names = [name for name, stored in columns.items() if stored.field.column.kind == kind]
        queries = [_bins_query(table, j, columns[name], binned) for j, name in enumerate(names)]
        for first in range(0, len(names), COLUMNS_PER_QUERY):
            union = "\nUNION ALL ".join(queries[first : first + COLUMNS_PER_QUERY])
            for j, low, high, *counts in table.db.stream(union):
                bins[names[j]].append(Bin(low, high, *map(int, counts)))
    return {name: sorted(column_bins) for name, column_bins in bins.items()}


def _bins_query(table: DatabaseTable, number: int, column: OrderedColumn, binned: bool) -> str:
    """Return a query with a row for each bin: `number`, and then the fields of a `Bin`."""
    counted = (
        f"SELECT v, CAST(SUM(c) AS BIGINT) AS n FROM (SELECT {column.value} AS v,"
        f" {table.row_count} AS c FROM {table.rows}) AS cells WHERE v IS NOT NULL GROUP BY v"
    )
    ranked = (
        "SELECT v, n, SUM(n) OVER (ORDER BY v ROWS UNBOUNDED PRECEDING) AS seen,"
        f" SUM(n) OVER () AS present, COUNT(*) OVER () AS size FROM ({counted}) AS counted"
    )
    key = "seen"  # a running total, so each value is its own bin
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


def described(
    column: Column, stored: OrderedColumn, fetched: Sequence[Bin]
) -> tuple[Bins, Profile]:
    """Convert the fetched bins to the learner's `Bins` and `Profile`."""
    kind = float if column.kind == "numeric" else object
    low = np.array([stored.read(part.low) for part in fetched], dtype=kind)
    high = np.array([stored.read(part.high) for part in fetched], dtype=kind)
    distinct, present = sum(part.values for part in fetched), sum(part.rows for part in fetched)
    whole_numbers = fetched and not any(part.fractions for part in fetched)
    span = float(high[-1] - low[0]) if whole_numbers else None
    bins = Bins(column, low, low if distinct == len(low) else high)
    return bins, Profile(column, distinct, present, span)


def of_derived(
    table: DatabaseTable, columns: Mapping[Column, StoredColumn], binned: bool
) -> dict[str, tuple[Bins, Profile]]:
    """Return the bins and profile of each derived column. In SQL all of them are numbers."""
    double = table.db.dialect.double
    numbers = {
        column.name: table.compared(
            Column(column.name, "numeric"), f"CAST({stored.value} AS {double})"
        )
        for column, stored in columns.items()
    }
    fetched, result = find_bins(table, numbers, binned), {}
    for column, stored in columns.items():
        parts = fetched[column.name]
        if isinstance(stored, OrderedColumn):
            result[column.name] = described(column, stored, parts)
        else:
            values = np.array(sorted(stored.read(part.low) for part in parts), dtype=object)
            profile = Profile(column, len(values), sum(part.rows for part in parts), None)
            result[column.name] = Bins.of_values(column, values), profile
    return result
