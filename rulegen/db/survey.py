"""Survey a database table before learning: its target, and each column's kind and bins."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

from rulegen.db.amounts import stored_response
from rulegen.db.columns import StoredColumn
from rulegen.db.dataset import DatabaseDataset
from rulegen.db.engines import ENGINES
from rulegen.db.quantiles import described, find_bins
from rulegen.db.response import StoredResponse
from rulegen.db.table import MOST_CELLS, DatabaseTable
from rulegen.errors import RulegenError, holding_notes, progress
from rulegen.interface import option_name
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column, Spelling
from rulegen.model.columns.formulas import Formula
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import codes, hints, selection, training
from rulegen.table.account import report_status
from rulegen.table.codes import WholeNumbers
from rulegen.table.column_status import Reason
from rulegen.table.constraints import checked_constraints
from rulegen.table.features import Table
from rulegen.table.moments import as_epoch, holds_times, may_be_epoch
from rulegen.table.reading import features


def _check_engine(table: DatabaseTable) -> None:
    if not table.db.engine.row_hash:
        *others, last = (engine.name for engine in ENGINES if engine.row_hash)
        raise RulegenError(
            f"rulegen learns inside {', '.join(others)} and {last}, not {table.db.engine.name}."
            " Export the table to a file."
        )


def survey_for_rules(
    response: StoredResponse, rule_set: RuleSet, columns: Sequence[Column], binned: bool
) -> DatabaseDataset:
    """Survey a table for saved rules, whose columns keep their kinds."""
    _check_engine(response.table)
    derived, columns = [c for c in columns if c.formula], [c for c in columns if not c.formula]
    chosen = selection.ColumnSelection(
        rule_set.outcome.target,
        features=[column.name for column in columns],
        kinds={column.name: column.kind for column in columns},
        missing={column.name: column.spelling.missing for column in columns},
        orders={column.name: column.order for column in columns if column.order},
        constraints=rule_set.constraints,
        uses={column.name: column.use for column in columns},
    )
    patterns = (column.spelling.date_format for column in columns)
    reading = ReadOptions(date_format=next(filter(None, patterns), None))
    numbers = (column for column in columns if response.table.kind(column.name) != "date")
    epochs = {column.name: column for column in numbers if column.spelling.epoch}
    return _survey_columns(response, chosen, reading, binned, epochs).with_columns(derived)


def survey(
    table: DatabaseTable, columns: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> DatabaseDataset:
    """Survey a table to learn new rules from, inferring the outcome and the kinds."""
    _check_engine(table)
    progress("surveying the columns")
    chosen = selection.choose(columns, options, list(table.types), table.name)
    response = _response(table, chosen, columns, reading, options)
    if not response.outcome.classes:
        training.note_outliers(response.outcome, response.span, *response.tails)
    binned = not find_algorithm(options.algorithm).textbook
    dataset = _survey_columns(response, chosen, reading, binned, dict(_epochs(table, chosen)))
    if binned:
        dataset = _with_codes(dataset, chosen, reading)
    dataset = dataset.with_columns(chosen.derived(profile.column for profile in dataset.profiles))
    values = ((bins.column, bins.low) for bins in dataset.bins.values())
    constraints = checked_constraints(
        chosen.constraints, chosen.by_wildcard, response.outcome, values
    )
    return replace(dataset, constraints=constraints)


def _response(
    table: DatabaseTable,
    chosen: selection.ColumnSelection,
    columns: ColumnOptions,
    reading: ReadOptions,
    options: LearnOptions,
) -> StoredResponse:
    """Read the target, and infer the outcome."""

    def behaves_as_codes() -> bool:
        """Survey the table as if the target were a quantity, and judge by a sample."""
        as_quantity = replace(options, outcome="quantity")
        with holding_notes():
            response = _response(copy(table), chosen, columns, reading, as_quantity)
            sample = _survey_columns(response, chosen, reading, True, {}).sample()
        target = codes.quantity_feature(sample.response)
        return codes.behaves_as_codes(target, sample.features, None)

    return stored_response(
        table,
        chosen.target,
        chosen.roles,
        lambda cells: training.target_feature(cells, chosen, reading, options),
        lambda target, rows: training.outcome_of(
            target, rows, chosen, columns, options, behaves_as_codes
        ),
    )


def _with_codes(
    dataset: DatabaseDataset, chosen: selection.ColumnSelection, reading: ReadOptions
) -> DatabaseDataset:
    """Survey again, as categories, the numbers that only name things."""

    def rows_of(names: list[str]) -> Table:
        with holding_notes():
            return dataset.only(names).sample()

    whole_numbers = []
    for profile in dataset.profiles:
        if profile.span is not None:
            low = float(dataset.bins[profile.column.name].low[0])
            sizes = profile.distinct, profile.present
            whole_numbers.append(WholeNumbers(profile.column, low, low + profile.span, *sizes))
    if not (names := codes.find_codes(whole_numbers, chosen, rows_of)):
        return dataset
    only_codes = replace(codes.as_nominal(chosen, names), features=names)
    nominal = _survey_columns(dataset.response, only_codes, reading, dataset.binned, {})
    profiles = {p.column.name: p for p in (*dataset.profiles, *nominal.profiles)}
    bins = dict(dataset.bins)
    for name in nominal.bins:
        guards = (*bins[name].column.spelling.guards, "number")
        column = profiles[name].column.with_spelling(guards=guards)
        profiles[name] = replace(profiles[name], column=column)
        bins[name] = replace(nominal.bins[name], column=column)
    numbers = {name: stored for name, stored in dataset.columns.items() if name not in names}
    return replace(
        dataset, columns={**numbers, **nominal.columns}, bins=bins, profiles=list(profiles.values())
    )


def _native(table: DatabaseTable, chosen: selection.ColumnSelection, name: str) -> Column:
    """Return a column with the kind of its type in the database."""
    spelling = Spelling(chosen.markers(name), zone=table.zone(name))
    return Column(name, table.kind(name), spelling, use=chosen.uses.get(name, "input"))


def _epochs(
    table: DatabaseTable, chosen: selection.ColumnSelection
) -> Iterator[tuple[str, Column]]:
    """Yield the numeric columns that count time from an epoch, as date columns."""
    for name in filter(may_be_epoch, chosen.features):
        if table.kind(name) == "numeric" and name not in chosen.kinds:
            value = table.ordered(column := _native(table, chosen, name), name).value
            low, high = table.row(f"MIN({value}), MAX({value})")
            if low is not None and (dates := as_epoch(column, low, high)):
                yield name, dates


def _survey_columns(
    response: StoredResponse,
    chosen: selection.ColumnSelection,
    reading: ReadOptions,
    binned: bool,
    epochs: Mapping[str, Column],
) -> DatabaseDataset:
    """Find each column's kind, bins and profile. `epochs` are the numbers that are dates."""
    table = response.table
    ordered = {
        name: epochs.get(name) or _native(table, chosen, name)
        for name in chosen.features
        if name in epochs
        or (table.kind(name) in ("numeric", "date") and chosen.kinds.get(name) != "nominal")
    }
    with_times = {n for n in ordered if n in epochs or table.types[n].startswith("timestamp")}
    stored: dict[str, StoredColumn] = {}
    bins: dict[str, Bins] = {}
    profiles: dict[str, Profile] = {}

    # The other columns' distinct cells are fetched, and read as a file's are.
    enumerated = [name for name in chosen.features if name not in ordered]
    unlabelled = response.unlabelled.table.distinct(enumerated) if response.unlabelled else {}
    for name, rows in table.distinct(enumerated).items():
        cells = [*rows, *(cell for cell in unlabelled.get(name, ()) if cell not in rows)]
        if len(cells) > MOST_CELLS:
            report_status(
                name,
                Reason.TOO_MANY_VALUES,
                f"{MOST_CELLS:,}",
                f"If a text column holds numbers or dates, convert it with {option_name('query')}.",
                f"To test a piece of a column's text, use {option_name('derive')}.",
            )
            column = replace(_native(table, chosen, name), use="aside")
            profiles[name] = Profile(column, len(rows), response.rows, None)
            continue
        # A cell that repeats is listed again at the end, so that the column is no counter.
        repeated = [cell for cell, count in rows.items() if count > 1]
        raw, alone = table.as_table(name, [*cells, *repeated]), replace(chosen, features=[name])
        [feature] = features(raw, alone, reading)
        if feature.column.is_ordered:
            ordered[name] = feature.column
            if feature.hours:
                with_times.add(name)
            continue
        meaning = dict(zip(cells, feature.cells()))
        feature = feature.take(slice(len(rows)))  # nothing is learned from the other cells
        stored[name] = table.enumerated(feature.column, name, meaning)
        bins[name] = Bins.of_values(feature.column, feature.values)
        present = sum(n for cell, n in rows.items() if meaning[cell] is not None)
        profiles[name] = Profile(
            feature.column, len(feature.values), present, None, holds_times(feature)
        )

    # The engine bins the numbers and dates, including text that proved to hold some.
    compared = {name: table.ordered(column, name) for name, column in sorted(ordered.items())}
    for name, fetched in find_bins(table, compared, binned).items():
        column, sizes = ordered[name], [part.rows for part in fetched]
        if sum(sizes) < response.rows and column.kind == "numeric" and table.has_nan(name):
            column = column.with_spelling(guards=("nan",))
        if sum(sizes) == response.volume:  # so later queries need not look for NaN
            compared[name] = table.ordered(column, name, may_be_nan=False)
        bins[name], profiles[name] = described(column, compared[name], fetched)
        if name in with_times:
            profiles[name] = replace(profiles[name], has_clock=_has_hours(table, column))
        hints.sentinel_hint(
            column, bins[name].low, bins[name].high, sizes.__getitem__, response.rows
        )
    in_order = [profiles[name] for name in chosen.features if name in profiles]
    stored |= compared
    return DatabaseDataset(
        response, response.sums(), stored, bins, in_order, chosen.named, chosen.constraints, binned
    )


def _has_hours(table: DatabaseTable, column: Column) -> bool:
    """Whether the hour of the day varies in a column of timestamps."""
    hours = Column.derived("", Formula("hour", (column.name,)))
    hour = table.derived(hours, {column.name: (column, column.name)}).value
    return bool(table.row(f"MAX({hour}) > MIN({hour})")[0])
