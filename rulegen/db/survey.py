"""Survey a database table before learning: its target, and each column's kind and bins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulegen.db.amounts import stored_response
from rulegen.db.columns import StoredColumn
from rulegen.db.dataset import DatabaseDataset
from rulegen.db.engines import ENGINES
from rulegen.db.quantiles import described, find_bins
from rulegen.db.response import StoredResponse
from rulegen.db.table import MOST_CELLS, DatabaseTable
from rulegen.errors import RulegenError, note, progress, quoted
from rulegen.interface import option_name
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column, Spelling
from rulegen.model.columns.formulas import Formula
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import hints, selection, training
from rulegen.table.constraints import checked_constraints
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
    response = stored_response(
        table,
        chosen.target,
        chosen.roles,
        lambda cells: training.target_feature(cells, chosen, reading, options),
        lambda target, rows: training.outcome_of(target, rows, chosen, columns, options),
    )
    if not response.outcome.classes:
        training.note_outliers(response.outcome, response.span, *response.tails)
    binned = not find_algorithm(options.algorithm).textbook
    dataset = _survey_columns(response, chosen, reading, binned, dict(_epochs(table, chosen)))
    dataset = dataset.with_columns(chosen.derived(profile.column for profile in dataset.profiles))
    values = ((bins.column, bins.low) for bins in dataset.bins.values())
    constraints = checked_constraints(
        chosen.constraints, chosen.by_wildcard, response.outcome, values
    )
    return replace(dataset, constraints=constraints)


def _native(table: DatabaseTable, chosen: selection.ColumnSelection, name: str) -> Column:
    """Return a column with the kind of its type in the database."""
    spelling = Spelling(chosen.markers(name))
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
    for name, rows in table.distinct([n for n in chosen.features if n not in ordered]).items():
        if len(rows) > MOST_CELLS:
            note(
                f"Left out {quoted(name)}: over {MOST_CELLS:,} values. If they are numbers or"
                f" dates, convert them with {option_name('query')}. Text can be searched with"
                f" {option_name('derive')}."
            )
            column = replace(_native(table, chosen, name), use="aside")
            profiles[name] = Profile(column, len(rows), response.rows, None)
            continue
        raw, alone = table.as_table(name, rows), replace(chosen, features=[name])
        [feature] = features(raw, alone, reading)
        if feature.column.is_ordered:
            ordered[name] = feature.column
            if feature.hours:
                with_times.add(name)
            continue
        meaning = dict(zip(rows, feature.cells()))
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
