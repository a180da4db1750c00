"""The first look at a database table: its target, and each column's kind and bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.db.amounts import stored_response
from rulegen.db.columns import OrderedColumn, StoredColumn
from rulegen.db.dataset import DatabaseDataset
from rulegen.db.engines import ENGINES
from rulegen.db.response import StoredResponse
from rulegen.db.table import COLUMNS_A_QUERY, MOST_CELLS, DatabaseTable
from rulegen.errors import RulegenError, note, progress, quoted
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.dataset import Profile
from rulegen.learner.histograms import MOST_BINS, Bins
from rulegen.model.columns import Column, Spelling
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import hints, selection, training
from rulegen.table.constraints import checked_constraints
from rulegen.table.hints import holds_times


class Bin(NamedTuple):
    low: Any
    high: Any
    values: int
    rows: int
    fractions: int  # values that are not whole numbers


def _check_engine(table: DatabaseTable) -> None:
    if not table.db.engine.row_hash:
        *others, last = (engine.name for engine in ENGINES if engine.row_hash)
        raise RulegenError(
            f"rulegen learns inside {', '.join(others)} and {last}, not {table.db.engine.name}."
            " Export the table to a file."
        )


def survey_for(
    response: StoredResponse, rule_set: RuleSet, columns: Sequence[Column], binned: bool
) -> DatabaseDataset:
    """For saved rules, whose columns keep their kinds."""
    _check_engine(response.table)
    chosen = selection.Chosen(
        rule_set.outcome.target,
        {},
        [column.name for column in columns],
        {column.name: column.kind for column in columns},
        frozenset(),
        {column.name: column.spelling.missing for column in columns},
        {column.name: column.order for column in columns if column.order},
        rule_set.constraints,
    )
    patterns = (column.spelling.date_format for column in columns)
    reading = ReadOptions(date_format=next(filter(None, patterns), None))
    return _columns(response, chosen, reading, binned)


def survey(
    table: DatabaseTable, given: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> DatabaseDataset:
    _check_engine(table)
    progress("surveying the columns")
    chosen = selection.choose(given, options, list(table.types), table.name)
    response = stored_response(
        table,
        chosen.target,
        chosen.roles,
        lambda cells: training.target_feature(cells, chosen, reading, options),
        lambda target, rows: training.outcome_of(target, rows, chosen, given, options),
    )
    if not response.outcome.classes:
        training.note_wild_values(response.outcome, response.span, *response.tails)
    dataset = _columns(response, chosen, reading, not find_algorithm(options.algorithm).textbook)
    values = ((bins.column, bins.low) for bins in dataset.bins.values())
    found = checked_constraints(chosen.constraints, chosen.by_wildcard, response.outcome, values)
    return replace(dataset, constraints=found)


def _columns(
    response: StoredResponse, chosen: selection.Chosen, reading: ReadOptions, binned: bool
) -> DatabaseDataset:
    table = response.table
    ordered = {
        name: Column(name, table.kind(name), Spelling(chosen.markers(name)))
        for name in chosen.features
        if table.kind(name) in ("numeric", "date") and chosen.kinds.get(name) != "nominal"
    }
    stored: dict[str, StoredColumn] = {}
    bins: dict[str, Bins] = {}
    profiles: dict[str, Profile] = {}

    # The other columns' distinct cells are fetched, and read as a file's are.
    for name, rows in table.distinct([n for n in chosen.features if n not in ordered]).items():
        if len(rows) > MOST_CELLS:
            note(
                f"Left out {quoted(name)}: over {MOST_CELLS:,} values. If they are numbers or"
                " dates, convert them in a --query."
            )
            continue
        raw, alone = table.as_table(name, rows), replace(chosen, features=[name])
        [feature] = selection.features(raw, alone, reading)
        if feature.column.is_ordered:
            ordered[name] = feature.column
            continue
        meaning = dict(zip(rows, feature.cells()))
        stored[name] = table.enumerated(feature.column, name, meaning)
        bins[name] = Bins.of_values(feature.column, feature.values)
        present = sum(n for cell, n in rows.items() if meaning[cell] is not None)
        profiles[name] = Profile(
            feature.column, len(feature.values), present, None, holds_times(feature)
        )

    compared = {name: table.ordered(column, name) for name, column in sorted(ordered.items())}
    for name, found in _bins(table, compared, binned).items():
        column = _guarded(table, ordered[name], sum(own.rows for own in found) < response.rows)
        bins[name], profiles[name] = _described(column, compared[name], sorted(found))
        sizes = [own.rows for own in sorted(found)]
        hints.far_off_hint(
            column, bins[name].low, bins[name].high, sizes.__getitem__, response.rows
        )
    in_order = [profiles[name] for name in chosen.features if name in profiles]
    return DatabaseDataset(
        table,
        stored | compared,
        bins,
        in_order,
        response,
        response.sums(),
        chosen.named,
        chosen.constraints,
    )


def _guarded(table: DatabaseTable, column: Column, has_blanks: bool) -> Column:
    has_nan = has_blanks and column.kind == "numeric" and table.has_nan(column.name)
    return column.spelt(guards=("nan",)) if has_nan else column


def _bins(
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
    return found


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


def _described(column: Column, stored: OrderedColumn, found: Sequence[Bin]) -> tuple[Bins, Profile]:
    kind = float if column.kind == "numeric" else object
    low = np.array([stored.read(each.low) for each in found], dtype=kind)
    high = np.array([stored.read(each.high) for each in found], dtype=kind)
    distinct, present = sum(each.values for each in found), sum(each.rows for each in found)
    whole_numbers = found and not any(each.fractions for each in found)
    span = float(high[-1] - low[0]) if whole_numbers else None
    bins = Bins(column, low, low if distinct == len(low) else high)
    return bins, Profile(column, distinct, present, span)
